//! Reverse mode: runs the [linear operations](crate::linearize::linear) backwards.
//!
//! Transposition knows control flow and the tape, and asks the analysis what may be reversed early or loaded again. It
//! knows nothing of derivative rules or activity.

mod adjoints;
mod counted;
mod deferred;
mod disturbances;
mod held;
mod long_sums;
mod loops;
mod paths;
mod plans;
mod prefetch;
mod program;
mod records;
mod residuals;
mod scopes;
mod shared;
mod stops;
mod sums;

use crate::analysis::instances::{Instance, Instances};
use crate::analysis::stability::Changes;
use crate::ir::cfg::{Cfg, Loop};
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized, NarrowRead, Sharing, Tangent, TangentData};
use crate::options::Planning;
use crate::sweeps::remarks::LoopPlan;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use plans::early::Frame;
use plans::{at_once, in_place, invariants, previews, skips, stencils, strips};
use program::Whole;
pub use program::{Settings, transpose_all};
use records::Record;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use stops::Stops;

/// Where a function's reverse sweep runs.
#[derive(Clone, Copy, PartialEq)]
enum Sweep {
    /// In a function of its own, which takes the results' adjoints and returns the parameters'.
    Later,
    /// Before the function returns. It takes the results' adjoints last, and returns the parameters' last.
    AtOnce,
}

/// Adds the reverse sweep to the function. Returns where that starts, and what became of each loop.
fn transpose(code: &mut Linearized, sweep: Sweep, whole: &mut Whole<'_, '_>) -> (Block, Vec<LoopPlan>) {
    let (cfg, start) = (Cfg::new(&code.function), code.function.new_block());
    if cfg.last().is_none() {
        return (start, Vec::new());
    }
    if !whole.settings.on_device {
        held::widen(code, &cfg);
    }
    if whole.settings.planning != Planning::Plain {
        invariants::hoist(code, &cfg);
        stencils::gather(code, &cfg);
        in_place::reorder(code);
    }
    let (stops, sums) = (Stops::new(code, &cfg), deferred::find_sums(code));
    let levels = vec![Level { iteration: None, state: State { block: start, ..State::default() } }];
    let Linearized {
        instance,
        function,
        tangents,
        ops,
        zones,
        sharing,
        narrow_reads,
        serves,
        params_of,
        params,
        results,
        ..
    } = code;
    let (frame, records, reserved, iterations, strips, in_strips, snapshots, changes, plans) = Default::default();
    let (instance, cfg) = (*instance, &cfg);
    let transposer = Transposer {
        whole,
        instance,
        function,
        tangents,
        ops,
        zones,
        sharing,
        narrow_reads,
        serves,
        params_of,
        cfg,
        stops,
        sums,
        deferred: FxHashMap::default(),
        frame,
        levels,
        records,
        reserved,
        iterations,
        strips,
        in_strips,
        previews: Vec::new(),
        skips: Vec::new(),
        foreseen: FxHashMap::default(),
        sure_loads: Vec::new(),
        snapshots,
        changes,
        plans,
    };
    (start, transposer.run(sweep, params, results))
}

/// What the reverse sweep knows at one place.
#[derive(Clone)]
struct State {
    block: Block,
    adjoints: BTreeMap<Tangent, Value>,
    /// Forward values of this loop depth that it has at hand.
    fetched: FxHashMap<Value, Value>,
    record: usize,
}

impl Default for State {
    fn default() -> Self {
        State { block: Block::from_u32(0), adjoints: BTreeMap::new(), fetched: FxHashMap::default(), record: 0 }
    }
}

/// One of the loops being reversed, or what is outside them all. An outer level rests just before the inner loop.
struct Level {
    iteration: Option<Value>,
    state: State,
}

