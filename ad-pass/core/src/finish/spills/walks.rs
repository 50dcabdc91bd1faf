//! Moves the spills of an inner loop that walks through its shadows out of it, so that LLVM still vectorises it.

use super::{Expander, Spill};
use crate::ir::affine::Walk;
use crate::ir::cfg::{Cfg, Loop, LoopShape};
use crate::ir::extent::{is_fixed, repeated, stride};
use crate::ir::induction::countdown;
use crate::ir::*;
use rustc_hash::FxHashSet;

/// An addition that has left its spill to the loop's exit.
struct Walked {
    access: Access,
    /// `None` unless the loop is run many times in the sum's scope.
    key: Option<SpillKey>,
    address: Value,
    step: Value,
    width: i64,
    /// Where the step may be zero: what was held back from the shadow for that reason.
    held_back: Option<Value>,
}

impl Expander<'_> {
    pub(super) fn expand_walks(&mut self, cfg: &Cfg) {
        let outer: FxHashSet<Loop> = cfg.loops.values().filter_map(|data| data.parent).collect();
        let mut found = Vec::new();
        for of in cfg.loops.keys().filter(|of| !outer.contains(of)) {
            if cfg.is_normal(self.function, of) {
                let shape = cfg.shape(self.function, of);
                found.push((shape, self.add_along(cfg, of, shape), self.lift_takes(cfg, of, shape)));
            }
        }
        // Only now may the control flow change.
        for (shape, walked, taken) in found {
            if !walked.is_empty() {
                self.leave(shape, &walked);
            }
            if !taken.is_empty() {
                // The preheader itself may end with a spill.
                let before = self.block_on_edge(shape.preheader, shape.header);
                for (routine, args) in taken {
                    self.function.at(before).effect(Op::Support(routine), &args);
                }
            }
        }
    }

    fn block_on_edge(&mut self, from: Block, to: Block) -> Block {
        let block = self.function.new_block();
        let onward = std::mem::replace(self.function.edge_mut(from, to), Edge::to(block));
        self.function.blocks[block].exit = Exit::jump(to, onward.args);
        block
    }

    fn walk<'c>(&self, cfg: &'c Cfg, address: Value, of: Loop) -> Option<Walk<'c>> {
        let is_stable = |&load: &Inst| matches!(self.function.insts[load].op, Op::Load(access) if access.stable);
        Walk::of(self.function, cfg, address, of).filter(|walk| walk.loads.iter().all(is_stable))
    }

    /// Expands the additions that each iteration makes, at addresses a fixed step apart.
    fn add_along(&mut self, cfg: &Cfg, of: Loop, shape: LoopShape) -> Vec<Walked> {
        let mut walked = Vec::new();
        for &block in cfg.loops[of].blocks.iter().filter(|&&block| cfg.dominators.dominates(block, shape.latch)) {
            for inst in std::mem::take(&mut self.function.blocks[block].insts) {
                match self.add_if_walk(cfg, of, inst) {
                    Some(addition) => walked.push(addition),
                    None => self.function.blocks[block].insts.push(inst),
                }
            }
        }
        walked.retain(|addition| addition.key.is_some() || addition.held_back.is_some());
        walked
    }

    fn add_if_walk(&mut self, cfg: &Cfg, of: Loop, inst: Inst) -> Option<Walked> {
        let InstData { op, block, ref args, .. } = self.function.insts[inst];
        let Op::LongSum(LongSum::Add { access, key, is_repeated }) = op else { return None };
        let (address, mut amount) = (args[0], args[1]);
        let walk = self.walk(cfg, address, of);
        let may_stand = stride(self.function, cfg, address, of).is_none_or(|step| step == 0);
        // The loop may take the adjoint of a watched sum, so none of that can be held back.
        if (walk.is_none() && !is_fixed(self.function, cfg, address, of)) || (may_stand && key.group != 0) {
            return None;
        }
        let mut b = self.function.at(block);
        let step = walk.map(|walk| walk.step(&mut b)).unwrap_or_else(|| b.size(0));
        // A broadcast has a step of zero, which would put all of the loop's terms into one float.
        let held_back = may_stand.then(|| {
            let (moves, zero, whole) = (b.is_nonzero(step), b.function.zero(b.ty(amount)), amount);
            amount = b.select(moves, whole, zero);
            b.select(moves, zero, whole)
        });
        if b.function.as_bits(step) != Some(0) {
            b.add_to_shadow(access, address, amount);
        }
        let width = b.ty(amount).lane_count().into();
        Some(Walked { access, key: is_repeated.then_some(key), address, step, width, held_back })
    }

    /// Removes the takes that walk from a loop that spills nothing itself. Returns the calls that replace them.
    fn lift_takes(&mut self, cfg: &Cfg, of: Loop, shape: LoopShape) -> Vec<(Routine, Vec<Value>)> {
        let may_spill = |inst: Inst| match self.function.insts[inst].op {
            Op::LongSum(step) => !matches!(step, LongSum::Take { .. }),
            op => matches!(op, Op::CallGenerated(_)),
        };
        let is_take = |inst: &Inst| matches!(self.function.insts[*inst].op, Op::LongSum(LongSum::Take { .. }));
        let takes: Vec<Inst> = cfg.insts_in(self.function, of).filter(is_take).collect();
        if takes.is_empty() || cfg.insts_in(self.function, of).any(may_spill) {
            return Vec::new();
        }
        let Some(counted) = countdown(self.function, cfg, of) else { return Vec::new() };
        let mut taken = Vec::new();
        for take in takes {
            let InstData { op, block, ref args, .. } = self.function.insts[take];
            let (address, size) = (args[0], args[1]);
            // An address that is never used may wrap around, and so hide those that are.
            let can_move = cfg.is_invariant(self.function, size, of) && cfg.dominators.dominates(block, shape.latch);
            let Some(walk) = self.walk(cfg, address, of).filter(|walk| can_move && walk.loads.is_empty()) else {
                continue;
            };
            let mut b = self.function.at(shape.preheader);
            let (first, step, count) = (walk.start(&mut b), walk.step(&mut b), counted.emit(&mut b));
            let size = b.with_constant(IntOp::Mul, size, self.width.into());
            taken.push(if op == Op::LongSum(LongSum::Take { is_exact: true }) {
                (Routine::PutBackPlaces, vec![first, size, count, step, b.size(1), b.size(0)])
            } else {
                (Routine::PutBackRange, repeated(&mut b, [first, size], count, step).into())
            });
            self.function.blocks[block].insts.retain(|&inst| inst != take);
        }
        taken
    }

    /// Puts a block on the loop's way out. It adds what was held back, and may spill from the last address backwards.
    fn leave(&mut self, shape: LoopShape, walked: &[Walked]) {
        let (after, mut spills) = (self.block_on_edge(shape.latch, shape.exit), Vec::new());
        let count = self.carry(shape, Type::I64, |b, done| b.with_constant(IntOp::Add, done, 1));
        for &Walked { access, key, address, step, width, held_back } in walked {
            if let Some(amount) = held_back {
                let narrow = self.function.ty(amount);
                let wide = narrow.with_lane(Type::F64);
                let total = self.carry(shape, wide, |b, total| {
                    let amount = b.cast(Cast::ResizeFloat, amount, wide);
                    b.add_adjoints(total, amount)
                });
                let mut b = self.function.at(after);
                let total = b.cast(Cast::ResizeFloat, total, narrow);
                b.add_to_shadow(access, address, total);
            }
            let mut b = self.function.at(after);
            let (back, zero, one) = (b.with_constant(IntOp::Mul, step, -1), b.size(0), b.size(1));
            let shape = [address, count, back, one, zero];
            spills.extend(key.map(|key| Spill { key, shape, width, may_be_shared: false }));
        }
        self.exits.push((after, spills));
    }

    /// Gives the loop a variable that starts as zero. Returns its value at the end of an iteration.
    fn carry(&mut self, shape: LoopShape, ty: Type, next: impl FnOnce(&mut Builder<'_>, Value) -> Value) -> Value {
        let (current, zero) = (self.function.add_param(shape.header, ty), self.function.zero(ty));
        let next = next(&mut self.function.at(shape.latch), current);
        self.function.edge_mut(shape.preheader, shape.header).args.push(zero);
        self.function.edge_mut(shape.latch, shape.header).args.push(next);
        next
    }
}
