//! One derivative of a loss, and runs of it.

use super::{Ending, Loss, Way, assert_close};
use std::collections::{BTreeMap, BTreeSet};
use zymase_core::analysis::Analysis;
use zymase_core::finish::Purpose;
use zymase_core::finish::storage::Storage;
use zymase_core::ir::mode::{Direction, Nesting};
use zymase_core::ir::text::Module;
use zymase_core::ir::{FuncId, Function, Generated, Op, Type};
use zymase_core::options::{Options, Processor, Tuning};
use zymase_core::pipeline::{Pass, Pipeline};
use zymase_core::report::diagnostic::{Diagnostic, Severity};
use zymase_core::report::{FrontEnd, Reporter};
use zymase_interpreter::{Datum, Machine, Stop, Trace};

pub struct Derivative {
    pub way: Way,
    /// Of the argument.
    pub float: Type,
    pub module: Module,
    pub generated: Generated,
    pub entry: FuncId,
    pub rest: Option<FuncId>,
    pub storage: Option<Storage>,
    pub light: Option<BTreeMap<u32, i64>>,
    pub diagnostics: Vec<Diagnostic>,
    /// The IR after each pass that was asked for.
    pub printed: String,
}

/// What one run has left.
#[derive(Debug)]
pub struct Run {
    pub value: f64,
    /// The shadows of the argument and of the result, by direction.
    pub dx: Vec<Vec<f64>>,
    pub dy: Vec<f64>,
    pub trace: Trace,
    /// The entries of the first `dx` that were stored to, in order.
    pub stores: Vec<u64>,
    /// How many more blocks there are than before it.
    pub leaked: usize,
}

/// A pattern's sets of inputs are bit masks here.
extern "C-unwind" fn join(_: *mut u8, a: u32, b: u32) -> u32 {
    a | b
}

impl Derivative {
    pub fn new(loss: &Loss, way: Way, print_after: &[Pass]) -> Self {
        let module = loss.prepared(way);
        let analysis = Analysis::new(&module.program, module.function("request").unwrap(), way.force_fallback);
        let reporter = Reporter { source: &module.lines, requested_at: &[], front_end: FrontEnd::Direct };
        let Way { planning, processor, fast_math, no_lanes, is_inner, .. } = way;
        let options = Options { tuning: Tuning { planning, fast_math, no_lanes, verify_each: true }, processor };
        let mut pipeline = Pipeline::new(options, print_after.to_vec());
        let derivative = pipeline.differentiate(&analysis, &reporter, Nesting { is_inner, is_outer: false });
        let derivative = derivative.unwrap_or_else(|failure| panic!("{way:?}: {failure}"));
        let code = pipeline.finish(&derivative, Purpose::Run).unwrap_or_else(|failure| panic!("{way:?}: {failure}"));
        let light = code.light;
        let (generated, entry, rest, storage) = (code.generated.into_owned(), code.entry, code.rest, code.storage);
        let Pipeline { diagnostics, printed, .. } = pipeline;
        Derivative { way, float: loss.float, module, generated, entry, rest, storage, light, diagnostics, printed }
    }

    /// Those that the derivative can reach.
    pub fn functions(&self) -> Vec<&Function> {
        let ids = [self.entry].into_iter().chain(self.rest).flat_map(|root| self.generated.reached_from(root));
        BTreeSet::from_iter(ids).into_iter().map(|id| &self.generated.functions[id]).collect()
    }

    /// How many of its instructions are of a kind.
    pub fn count(&self, is_counted: impl Fn(Op) -> bool) -> usize {
        self.functions().into_iter().flat_map(Function::reachable_insts).filter(|data| is_counted(data.op)).count()
    }

