//! Reverse mode: runs the [linear operations](crate::linear) backwards.
//!
//! Transposition knows control flow and the tape, and asks the analysis what may be reversed early. It knows nothing
//! of derivative rules or activity.

mod adjoints;
mod at_once;
mod early;
mod invariants;
mod loops;
mod program;
mod remarks;
mod residuals;
mod shared;
mod snapshots;
mod stencils;
mod stops;
mod strips;
mod sums;

use crate::Planning;
use crate::analysis::instances::Instance;
use crate::analysis::stability::Changes;
use crate::ir::cfg::{Cfg, Loop};
use crate::ir::*;
use crate::linear::{Linear, Linearized, Sharing, Tangent, TangentData};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use early::Frame;
use program::Whole;
pub use program::{Settings, transpose_all};
use remarks::LoopPlan;
use residuals::Record;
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
    if whole.settings.planning != Planning::Plain {
        invariants::hoist(code, &cfg);
        stencils::gather(code, &cfg);
    }
    let stops = Stops::new(code, &cfg);
    let levels = vec![Level { round: None, state: State { block: start, ..State::default() } }];
    let Linearized { instance, function, tangents, ops, zones, sharing, serves, params_of, params, results, .. } = code;
    let (frame, records, reserved, rounds, strips, in_strips, snapshots, changes, plans) = Default::default();
    let (instance, cfg) = (*instance, &cfg);
    let transposer = Transposer {
        whole,
        instance,
        function,
        tangents,
        ops,
        zones,
        sharing,
        serves,
        params_of,
        cfg,
        stops,
        frame,
        levels,
        records,
        reserved,
        rounds,
        strips,
        in_strips,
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
    round: Option<Value>,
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
    serves: &'a SecondaryMap<Inst, Option<Inst>>,
    params_of: &'a SecondaryMap<Tangent, Option<Value>>,
    /// Of the forward code alone.
    cfg: &'a Cfg,
    stops: Stops,
    /// The innermost code around this place that is reversed as soon as it has run.
    frame: Option<Frame>,
    levels: Vec<Level>,
    records: Vec<Record>,
    reserved: Vec<loops::Reservation>,
    rounds: Vec<at_once::Round>,
    strips: Vec<strips::Strips>,
    in_strips: Option<Loop>,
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
        std::mem::take(&mut self.rounds).into_iter().for_each(|round| round.splice(self.function));
        std::mem::take(&mut self.strips).into_iter().for_each(|strips| strips.splice(self.function));
        self.plans
    }

    fn state(&mut self) -> &mut State {
        &mut self.levels.last_mut().expect("the outermost level stays").state
    }

    fn b(&mut self) -> Builder<'_> {
        let block = self.state().block;
        self.function.at(block)
    }

    /// Reverses one round of a loop, or the whole function.
    fn reverse_level(&mut self, level: Option<Loop>) {
        let (cfg, ops) = (self.cfg, self.ops);
        let blocks = level.map_or(&cfg.order, |level| &cfg.loops[level].blocks);
        // The paths that have arrived at each stop, and whether each still has its record to itself.
        let mut arrived: FxHashMap<Block, Vec<(State, bool)>> = FxHashMap::default();
        let last = *blocks.last().expect("a level has blocks");
        arrived.insert(last, vec![(std::mem::take(self.state()), false)]);
        for &block in blocks.iter().rev().filter(|&&block| cfg.innermost[block] == level) {
            let Some(mut paths) = arrived.remove(&block).filter(|_| self.stops.is_stop(block)) else { continue };
            let keeps_record = matches!(paths[..], [(_, true)]);
            // A loop vectorises better with its paths merged first.
            let is_done = self.whole.settings.stays_scalar && self.reverse_before_merge(block, &mut paths);
            *self.state() = if paths.len() == 1 {
                paths.remove(0).0
            } else {
                self.merge(block, paths.into_iter().map(|path| path.0).collect())
            };
            if !keeps_record {
                self.state().record = self.open_record(block);
            }
            for (index, op) in ops[block].iter().enumerate().rev().filter(|_| !is_done) {
                if !self.reverse_call_at_once(block, index) {
                    self.transpose_op(op);
                }
            }
            if let Some(ended) = cfg.loop_before(block).filter(|&ended| self.stops.loop_has_work[ended]) {
                self.reverse_loop(ended);
            }
            match self.stops.before[block][..] {
                [] => {}
                [only] => arrived.entry(only).or_default().push((std::mem::take(self.state()), true)),
                _ => self
                    .fork(block)
                    .into_iter()
                    .for_each(|(stop, state)| arrived.entry(stop).or_default().push((state, false))),
            }
        }
    }

    /// Reverses a block on the one path that brings it adjoints, if there is only one, so that the others skip it.
    /// Returns whether it did. The block's values must be at hand, since its record is not open yet.
    fn reverse_before_merge(&mut self, block: Block, paths: &mut [(State, bool)]) -> bool {
        let ops = self.ops;
        let out =
            |op: &Linear| if let Linear::Sum { out, .. } | Linear::Load { out, .. } = *op { Some(out) } else { None };
        let is_at_hand = self.frame.as_ref().is_some_and(|frame| {
            frame.depth == self.cfg.depth(block) && self.cfg.dominators.dominates(block, frame.last)
        });
        let outs: Option<Vec<Tangent>> = ops[block].iter().map(out).collect();
        let Some(outs) = outs.filter(|_| is_at_hand && paths.len() > 1) else { return false };
        let mut bringing = paths.iter_mut().filter(|path| outs.iter().any(|out| path.0.adjoints.contains_key(out)));
        let (Some((path, _)), None) = (bringing.next(), bringing.next()) else { return false };
        std::mem::swap(self.state(), path);
        ops[block].iter().rev().for_each(|op| self.transpose_op(op));
        std::mem::swap(self.state(), path);
        true
    }

    /// Goes back the way that the forward sweep came to `block`.
    fn fork(&mut self, block: Block) -> Vec<(Block, State)> {
        let selector = self.stops.selector(self.function, self.cfg, block);
        let selector = self.fetch(selector);
        let mut state = std::mem::take(self.state());
        let (function, dominators) = (&*self.function, &self.cfg.dominators);
        state.fetched.retain(|&value, _| {
            function.def_block(value).is_some_and(|def| def != block && dominators.dominates(def, block))
        });
        let ways: Vec<(Block, State)> = self.stops.before[block]
            .iter()
            .map(|&stop| (stop, State { block: self.function.new_block(), ..state.clone() }))
            .collect();
        let mut edges: Vec<Edge> = ways.iter().map(|(_, way)| Edge::to(way.block)).collect();
        self.function.blocks[state.block].exit = match self.function.ty(selector) {
            Type::BOOL => Exit::branch(selector, edges.remove(1), edges.remove(0)),
            _ => Exit::choose(selector, edges),
        };
        ways
    }

    /// Joins the paths that lead back to `stop`, with a parameter for each adjoint that differs between them.
    fn merge(&mut self, stop: Block, paths: Vec<State>) -> State {
        let mut merged =
            State { block: self.function.new_block(), fetched: paths[0].fetched.clone(), ..State::default() };
        merged.fetched.retain(|value, fetched| paths.iter().all(|path| path.fetched.get(value) == Some(fetched)));
        let mut args = vec![Vec::new(); paths.len()];
        for (&tangent, &adjoint) in paths.iter().flat_map(|path| &path.adjoints) {
            let TangentData { ty, block } = self.tangents[tangent];
            let is_assigned_here = self.function.blocks[stop].exit.edges.iter().any(|edge| edge.to == block);
            if merged.adjoints.contains_key(&tangent)
                || !(is_assigned_here || self.cfg.dominators.dominates(block, stop))
            {
                continue;
            }
            let zero = self.function.zero(ty);
            let each = paths.iter().map(|path| path.adjoints.get(&tangent).copied().unwrap_or(zero));
            if each.clone().all(|other| other == adjoint) {
                merged.adjoints.insert(tangent, adjoint);
            } else {
                args.iter_mut().zip(each).for_each(|(args, adjoint)| args.push(adjoint));
                merged.adjoints.insert(tangent, self.function.add_param(merged.block, ty));
            }
        }
        for (path, args) in paths.iter().zip(args) {
            self.function.blocks[path.block].exit = Exit::jump(merged.block, args);
        }
        merged
    }
}
