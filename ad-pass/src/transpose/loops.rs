//! Reverses a loop as a counted loop.

use super::{Level, State, Transposer};
use crate::ir::cfg::Loop;
use crate::ir::induction::countdown;
use crate::ir::*;
use crate::linear::{Linear, Tangent};
use std::collections::BTreeSet;

impl Transposer<'_> {
    pub(super) fn reverse_loop(&mut self, of: Loop) {
        if self.reverse_at_once(of) {
            return;
        }
        let counted = countdown(self.function, self.cfg, of);
        let shape = self.cfg.shape(self.function, of);
        let forward_rounds = match &counted {
            Some(counted) => counted.emit(&mut self.function.at(shape.preheader)),
            None => self.count_rounds(of),
        };
        let rounds = self.fetch(forward_rounds);
        let carried = self.carried_through(of);
        let (header, first_record) = (self.function.new_block(), self.records.len());

        let mut entering = vec![rounds];
        entering.extend(carried.iter().map(|&tangent| self.take_or_zero(tangent)));
        let params: Vec<Value> =
            entering.iter().map(|&value| self.function.add_param(header, self.function.ty(value))).collect();
        let before = self.state().block;
        self.function.blocks[before].exit = Exit::jump(header, entering);
        let one = self.function.int(Type::I64, 1);
        let no_wrap = Wrap { no_unsigned: true, no_signed: true, exact: false };
        let [left, round] = [(); 2]
            .map(|()| self.function.at(header).value(Op::Int(IntOp::Sub, no_wrap), &[params[0], one], Type::I64));
        let adjoints = carried.iter().copied().zip(params[1..].iter().copied()).collect();
        self.levels.push(Level { round: Some(round), state: State { block: header, adjoints, ..State::default() } });

        self.reverse_level(Some(of));

        let totals: Vec<Value> = carried.iter().map(|&tangent| self.take_or_zero(tangent)).collect();
        let (repeat, after) = (self.b().is_nonzero(left), self.function.new_block());
        let again = Edge { to: header, args: [left].into_iter().chain(totals.iter().copied()).collect() };
        let last = self.state().block;
        self.function.blocks[last].exit = Exit::branch(repeat, again, Edge::to(after));
        self.levels.pop();
        self.state().block = after;
        self.state().adjoints.extend(carried.iter().copied().zip(totals.iter().copied()));

        let saves = self.records[first_record..].iter().any(|record| !record.saved.is_empty());
        let changed =
            carried.iter().zip(params[1..].iter().zip(&totals)).filter(|(_, (before, after))| before != after);
        if !saves && self.only_accumulates(of, &changed.map(|(&tangent, _)| tangent).collect::<Vec<_>>()) {
            // Memory is read faster upwards.
            let Def::Result(subtraction) = self.function.values[round].def else { return };
            self.function.insts[subtraction].args = [rounds, params[0]][..].into();
        } else if saves && counted.is_some() && self.is_leaf(of) {
            self.reserved.push((of, forward_rounds));
        }
    }

    pub(super) fn ops_in(&self, of: Loop) -> impl Iterator<Item = &Linear> {
        self.cfg.loops[of].blocks.iter().flat_map(|&block| &self.ops[block])
    }

    /// The tangents that the loop touches and that outlive a round.
    pub(super) fn carried_through(&self, of: Loop) -> Vec<Tangent> {
        let mut touched = BTreeSet::new();
        self.ops_in(of).for_each(|op| op.for_each_tangent(|tangent| _ = touched.insert(tangent)));
        touched.into_iter().filter(|&tangent| !self.cfg.contains(of, self.tangents[tangent].block)).collect()
    }

    /// Whether the rounds can be reversed in any order, given the carried adjoints that a round changes.
    fn only_accumulates(&self, of: Loop, changed: &[Tangent]) -> bool {
        self.ops_in(of).all(|op| match op {
            Linear::Sum { .. } | Linear::Load { .. } | Linear::Seed { .. } => true,
            Linear::Moves(moves) => moves.iter().all(|(out, _)| !changed.contains(out)),
            Linear::Output { .. } | Linear::Unknown { .. } | Linear::Forbid { .. } => true,
            Linear::Store { .. } | Linear::Range { .. } | Linear::Through { .. } => false,
        })
    }

    pub(super) fn has_inner_work(&self, of: Loop) -> bool {
        self.cfg.loops.iter().any(|(inner, data)| data.parent == Some(of) && self.stops.loop_has_work[inner])
    }

    /// Whether nothing in the loop but its own records can use the tape.
    fn is_leaf(&self, of: Loop) -> bool {
        !self.has_inner_work(of)
            && !self.ops_in(of).any(|op| matches!(op, Linear::Through { transpose: Op::CallGenerated(_), .. }))
    }

    /// Makes the forward loop count its rounds, and returns the count as its exit block sees it.
    fn count_rounds(&mut self, of: Loop) -> Value {
        let shape = self.cfg.shape(self.function, of);
        let (done, zero) = (self.function.add_param(shape.header, Type::I64), self.function.zero(Type::I64));
        let next = self.function.at(shape.latch).with_constant(IntOp::Add, done, 1);
        self.function.edge_mut(shape.preheader, shape.header).args.push(zero);
        self.function.edge_mut(shape.latch, shape.header).args.push(next);
        self.function.edge_mut(shape.latch, shape.exit).args.push(next);
        self.function.add_param(shape.exit, Type::I64)
    }
}
