//! Follows control flow backwards from [stop](super::stops) to stop, within one iteration or outside all loops.

use super::{State, Transposer};
use crate::ir::cfg::Loop;
use crate::ir::*;
use crate::linearize::linear::{Linear, Tangent, TangentData};
use rustc_hash::FxHashMap;

impl Transposer<'_, '_, '_> {
    /// Reverses one iteration of a loop, or the whole function.
    pub(super) fn reverse_level(&mut self, level: Option<Loop>) {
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
                    self.transpose_op(block, op);
                }
                self.end_call_scope(op);
            }
            if let Some(ended) = cfg.loop_before(block).filter(|&ended| self.stops.loop_has_work[ended]) {
                self.reverse_loop(ended);
            }
            match self.stops.before[block][..] {
                [] => {}
                [only] => arrived.entry(only).or_default().push((std::mem::take(self.state()), true)),
                _ => self
                    .branch_back(block)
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
        ops[block].iter().rev().for_each(|op| self.transpose_op(block, op));
        std::mem::swap(self.state(), path);
        true
    }

    /// Goes back the way that the forward sweep came to `block`.
    fn branch_back(&mut self, block: Block) -> Vec<(Block, State)> {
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
