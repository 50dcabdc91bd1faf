//! The passes in order, for one request.

use super::requests::Request;
use crate::analysis::instances::Site;
use crate::analysis::{Analysis, callbacks};
use crate::checkpoint::Checkpoints;
use crate::device::storage::Storage;
use crate::forward::forward_all;
use crate::ir::verify::verify;
use crate::ir::{Barrier, Counters, Generated, Kernel, Marker, Op};
use crate::lift::{Lifted, Reading, lift};
use crate::linear::Sweeps;
use crate::linearize::linearize;
use crate::llvm::{Emitter, LlvmError, Value};
use crate::lower::Lowerer;
use crate::lower::merge::merge_alike;
use crate::mode::{Direction, Mode};
use crate::names::readable;
use crate::parallel::{Loops, twins};
use crate::program::pointees::PointerCall;
use crate::program::{Want, runtime_folder};
use crate::report::{Reporter, activity, findings};
use crate::revise::{aliases, atomics, forks, retype, staging};
use crate::rules::formatting::Depth;
use crate::transpose::{self, transpose_all};
use crate::{Options, Outcome, Target, batch, device, enzyme, fast_math, spills};
use inkwell::module::Module;
use rustc_hash::FxHashMap;

pub struct Pipeline<'a, 'ctx> {
    pub module: &'a Module<'ctx>,
    pub options: &'a Options,
    pub outcome: Outcome,
    /// For each resolved inner derivative, its form that can be differentiated again.
    pub stand_ins: FxHashMap<Value<'ctx>, Value<'ctx>>,
    pub counters: Counters,
    pub on_device: bool,
}

/// A derivative in one direction, before it is lowered.
struct Finished {
    generated: Generated,
    root: Sweeps,
    mode: Mode,
}

