//! Reverses each iteration of a loop right after it runs, while its data is in cache and with no tape between
//! iterations.
//!
//! That is possible when only sums cross its iterations, and their adjoints can be computed before it starts.

use super::early::Frame;
use crate::analysis::regions::Footprint;
use crate::ir::cfg::{Loop, LoopShape};
use crate::ir::*;
use crate::linearize::linear::{Linear, Tangent};
use crate::sweeps::transpose::sums::Carried;
use crate::sweeps::transpose::{Level, Settings, State, Transposer};
use std::collections::BTreeMap;

/// The reverse of one iteration, which is put after `latch` once nothing else looks at the forward code.
pub struct Iteration {
    latch: Block,
    first: Block,
    last: Block,
}

impl Iteration {
    pub fn splice(self, function: &mut Function) {
        function.blocks[self.last].exit =
            std::mem::replace(&mut function.blocks[self.latch].exit, Exit::jump(self.first, Vec::new()));
    }
}

impl Transposer<'_, '_, '_> {
    /// The adjoints of the sums as the loop ends, if they can be computed before it.
    pub(in crate::sweeps::transpose) fn adjoints_on_exit(
        &mut self,
        shape: LoopShape,
        carried: &Carried,
    ) -> Option<BTreeMap<Tangent, Value>> {
        let terms = self.terms_after(shape.exit, 0, &carried.sums.keys().copied().collect::<Vec<_>>())?;
        self.adjoints_before(shape.preheader, &terms)
    }

    pub(in crate::sweeps::transpose) fn reverse_at_once(
        &mut self,
        of: Loop,
        carried: &Carried,
        footprint: &Footprint,
        on_exit: &BTreeMap<Tangent, Value>,
    ) {
        let (shape, depth) = (self.cfg.shape(self.function, of), self.cfg.loops[of].depth);
        if !self.whole.settings.on_device {
            self.prefetch_gathered_rows(of);
        }

        if let Some(instance) = self.instance {
            self.changes.entry(of).or_insert_with(|| self.whole.regions.changes_in(instance, shape.header));
        }

        let (first, snapshots) = (self.function.new_block(), self.snapshots.len());
        let are_known = carried.sums.iter().all(|(tangent, sum)| tangent == sum) || self.is_decided_before_latch(shape);
        let adjoints = self.adjoints_after_iteration(shape, (!are_known).then_some(first), &carried.sums, on_exit);
        let seeds = are_known.then(|| adjoints.iter().map(|(&tangent, &adjoint)| (tangent, adjoint)).collect());
        let outer = self.frame.replace(Frame { depth, last: shape.latch, seeds });
        self.levels.push(Level { iteration: None, state: State { block: first, adjoints, ..State::default() } });
        self.reverse_level(Some(of));

        let totals: Vec<_> =
            carried.invariants.iter().filter_map(|&tangent| Some((tangent, self.add_up(tangent, of)?))).collect();
        let Settings { mode, on_device, .. } = self.whole.settings;
        let may_take_snapshots =
            mode.is_inner && !on_device && (self.snapshots.len() > snapshots || self.has_calls(of));
        if footprint.allocates || may_take_snapshots {
            let mark = self.function.at(shape.preheader).support(Routine::Mark, &[], Type::Ptr);
            self.b().effect(Op::Support(Routine::Rewind), &[mark]);
        }
        let last = self.state().block;
        self.levels.pop();
        self.frame = outer;
        self.iterations.push(Iteration { latch: shape.latch, first, last });

        for (tangent, total) in totals {
            let total = self.fetch(total);
            self.add(tangent, total);
        }
        self.end_loop_scope(of);
        // What is left for the reverse sweep is the start of each sum.
        for (&tangent, &sum) in carried.sums.iter().filter(|(tangent, sum)| tangent != sum) {
            let adjoint = self.take_or_zero(tangent);
            self.add(sum, adjoint);
        }
    }

    /// Whether each path to a merged latch gives values either to the next iteration or to the exit, and knows which.
    fn is_decided_before_latch(&self, shape: LoopShape) -> bool {
        let (latch, moves_in) =
            (&self.function.blocks[shape.latch], |block: Block| self.ops[block].iter().flat_map(Linear::moves));
        let Some(test) = latch.params.iter().position(|&param| param == latch.exit.args[0]) else { return false };
        let repeats = |pred: Block| {
            let taken = self.function.as_bits(self.function.edge(pred, shape.latch).args[test])?;
            Some(latch.exit.edges[usize::from(taken == 0)].to == shape.header)
        };
        let is_decided = |&(out, input): &(Tangent, Option<Tangent>)| {
            let (is_sum, preds) = (self.tangents[out].block == shape.preheader, &self.cfg.preds[shape.latch]);
            let mut givers =
                preds.iter().filter(|&&pred| moves_in(pred).any(|given| Some(given.0) == input)).peekable();
            givers.peek().is_some() && givers.all(|&pred| repeats(pred) == Some(is_sum))
        };
        moves_in(shape.latch).all(is_decided)
    }

    /// After the last iteration, each value of a sum has its own adjoint. After any other, the sum has them all.
    /// They are chosen between in `block`; with none, each tangent is only ever given a value on its own way out.
    fn adjoints_after_iteration(
        &mut self,
        shape: LoopShape,
        block: Option<Block>,
        sums: &BTreeMap<Tangent, Tangent>,
        on_exit: &BTreeMap<Tangent, Value>,
    ) -> BTreeMap<Tangent, Value> {
        let exit = &self.function.blocks[shape.latch].exit;
        let (test, repeats_if_true) = (exit.args[0], exit.edges[0].to == shape.header);
        let adjoint_of = |&tangent: &Tangent| {
            let zero = self.function.zero(self.tangents[tangent].ty);
            let parts =
                sums.iter().filter(|&(_, &sum)| sum == tangent).filter_map(|(part, _)| on_exit.get(part).copied());
            let on_repeat = parts.reduce(|a, b| self.function.at(shape.preheader).add_adjoints(a, b)).unwrap_or(zero);
            let on_exit = on_exit.get(&tangent).copied().unwrap_or(zero);
            let [if_true, if_false] = if repeats_if_true { [on_repeat, on_exit] } else { [on_exit, on_repeat] };
            let own_way = if sums[&tangent] == tangent { on_repeat } else { on_exit };
            (tangent, block.map_or(own_way, |block| self.function.at(block).select(test, if_true, if_false)))
        };
        sums.keys().map(adjoint_of).collect()
    }

    /// Has the forward loop add up what each iteration gives to an adjoint. Returns the total as its exit block sees
    /// it.
    fn add_up(&mut self, tangent: Tangent, of: Loop) -> Option<Value> {
        let (amount, ty) = (self.take(tangent)?, self.tangents[tangent].ty);
        let ty = if ty == Type::F32 && self.may_be_long(of) { Type::F64 } else { ty };
        Some(self.carry(of, ty, |this, total| {
            let amount = this.b().cast(Cast::ResizeFloat, amount, ty);
            this.b().add_adjoints(total, amount)
        }))
    }
}
