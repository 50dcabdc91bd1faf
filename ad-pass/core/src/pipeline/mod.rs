//! The passes in order, from an analysed request to code that is ready to be lowered.

mod side_by_side;

use crate::analysis::Analysis;
use crate::analysis::regions::Regions;
use crate::analysis::request::mode_of;
use crate::finish::storage::Storage;
use crate::finish::{Purpose, batch, columns, fast_math, hot, light, merge, nesting, products, spills};
use crate::ir::mode::{Direction, Mode, Nesting};
use crate::ir::text::Printer;
use crate::ir::{Block, Counters, FuncId, Generated, Marker, Op, Program, verify};
use crate::linearize::linear::{Linearized, Sweeps};
use crate::linearize::{self, linearize};
use crate::options::{Options, Processor};
use crate::report::diagnostic::{Diagnostic, Severity};
use crate::report::{Problem, Reporter, device, findings, forks};
use crate::schedule::checkpoints::Checkpoints;
use crate::schedule::parallel::Loops;
use crate::schedule::probes::Probes;
use crate::sweeps::forward::{self, forward_all};
use crate::sweeps::remarks::{Lanes, LoopPlan, Plan, describe};
use crate::sweeps::transpose::{Settings, transpose_all};
use rustc_hash::{FxHashMap, FxHashSet};
use side_by_side::Plans;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

/// A point after which the IR can be printed and verified. A request meets only the passes that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Pass {
    Lift,
    Analysis,
    Linearize,
    Replay,
    Forward,
    Transpose,
    FastMath,
    Lanes,
    Batch,
    Columns,
    Spills,
    Products,
    Merge,
}

impl Pass {
    pub const ALL: [Pass; 13] = {
        use Pass::*;
        [
            Lift, Analysis, Linearize, Replay, Forward, Transpose, FastMath, Lanes, Batch, Columns, Spills, Products,
            Merge,
        ]
    };

    pub fn name(self) -> &'static str {
        match self {
            Pass::Lift => "lift",
            Pass::Analysis => "analysis",
            Pass::Linearize => "linearize",
            Pass::Replay => "replay",
            Pass::Forward => "forward",
            Pass::Transpose => "transpose",
            Pass::FastMath => "fast-math",
            Pass::Lanes => "lanes",
            Pass::Batch => "batch",
            Pass::Columns => "columns",
            Pass::Spills => "spills",
            Pass::Products => "products",
            Pass::Merge => "merge",
        }
    }
}

/// Why no code was made. What is wrong with the user's code is a diagnostic instead.
#[derive(Debug)]
pub enum Failure {
    /// The front end has broken the contract of `docs/internals/requests.md`.
    BadRequest(String),
    Bug {
        after: Pass,
        fault: String,
    },
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::BadRequest(cause) => f.write_str(cause),
            Failure::Bug { after, fault } => write!(f, "a bug in Zymase, found after {}: {fault}", after.name()),
        }
    }
}

/// Differentiates the requests of one module, from the innermost out.
#[derive(Default)]
pub struct Pipeline {
    pub diagnostics: Vec<Diagnostic>,
    /// The IR after each of the passes that were asked for.
    pub printed: String,
    options: Options,
    print_after: Vec<Pass>,
    counters: Counters,
    first_slow_path: Option<Diagnostic>,
}

/// A derivative in one direction.
pub struct Derivative<'a> {
    pub mode: Mode,
    generated: Generated,
    root: Sweeps,
    /// Of an inner derivative: the headers of the loops that the one around it may run in lanes.
    independent: Vec<(FuncId, Block)>,
    program: &'a Program,
    reporter: &'a Reporter<'a>,
}

/// A derivative that is ready to be lowered.
pub struct Code<'a> {
    pub generated: Cow<'a, Generated>,
    pub purpose: Purpose,
    /// It takes the request's environment.
    pub entry: FuncId,
    /// The reverse sweep, if that is left for a later call.
    pub rest: Option<FuncId>,
    /// On a GPU, unless the derivative needs the host's support library.
    pub storage: Option<Storage>,
    /// The most bytes of each tape, if those and the head of a context are all that it needs.
    pub light: Option<BTreeMap<u32, i64>>,
    /// These get a second version, for wide vectors.
    pub hot: FxHashSet<FuncId>,
}

impl Pipeline {
    pub fn new(options: Options, print_after: Vec<Pass>) -> Self {
        Pipeline { options, print_after, ..Pipeline::default() }
    }