struct Transposer<'a, 'w, 'p> {
    whole: &'a mut Whole<'w, 'p>,
    instance: Option<Instance>,
    function: &'a mut Function,
    tangents: &'a PrimaryMap<Tangent, TangentData>,
    ops: &'a SecondaryMap<Block, Vec<Linear>>,
    zones: &'a SecondaryMap<Value, Option<u8>>,
    sharing: &'a SecondaryMap<Value, Sharing>,
    narrow_reads: &'a SecondaryMap<Value, Option<NarrowRead>>,
    serves: &'a SecondaryMap<Inst, Option<Inst>>,
    params_of: &'a SecondaryMap<Tangent, Option<Value>>,
    /// Of the forward code alone.
    cfg: &'a Cfg,
    stops: Stops,
    sums: SecondaryMap<Tangent, Option<usize>>,
    deferred: FxHashMap<Tangent, deferred::Deferred>,
    /// The innermost code around this place that is reversed as soon as it has run.
    frame: Option<Frame>,
    levels: Vec<Level>,
    records: Vec<Record>,
    reserved: Vec<counted::Reservation>,
    iterations: Vec<at_once::Iteration>,
    strips: Vec<strips::Strips>,
    in_strips: Option<Loop>,
    previews: Vec<previews::Preview>,
    /// The tests by which reverse loops are skipped.
    skips: Vec<Inst>,
    /// While the adjoints for a previewed loop are computed: values from after it, with what stands for each.
    foreseen: FxHashMap<Value, Value>,
    /// Likewise: the loads from after it that may be made early.
    sure_loads: Vec<Inst>,
    /// The blocks that push a snapshot.
    snapshots: Vec<Block>,
    changes: FxHashMap<Loop, Changes>,
    plans: Vec<LoopPlan>,
}

impl Transposer<'_, '_, '_> {
    fn run(mut self, sweep: Sweep, params: &[Tangent], results: &[Tangent]) -> Vec<LoopPlan> {
        let (start, last) = (self.state().block, self.cfg.last().expect("it returns"));
        let takes_adjoints = if sweep == Sweep::AtOnce { self.function.entry } else { start };
        let mut seeds = Vec::new();
        for &result in results {
            let adjoint = self.function.add_param(takes_adjoints, self.tangents[result].ty);
            self.add(result, adjoint);
            seeds.push((result, adjoint));
        }
        self.frame = (sweep == Sweep::AtOnce).then_some(Frame { depth: 0, last, seeds: Some(seeds) });
        self.reverse_level(None);

        let mut returned = Values::new();
        if sweep == Sweep::AtOnce {
            returned = std::mem::replace(&mut self.function.blocks[last].exit, Exit::jump(start, Vec::new())).args;
            self.function.results.extend(params.iter().map(|&param| self.tangents[param].ty));
        }
        returned.extend(params.iter().map(|&param| self.take_or_zero(param)));
        let end = self.state().block;
        self.function.blocks[end].exit = Exit::ret(&returned);

        // Only now may the forward code change its shape.
        self.close_records();
        std::mem::take(&mut self.iterations).into_iter().for_each(|iteration| iteration.splice(self.function));
        std::mem::take(&mut self.strips).into_iter().for_each(|strips| strips.splice(self.function));
        std::mem::take(&mut self.previews).into_iter().for_each(|preview| preview.splice(self.function));
        if self.whole.settings.mode.is_batch_or_inner() && !self.skips.is_empty() {
            skips::test_choices(self.function, &self.skips);
        }
        if self.instance == Some(Instances::ROOT) {
            self.move_final_stores(end);
        }
        self.plans
    }

    fn move_final_stores(&mut self, end: Block) {
        for store in self.whole.regions.analysis.final_stores.iter().rev() {
            let from = std::mem::replace(&mut self.function.insts[store.inst].block, end);
            self.function.blocks[from].insts.retain(|&inst| inst != store.inst);
            self.function.blocks[end].insts.push(store.inst);
        }
    }

    fn state(&mut self) -> &mut State {
        &mut self.levels.last_mut().expect("the outermost level stays").state
    }

    fn b(&mut self) -> Builder<'_> {
        let block = self.state().block;
        self.function.at(block)
    }
}