impl<'ctx> Pipeline<'_, 'ctx> {
    pub fn resolve(&mut self, request: &Request<'ctx>, is_inner: bool) -> Result<(), LlvmError> {
        let mut lifted = match lift(self.module, request.body, &self.stand_ins, Reading::WithRules) {
            Ok(lifted) => lifted,
            Err(mut refusal) => {
                refusal.chain.extend_from_slice(&self.options.requested_at);
                self.outcome.diagnostics.push(refusal);
                return Ok(());
            }
        };
        lifted.program.stops_at_refusal = self.on_device || enzyme::is_generated(request.body);
        if !(self.read_rules(&mut lifted) && callbacks::resolve(&mut lifted.program, lifted.root))
            && self.want(Want::Formatting(Depth::Formatters))
        {
            return Ok(());
        }
        let analysis = Analysis::new(&lifted.program, lifted.root, self.options.force_fallback);
        if forks::run(self.module, &analysis, &lifted.origins, is_inner)
            || atomics::run(self.module, &analysis, &lifted.origins)
        {
            return self.resolve(request, is_inner);
        }
        for origin in analysis.flow.varying_calls_outside() {
            self.want(Want::Targets(PointerCall::of(self.module, lifted.origins.0[origin])));
        }
        let calls_back =
            |site: Site<'_>| site.data.op.barrier() == Some(Barrier::Callback) && analysis.flow.leaks(site);
        if analysis.flow.instances.sites().any(calls_back) {
            self.want(Want::Formatting(Depth::Drivers));
        }
        if !self.outcome.wanted.is_empty() {
            return Ok(());
        }
        if retype::run(self.module, &analysis, &lifted.origins)
            || aliases::run(self.module, &analysis, &lifted.origins)
            || (!self.options.force_fallback && staging::run(self.module, &analysis, &lifted.origins))
        {
            return self.resolve(request, is_inner);
        }
        let reporter = Reporter {
            source: &lifted.origins,
            requested_at: &self.options.requested_at,
            runtime: runtime_folder(request.body),
            speaks_c: enzyme::is_generated(request.body),
        };
        let mode = Mode::of(&analysis.flow.instances, is_inner).map_err(LlvmError)?;
        self.outcome.diagnostics.extend(findings::of(&analysis, &reporter, !request.inner.is_empty()));
        self.outcome.diagnostics.extend(twins::remarks(&analysis, &reporter));

        if self.options.print_activity {
            self.outcome.activity += &activity::write(&analysis, &lifted.origins, &self.options.requested_at);
        }

        let finished = self.derive(request, &analysis, &reporter, mode);
        self.lower(&finished, &lifted, &reporter, request.derivative, false)?;
        // To an enclosing derivative, a split one is code that it cannot see.
        if is_inner && mode.direction != Direction::Split {
            let stand_in =
                Emitter::new(self.module).add_function("symbolic_derivative", request.derivative.function_type());
            self.lower(&finished, &lifted, &reporter, stand_in, true)?;
            self.stand_ins.insert(request.derivative, stand_in);
        }
        Ok(())
    }

    /// Asks for more code, and returns true, unless the module has that already.
    fn want(&mut self, want: Want) -> bool {
        let is_new = !self.options.searched.contains(&want);
        if is_new && !self.outcome.wanted.contains(&want) {
            self.outcome.wanted.push(want);
        }
        is_new
    }

    /// Finds out what the code of each rule does. Returns false if a part of that has not been imported.
    fn read_rules(&self, lifted: &mut Lifted<'ctx>) -> bool {
        let of_c = lifted
            .program
            .rules
            .values()
            .flat_map(|rule| rule.forward.into_iter().chain(rule.reverse.into_iter().flatten()));
        let of_rust = lifted.program.kernels.values().flat_map(|kernel| match *kernel {
            Kernel::Rule { forward, reverse, .. } => vec![forward, reverse],
            _ => Vec::new(),
        });
        let mut known = FxHashMap::default();
        for origin in of_c.chain(of_rust).collect::<Vec<_>>() {
            let function = lifted.origins.0[origin];
            if !known.contains_key(&function) && function.is_function() && !function.is_declaration() {
                let Ok(mut own) = lift(self.module, function, &self.stand_ins, Reading::AsWritten) else { continue };
                let Some(conduct) = callbacks::conduct_of(&mut own.program, own.root) else { return false };
                known.insert(function, conduct);
            }
            lifted.program.conducts.extend(known.get(&function).map(|conduct| (origin, conduct.clone())));
        }
        true
    }

    fn derive(
        &mut self,
        request: &Request<'ctx>,
        analysis: &Analysis<'_>,
        reporter: &Reporter<'_>,
        mode: Mode,
    ) -> Finished {
        let mut generated = Generated::new(self.counters);
        let (table, is_split) = (generated.table(), mode.direction == Direction::Split);
        let (is_inner, is_final) = (mode.is_inner, !mode.is_inner && mode.width == 1);
        let checkpoints = Checkpoints::plan(analysis, reporter, mode, is_final, &mut self.outcome.diagnostics);
        let mut loops = Loops::plan(analysis, &checkpoints, mode, is_final, self.options.tuning.planning);
        if self.on_device {
            // Only the runtime's own request is sure to have no shadow on the stack.
            let is_kernel = readable(&request.body.name()).starts_with("zymase::parallel::gpu::");
            loops.device = (is_final && !mode.is_forward()).then_some(is_kernel);
            self.outcome.diagnostics.extend(device::findings::of(analysis, reporter, !is_final && !mode.is_forward()));
        }
        let mut linearized = linearize(
            analysis,
            reporter,
            mode,
            table,
            (&checkpoints, &loops),
            &mut generated,
            &mut self.outcome.diagnostics,
        );
        checkpoints.install(analysis, &mut linearized, &mut generated);
        let root = linearized[0].0;
        if mode.is_forward() {
            forward_all(
                linearized,
                (mode.direction == Direction::Pattern).then_some(table),
                is_final && !self.options.tuning.fast_math,
                &mut generated,
            );
        } else {
            let settings = transpose::Settings {
                tape: analysis.flow.instances.program.nesting(),
                split: is_split,
                planning: self.options.tuning.planning,
                on_device: self.on_device,
                is_final,
                is_inner,
                stays_scalar: !self.options.tuning.fast_math
                    && analysis.flow.instances.sites().any(|site| site.data.op == Op::Marker(Marker::Export)),
                replayed: &checkpoints.replayed,
            };
            self.outcome.diagnostics.extend(transpose_all(linearized, analysis, reporter, settings, &mut generated));
        }
        self.counters = generated.counters;
        if !is_inner {
            let rewrite = if self.options.tuning.fast_math { fast_math::relax } else { fast_math::expand_approximate };
            generated.functions.values_mut().for_each(rewrite);
        }
        Finished { generated, root, mode }
    }

    /// Defines `entry`. If `symbolic`, it gets the form that can be differentiated again.
    fn lower(
        &mut self,
        finished: &Finished,
        lifted: &Lifted<'ctx>,
        reporter: &Reporter<'_>,
        entry: Value<'ctx>,
        symbolic: bool,
    ) -> Result<(), LlvmError> {
        let Finished { ref generated, root, mode } = *finished;
        let mut widened = (mode.width > 1).then(|| batch::widen(generated, mode, !symbolic));
        if generated.functions.values().any(spills::has_long_sums) {
            spills::expand(widened.get_or_insert_with(|| generated.clone()), mode, self.options.tuning.planning);
        }
        let code = widened.as_ref().unwrap_or(generated);
        code.functions.values().try_for_each(verify).map_err(|fault| LlvmError(format!("a bug in Zymase: {fault}")))?;
        let merged = if symbolic { None } else { merge_alike(code) };
        let code = merged.as_ref().unwrap_or(code);
        let (mut lowerer, storage) = (
            Lowerer::new(self.module, lifted, code, symbolic),
            (self.on_device && !symbolic).then(|| Storage::plan(code, root.forward)),
        );
        if let Some(storage) = &storage {
            let is_kernel = self.options.target == Target::Kernel;
            let finding =
                device::findings::of_storage(storage.as_ref(), is_kernel, &self.outcome.diagnostics, reporter);
            self.outcome.diagnostics.push(finding);
            lowerer = lowerer.on_device(storage.as_ref());
        }
        lowerer.define(entry, root.forward, (mode.direction == Direction::Split).then_some(root.reverse));
        Ok(())
    }
}