    /// The gradient, and the last run that it took. A pattern gives one for each entry that the loss depends on.
    pub fn gradient(&self, x: &[f64]) -> Result<(Vec<f64>, Run), Stop> {
        let Way { direction, width, .. } = self.way;
        if direction == Direction::Pattern {
            let set = |index: usize| Datum::int(1u32 << index).as_float(self.float);
            let run = self.run(x, &[(0..x.len()).map(set).collect()], &[0.0])?;
            return Ok(((0..x.len()).map(|index| (run.dy[0].to_bits() >> index & 1) as f64).collect(), run));
        }
        if direction == Direction::Forward {
            let axis = |index: usize| (0..x.len()).map(|other| f64::from(other == index)).collect();
            let along =
                |first: usize| self.run(x, &Vec::from_iter((first..first + width).map(axis)), &vec![f64::NAN; width]);
            let mut runs = (0..x.len().max(1)).step_by(width).map(along).collect::<Result<Vec<Run>, Stop>>()?;
            return Ok((runs.iter().flat_map(|run| run.dy.clone()).take(x.len()).collect(), runs.pop().unwrap()));
        }
        // Powers of two scale a gradient exactly, so all directions must agree.
        let seeds: Vec<f64> = [1.0, -2.0, 0.5].into_iter().cycle().take(width).collect();
        let run = self.run(x, &vec![vec![0.0; x.len()]; width], &seeds)?;
        for (dx, seed) in run.dx.iter().zip(seeds).skip(1) {
            let unseeded: Vec<f64> = dx.iter().map(|entry| entry / seed).collect();
            assert_close(&unseeded, &run.dx[0], 0.0, "the directions of a batch");
        }
        Ok((run.dx[0].clone(), run))
    }

    /// One run with these shadows of the argument and the result, by direction.
    pub fn run(&self, x: &[f64], dx: &[Vec<f64>], dy: &[f64]) -> Result<Run, Stop> {
        if let Some(error) = self.diagnostics.iter().find(|it| it.severity == Severity::Error) {
            return Err(Stop::Refusal(error.to_string()));
        }
        let mut machine = unsafe { Machine::new(&self.module, &self.generated) };
        machine.is_device = self.way.processor != Processor::Cpu;
        let (x_at, y_at) = (floats(&machine, self.float, x), floats(&machine, Type::F64, &[f64::NAN]));
        let dx_at = self.lay_out(&machine, self.float, dx);
        let dy_at = self.lay_out(&machine, Type::F64, &dy.iter().map(|&seed| vec![seed]).collect::<Vec<_>>());
        let words = [x_at, dx_at, x.len() as u64, y_at, dy_at, join as *const () as u64];
        let (env, blocks) = (machine.allocate(Type::Ptr, words.map(Datum::int)), machine.live_blocks());
        machine.run(self.entry, self.rest, env)?;
        if self.rest.is_some() {
            // The caller may change anything between the two halves.
            machine.overwrite(x_at);
            machine.finish(env + 40)?;
        }
        let (trace, size) = (machine.take_trace(), self.float.bytes() as u64);
        let entries = trace.shadow_stores.iter().map(|address| address.wrapping_sub(dx_at) / size);
        Ok(Run {
            value: if self.way.ending == Ending::Seed { f64::NAN } else { contents(&machine, Type::F64, y_at)[0] },
            dx: self.read_back(&machine, self.float, dx_at),
            dy: self.read_back(&machine, Type::F64, dy_at).concat(),
            stores: entries.filter(|&entry| entry < x.len() as u64).collect(),
            leaked: machine.live_blocks() - blocks,
            trace,
        })
    }

    /// Makes the shadow that a request takes.
    fn lay_out(&self, machine: &Machine<'_>, ty: Type, directions: &[Vec<f64>]) -> u64 {
        if self.way.apart {
            return machine.allocate(Type::Ptr, directions.iter().map(|it| Datum::int(floats(machine, ty, it))));
        }
        let interleaved = (0..directions[0].len()).flat_map(|index| directions.iter().map(move |it| it[index]));
        floats(machine, ty, &interleaved.collect::<Vec<_>>())
    }

    fn read_back(&self, machine: &Machine<'_>, ty: Type, shadow: u64) -> Vec<Vec<f64>> {
        if self.way.apart {
            return machine.contents(Type::Ptr, shadow).iter().map(|it| contents(machine, ty, it.word())).collect();
        }
        let (all, width) = (contents(machine, ty, shadow), self.way.width);
        (0..width).map(|direction| all.iter().skip(direction).step_by(width).copied().collect()).collect()
    }
}

fn floats(machine: &Machine<'_>, ty: Type, numbers: &[f64]) -> u64 {
    machine.allocate(ty, numbers.iter().map(|&number| Datum::float(number, ty)))
}

fn contents(machine: &Machine<'_>, ty: Type, start: u64) -> Vec<f64> {
    machine.contents(ty, start).iter().map(|it| it.as_float(ty)).collect()
}
