//! Reverses each round of a loop right after it runs, while its data is in cache and with no tape between rounds.
//!
//! That is possible when only sums cross its rounds, and their adjoints can be computed before it starts.

use super::early::Frame;
use super::sums::Carried;
use super::{Level, State, Transposer};
use crate::Planning;
use crate::analysis::regions::Footprint;
use crate::ir::cfg::{Loop, LoopShape};
use crate::ir::induction::start_of_walk;
use crate::ir::*;
use crate::linear::{Linear, Tangent};
use std::collections::{BTreeMap, BTreeSet};

/// The processor notices a longer walk by itself.
const PREFETCHED_LINES: i64 = 4;
/// How many rounds' `f32` adjoints are added up before they may move to `f64` totals.
const ROUNDS_IN_BLOCK: i128 = 1024;

/// The reverse of one round, which is put after `latch` once nothing else looks at the forward code.
pub struct Round {
    latch: Block,
    first: Block,
    last: Block,
}

impl Round {
    pub fn splice(self, function: &mut Function) {
        function.blocks[self.last].exit =
            std::mem::replace(&mut function.blocks[self.latch].exit, Exit::jump(self.first, Vec::new()));
    }
}

impl Transposer<'_, '_, '_> {
    /// Returns whether the adjoints were known in time.
    pub(super) fn reverse_at_once(&mut self, of: Loop, carried: &Carried, footprint: &Footprint) -> bool {
        let (shape, depth) = (self.cfg.shape(self.function, of), self.cfg.loops[of].depth);
        let terms = self.terms_after(shape.exit, 0, &carried.sums.keys().copied().collect::<Vec<_>>());
        let Some(on_exit) = terms.and_then(|terms| self.adjoints_before(shape.preheader, &terms)) else { return false };
        if !self.whole.settings.on_device {
            self.prefetch_gathered_rows(of);
        }

        let first = self.function.new_block();
        let are_known = carried.sums.iter().all(|(tangent, sum)| tangent == sum) || self.is_decided_before_latch(shape);
        let adjoints = self.adjoints_after_round(shape, (!are_known).then_some(first), &carried.sums, &on_exit);
        let seeds = are_known.then(|| adjoints.iter().map(|(&tangent, &adjoint)| (tangent, adjoint)).collect());
        let outer = self.frame.replace(Frame { depth, last: shape.latch, seeds });
        self.levels.push(Level { round: None, state: State { block: first, adjoints, ..State::default() } });
        self.reverse_level(Some(of));

        let totals: Vec<_> =
            carried.invariants.iter().filter_map(|&tangent| Some((tangent, self.add_up(tangent, of)?))).collect();
        if footprint.allocates {
            let mark = self.function.at(shape.preheader).support(Routine::Mark, &[], Type::Ptr);
            self.b().effect(Op::Support(Routine::Rewind), &[mark]);
        }
        let blocks = self.add_in_blocks(of, footprint);
        let last = self.state().block;
        self.levels.pop();
        self.frame = outer;
        self.rounds.push(Round { latch: shape.latch, first, last });

        for (tangent, total) in totals {
            let total = self.fetch(total);
            self.add(tangent, total);
        }
        if let Some(blocks) = blocks {
            let args = [self.fetch(blocks), self.function.float(Type::F64, 1.0)];
            self.b().effect(Op::Support(Routine::ApplyTotals), &args);
        }
        // What is left for the reverse sweep is the start of each sum.
        for (&tangent, &sum) in carried.sums.iter().filter(|(tangent, sum)| tangent != sum) {
            let adjoint = self.take_or_zero(tangent);
            self.add(sum, adjoint);
        }
        true
    }

    /// Whether each path to a merged latch gives values either to the next round or to the exit, and knows which.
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

    /// After the last round, each value of a sum has its own adjoint. After any other, the sum has them all.
    /// They are chosen between in `block`; with none, each tangent is only ever given a value on its own way out.
    fn adjoints_after_round(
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

    /// Has the forward loop add up what each round gives to an adjoint. Returns the total as its exit block sees it.
    fn add_up(&mut self, tangent: Tangent, of: Loop) -> Option<Value> {
        let (amount, ty) = (self.take(tangent)?, self.tangents[tangent].ty);
        // The outermost loop may be too long for `f32`.
        let ty = if ty == Type::F32 && self.cfg.loops[of].depth == 1 { Type::F64 } else { ty };
        Some(self.carry(of, ty, |this, total| {
            let amount = this.b().cast(Cast::ResizeFloat, amount, ty);
            this.b().add_adjoints(total, amount)
        }))
    }

    /// Keeps long sums in `f32` shadows accurate. Returns the totals as the exit block sees them.
    fn add_in_blocks(&mut self, of: Loop, footprint: &Footprint) -> Option<Value> {
        let analysis = self.whole.regions.analysis;
        let is_narrow = |&object: &_| analysis.float_places(object).iter().any(|place| place.1 == Type::F32);
        let narrow: Vec<_> = footprint.sources.iter().copied().filter(is_narrow).collect();
        if narrow.is_empty() || self.is_leaf(of) || !self.can_keep_totals(of, &narrow) {
            return None;
        }
        let mask = if self.whole.settings.planning == Planning::Eager { 0 } else { ROUNDS_IN_BLOCK - 1 };
        let (list, mut rounds) = (self.whole.new_list(&narrow), None);
        self.carry(of, Type::I64, |this, done| *rounds.insert(this.b().with_constant(IntOp::Add, done, 1)));
        Some(self.carry(of, Type::Ptr, |this, totals| {
            let ([collect, done], rounds) =
                ([(); 2].map(|()| this.function.new_block()), rounds.expect("it was counted"));
            let mut b = this.b();
            let (within_block, list) = (b.with_constant(IntOp::And, rounds, mask), b.size(list));
            let (goes_on, is_eager, block) = (b.is_nonzero(within_block), b.size((mask == 0).into()), b.block);
            this.function.blocks[block].exit =
                Exit::branch(goes_on, Edge { to: done, args: vec![totals] }, Edge::to(collect));
            let totals =
                this.function.at(collect).support(Routine::CollectIfDue, &[list, totals, rounds, is_eager], Type::Ptr);
            this.function.blocks[collect].exit = Exit::jump(done, vec![totals]);
            this.state().block = done;
            this.function.add_param(done, Type::Ptr)
        }))
    }

    /// A gathered row's adjoints miss the cache as its values do. Asking for them early makes that one wait, not two.
    fn prefetch_gathered_rows(&mut self, of: Loop) {
        for (inner, _) in self.cfg.loops.iter().filter(|(_, data)| data.parent == Some(of)) {
            let addresses = self
                .ops_in(inner)
                .filter_map(|op| if let Linear::Load { address, .. } = op { Some(*address) } else { None });
            let starts = addresses.filter_map(|address| start_of_walk(self.function, self.cfg, address, inner));
            for row in starts.filter(|&start| self.is_gathered(start, of, 6)).collect::<BTreeSet<Value>>() {
                let mut b = self.function.at(self.cfg.preds[self.cfg.loops[inner].header][0]);
                for line in 0..PREFETCHED_LINES {
                    let address = b.offset_by(row, 64 * line);
                    b.effect(Op::Prefetch, &[address]);
                }
            }
        }
    }

    /// Whether the value comes from something that each round loads anew.
    fn is_gathered(&self, value: Value, of: Loop, depth: u32) -> bool {
        let inst = self.function.def_inst(value).filter(|inst| depth > 0 && self.cfg.contains(of, inst.block));
        inst.is_some_and(|inst| match inst.op {
            Op::Load(_) => !self.cfg.is_invariant(self.function, inst.args[0], of),
            _ => inst.args.iter().any(|&arg| self.is_gathered(arg, of, depth - 1)),
        })
    }
}