    pub fn differentiate<'a>(
        &mut self,
        analysis: &Analysis<'a>,
        reporter: &'a Reporter<'a>,
        nesting: Nesting,
    ) -> Result<Derivative<'a>, Failure> {
        let (program, options) = (analysis.flow.instances.program, self.options);
        let printer = Printer::new(program, reporter.source);
        self.after(Pass::Lift, || printer.program(), || verify::input(program))?;
        self.after(Pass::Analysis, || analysis.print(&printer), || Ok(()))?;
        let mode = mode_of(&analysis.flow.instances, nesting).map_err(Failure::BadRequest)?;
        self.report(analysis, reporter, nesting);

        let checkpoints = Checkpoints::find(analysis, reporter, mode, &mut self.diagnostics);
        let loops = Loops::find(analysis, &checkpoints, mode, options);
        let probes = &Probes::find(analysis, reporter.source, &loops, mode, options.processor);
        self.diagnostics.extend(findings::probed(analysis, reporter, &probes.checked()));
        if options.processor != Processor::Cpu {
            self.diagnostics.extend(device::meeting(analysis, reporter));
        }

        let mut generated = Generated::new(self.counters);
        let table = generated.table();
        let request =
            linearize::Request { analysis, reporter, checkpoints: &checkpoints, loops: &loops, probes, mode, table };
        let mut linearized = linearize(request, &mut generated, &mut self.diagnostics);
        self.after_linear(Pass::Linearize, &printer, &linearized, &generated)?;
        if !checkpoints.replayed.is_empty() {
            checkpoints.install(analysis, mode, &mut linearized, &mut generated);
            self.after_linear(Pass::Replay, &printer, &linearized, &generated)?;
        }

        let root = linearized[0].0;
        let plans = if mode.is_forward() {
            let (regions, lanes) = (Regions::new(analysis), self.check_lanes(mode));
            let of_one = |(sweeps, code): &(Sweeps, _)| (sweeps.forward, forward::loops::plans(code, &regions, lanes));
            let mut plans = Vec::from_iter(linearized.iter().map(of_one));
            forward_all(linearized, mode, table, &mut generated);
            self.after_sweep(Pass::Forward, mode, &printer, &mut generated, root.forward)?;
            self.widen_loops(&mut plans, mode, &printer, &mut generated, root.forward)?;
            plans
        } else {
            let exports = analysis.flow.instances.sites().any(|site| site.data.op == Op::Marker(Marker::Export));
            let settings = Settings {
                tape: program.nesting(),
                mode,
                planning: options.tuning.planning,
                on_device: options.processor != Processor::Cpu,
                stays_scalar: exports && !options.tuning.fast_math,
                lanes: self.check_lanes(mode),
                no_preview: &FxHashMap::default(),
                replayed: &checkpoints.replayed,
            };
            self.transpose(&mut linearized, (analysis, reporter, &printer), settings, &mut generated)?
        };
        let independent = side_by_side::left_to_outer(&plans);
        let plans = Vec::from_iter(plans.into_iter().flat_map(|(_, loops)| loops));
        self.diagnostics.extend(describe(plans, mode, &checkpoints.replayed, analysis, reporter));
        self.counters = generated.counters;
        Ok(Derivative { mode, generated, root, independent, program, reporter })
    }

    /// Starts again without the previews of the loops that turn out not to run in lanes.
    fn transpose(
        &mut self,
        linearized: &mut [(Sweeps, Linearized)],
        (analysis, reporter, printer): (&Analysis<'_>, &Reporter<'_>, &Printer<'_>),
        settings: Settings<'_>,
        generated: &mut Generated,
    ) -> Result<Plans, Failure> {
        let (entry, printed, mut no_preview) = (linearized[0].0.forward, self.printed.len(), FxHashMap::default());
        let before = generated.clone();
        loop {
            let settings = Settings { no_preview: &no_preview, ..settings };
            let mut plans = transpose_all(linearized, analysis, reporter, settings, generated);
            self.after_sweep(Pass::Transpose, settings.mode, printer, generated, entry)?;
            self.widen_loops(&mut plans, settings.mode, printer, generated, entry)?;
            let in_vain = |it: &LoopPlan| match (it.plan, it.lanes) {
                (Plan::Previewed { is_for_lanes: true, .. }, Lanes::Stopped(obstacle)) => {
                    Some(((it.instance, it.header), obstacle))
                }
                _ => None,
            };
            let taken_back = Vec::from_iter(plans.iter().flat_map(|(_, loops)| loops).filter_map(in_vain));
            if taken_back.is_empty() {
                return Ok(plans);
            }
            no_preview.extend(taken_back);
            generated.clone_from(&before);
            self.printed.truncate(printed);
        }
    }

    /// With the formulas that follow either sweep.
    fn after_sweep(
        &mut self,
        sweep: Pass,
        mode: Mode,
        printer: &Printer<'_>,
        generated: &mut Generated,
        entry: FuncId,
    ) -> Result<(), Failure> {
        self.after_generated(sweep, printer, generated, entry)?;
        if mode.is_inner {
            return Ok(());
        }
        let rewrite = if self.options.tuning.fast_math { fast_math::relax } else { fast_math::expand_approximate };
        generated.functions.values_mut().for_each(rewrite);
        self.after_generated(Pass::FastMath, printer, generated, entry)
    }

    /// An inner derivative is finished once for each purpose.
    pub fn finish<'d>(&mut self, derivative: &'d Derivative<'_>, purpose: Purpose) -> Result<Code<'d>, Failure> {
        let Derivative { mode, root, program, reporter, .. } = *derivative;
        let (printer, entry) = (Printer::new(program, reporter.source), root.forward);
        let (mut generated, mut last) = (Cow::Borrowed(&derivative.generated), Pass::FastMath);
        if purpose == Purpose::Differentiate && self.options.processor != Processor::Cpu {
            nesting::keep_blocks(generated.to_mut());
        } else if purpose == Purpose::Differentiate && !derivative.independent.is_empty() {
            nesting::vouch_for(generated.to_mut(), &derivative.independent);
        }
        if mode.width > 1 {
            (generated, last) = (Cow::Owned(batch::widen(&generated, mode, purpose)), Pass::Batch);
            self.after_generated(last, &printer, &generated, entry)?;
        }
        let is_on_host = purpose == Purpose::Run && self.options.processor == Processor::Cpu;
        // A batch has its vectors already, and tests each slope once for all its directions.
        let is_tuned = is_on_host && mode.width == 1 && !self.options.tuning.no_lanes;
        if is_tuned {
            generated.to_mut().functions.values_mut().for_each(columns::lay_out);
            last = Pass::Columns;
            self.after_generated(last, &printer, &generated, entry)?;
        }
        if generated.functions.values().any(spills::has_long_sums) {
            spills::expand(generated.to_mut(), mode, self.options.tuning.planning);
            last = Pass::Spills;
            self.after_generated(last, &printer, &generated, entry)?;
        }
        if is_tuned {
            generated.to_mut().functions.values_mut().for_each(products::test_once);
            last = Pass::Products;
            self.after_generated(last, &printer, &generated, entry)?;
        }
        let mut functions = generated.functions.values();
        functions.try_for_each(verify::structure).map_err(|fault| Failure::Bug { after: last, fault })?;

        let mut storage = None;
        if purpose == Purpose::Run {
            if let Some(merged) = merge::merge_alike(&generated) {
                generated = Cow::Owned(merged);
                self.after_generated(Pass::Merge, &printer, &generated, entry)?;
            }
            if self.options.processor != Processor::Cpu {
                storage = Storage::of(&generated, entry, self.options.processor);
                self.diagnostics.push(self.remark_on(storage.as_ref(), reporter));
            }
        }
        let rest = (mode.direction == Direction::Split).then_some(root.reverse);
        let light = (is_on_host && rest.is_none()).then(|| light::tapes(&generated, entry)).flatten();
        let hot =
            if is_on_host && !self.options.tuning.no_lanes { hot::functions(&generated) } else { FxHashSet::default() };
        Ok(Code { generated, purpose, entry, rest, storage, light, hot })
    }

    fn report(&mut self, analysis: &Analysis<'_>, reporter: &Reporter<'_>, nesting: Nesting) {
        let slow_paths = findings::slow_paths(analysis, reporter);
        self.first_slow_path = self.first_slow_path.take().or_else(|| slow_paths.first().cloned());
        self.diagnostics.extend(findings::of(analysis, reporter, nesting));
        self.diagnostics.extend(slow_paths);
        self.diagnostics.extend(forks::remarks(analysis, reporter));
    }

    fn remark_on(&self, storage: Option<&Storage>, reporter: &Reporter<'_>) -> Diagnostic {
        let lack = if self.options.processor == Processor::GpuKernel { Severity::Error } else { Severity::Warning };
        match storage {
            Some(storage) => reporter.with_frames(Vec::new(), Severity::Remark, Problem::new(storage.describe(), "")),
            None => device::lack_of_room(reporter, lack, self.first_slow_path.as_ref()),
        }
    }

    fn after(
        &mut self,
        pass: Pass,
        print: impl FnOnce() -> String,
        verify: impl FnOnce() -> Result<(), String>,
    ) -> Result<(), Failure> {
        if self.print_after.contains(&pass) {
            self.printed += &format!("; after {}\n\n{}", pass.name(), print());
        }
        if self.options.tuning.verify_each {
            verify().map_err(|fault| Failure::Bug { after: pass, fault })
        } else {
            Ok(())
        }
    }

    fn after_linear(
        &mut self,
        pass: Pass,
        printer: &Printer<'_>,
        all: &[(Sweeps, Linearized)],
        generated: &Generated,
    ) -> Result<(), Failure> {
        let print = || all.iter().map(|(sweeps, code)| code.print(printer, generated, *sweeps)).collect();
        self.after(pass, print, || all.iter().try_for_each(|(_, code)| code.verify()))
    }

    fn after_generated(
        &mut self,
        pass: Pass,
        printer: &Printer<'_>,
        generated: &Generated,
        entry: FuncId,
    ) -> Result<(), Failure> {
        self.after(pass, || printer.generated(generated), || verify::generated(generated, entry))
    }
}
