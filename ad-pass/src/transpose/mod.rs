//! Reverse mode: runs the [linear operations](crate::linear) backwards.
//!
//! Transposition knows control flow and the tape. It knows nothing of derivative rules, activity or shadows.

mod adjoints;
mod at_once;
mod loops;
mod residuals;
mod stops;

use crate::ir::cfg::{Cfg, Loop};
use crate::ir::*;
use crate::linear::{Linear, Linearized, Tangent, TangentData};
use crate::linearize::Sweeps;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use residuals::Record;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use stops::Stops;

/// Writes both sweeps of each function. The first is the root, whose forward function also runs its reverse
/// unless they are `split`.
pub fn transpose_all(mut all: Vec<(Sweeps, Linearized)>, tape: u32, split: bool, generated: &mut Generated) {
    drop_empty_reverses(&mut all);
    for (index, (sweeps, mut code)) in all.into_iter().enumerate() {
        let is_root = index == 0 && !split;
        let cfg = Cfg::new(&code.function);
        let reverse_entry = code.function.new_block();
        let mut reverse_results = Vec::new();
        if let Some(last) = cfg.last() {
            let stops = Stops::new(&code, &cfg);
            let Linearized { function, tangents, ops, params, results, .. } = &mut code;
            let levels = vec![Level { round: None, state: State { block: reverse_entry, ..State::default() } }];
            let (records, reserved, rounds, round_latch) = Default::default();
            let transposer = Transposer {
                function,
                tangents,
                ops,
                cfg: &cfg,
                stops,
                same_frame: is_root,
                tape,
                generated,
                levels,
                records,
                reserved,
                rounds,
                round_latch,
            };
            transposer.run(params, results);
            if is_root {
                code.function.blocks[last].exit = Exit::jump(reverse_entry, Vec::new());
                code.function.results.clear();
            }
        }
        reverse_results.extend(code.params.iter().map(|&param| code.tangents[param].ty));
        let mut reverse = if is_root { Function::new(String::new(), None) } else { code.function.clone() };
        if !is_root {
            (reverse.entry, reverse.results) = (reverse_entry, reverse_results);
        }
        reverse.name = format!("reverse.{}", code.function.name);
        code.function.name.insert_str(0, "forward.");
        generated.functions[sweeps.forward] = code.function;
        generated.functions[sweeps.reverse] = reverse;
    }
}

/// Removes the calls to reverse functions that would do nothing.
fn drop_empty_reverses(all: &mut [(Sweeps, Linearized)]) {
    let mut empty: FxHashSet<FuncId> = all.iter().map(|(sweeps, _)| sweeps.reverse).collect();
    let is_idle = |op: &Linear, empty: &FxHashSet<FuncId>| matches!(op, Linear::Through { transpose: Op::CallGenerated(callee), .. } if empty.contains(callee));
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (sweeps, code) in all.iter().rev() {
            if !code.results.is_empty() || !code.ops.values().flatten().all(|op| is_idle(op, &empty)) {
                changed |= empty.remove(&sweeps.reverse);
            }
        }
    }
    for (_, code) in all {
        code.ops.values_mut().for_each(|ops| ops.retain(|op| !is_idle(op, &empty)));
    }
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

struct Transposer<'a> {
    function: &'a mut Function,
    tangents: &'a PrimaryMap<Tangent, TangentData>,
    ops: &'a SecondaryMap<Block, Vec<Linear>>,
    /// Of the forward code alone.
    cfg: &'a Cfg,
    stops: Stops,
    /// Both sweeps are in one function, so the reverse can use forward values as they are.
    same_frame: bool,
    tape: u32,
    generated: &'a mut Generated,
    levels: Vec<Level>,
    records: Vec<Record>,
    /// Loops that make room on the tape for all their rounds at once, with the number of rounds.
    reserved: Vec<(Loop, Value)>,
    rounds: Vec<at_once::Round>,
    /// The latch of the round that is being reversed at once.
    round_latch: Option<Block>,
}

impl Transposer<'_> {
    fn run(mut self, params: &[Tangent], results: &[Tangent]) {
        let entry = self.state().block;
        for &result in results.iter().filter(|_| !self.same_frame).collect::<Vec<_>>() {
            let adjoint = self.function.add_param(entry, self.tangents[result].ty);
            self.add(result, adjoint);
        }
        self.reverse_level(None);
        let adjoints: Values = params.iter().map(|&param| self.take_or_zero(param)).collect();
        let last = self.state().block;
        self.function.blocks[last].exit = Exit::ret(&adjoints);
        self.close_records();
        for at_once::Round { latch, first, last } in self.rounds {
            self.function.blocks[last].exit =
                std::mem::replace(&mut self.function.blocks[latch].exit, Exit::jump(first, Vec::new()));
        }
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
            *self.state() = if paths.len() == 1 {
                paths.remove(0).0
            } else {
                self.merge(block, paths.into_iter().map(|path| path.0).collect())
            };
            if !keeps_record {
                self.state().record = self.open_record(block);
            }
            ops[block].iter().rev().for_each(|op| self.transpose_op(op));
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
