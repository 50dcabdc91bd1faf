//! Saves an array once for a whole loop nest, instead of each element each time that it is loaded.
//!
//! In a product of a matrix and a vector that is overwritten later, that is one copy of the vector, not one for each
//! row.

use crate::ir::cfg::Loop;
use crate::ir::extent::{Extent, extent};
use crate::ir::*;
use crate::options::Planning;
use crate::sweeps::transpose::Transposer;

impl Transposer<'_, '_, '_> {
    /// Loads `value` from a copy of its array, if an outer loop reads that array again and again.
    pub(in crate::sweeps::transpose) fn fetch_from_snapshot(&mut self, value: Value) -> Option<Value> {
        let (walk, outer) = self.repeated_walk(value)?;
        let shape = self.cfg.shape(self.function, outer);
        let channel = self.whole.generated.channel(self.whole.settings.tape);
        // Iterations may read more or less of the array, so the longest walk is looked for.
        let longest = self.whole.generated.channel(Channel::IN_FRAME);
        let (set, zero) = (Op::Push { channel: longest, reserved: false }, self.function.zero(Type::I64));
        let mut b = self.function.at(shape.preheader);
        let first = walk.emit_first(&mut b);
        b.effect(set, &[zero]);
        b.block = walk.guard;
        let (before, size) = (b.value(Op::Pop(longest), &[], Type::I64), walk.emit_size(&mut b));
        let size = b.arithmetic(IntOp::UMax, before, size);
        b.effect(set, &[size]);

        // It goes on the tape before those that were found earlier, and so is taken off after them.
        let rest = std::mem::take(&mut self.function.blocks[shape.exit].insts);
        let mut b = self.function.at(shape.exit);
        let size = b.value(Op::Pop(longest), &[], Type::I64);
        b.effect(Op::PushBytes(channel), &[first, size]);
        self.function.blocks[shape.exit].insts.extend(rest);
        self.snapshots.push(shape.exit);

        let (size, level) = (self.fetch(size), self.cfg.depth(shape.exit));
        let copy = self.function.at(self.levels[level].state.block).value(Op::PopBytes(channel), &[size], Type::Ptr);
        let (inner, ty) = (&self.levels[self.cfg.depth(walk.guard) + 1], self.function.ty(value));
        let mut b = self.function.at(inner.state.block);
        let wrap = Wrap { no_signed: true, no_unsigned: true, exact: false };
        let address =
            b.value(Op::Offset { scale: ty.bytes(), wrap }, &[copy, inner.iteration.expect("it is a loop")], Type::Ptr);
        Some(b.value(Op::Load(Access { space: Space::Tape, ..Access::primal(1) }), &[address], ty))
    }

    /// The walk that loads `value`, and the outermost loop in which that starts at one place and finds the same bytes.
    fn repeated_walk(&mut self, value: Value) -> Option<(Extent, Loop)> {
        let (settings, Def::Result(load)) = (self.whole.settings, self.function.values[value].def) else { return None };
        let (data, instance) = (&self.function.insts[load], self.instance?);
        let is_primal = matches!(data.op, Op::Load(access) if access.space == Space::Primal) && data.origin.is_some();
        if !is_primal
            || settings.mode.is_batch_or_inner()
            || settings.on_device
            || settings.planning == Planning::Plain
            || self.cfg.depth(data.block) < 2
        {
            return None;
        }
        let walk =
            extent(self.function, self.cfg, load, self.function.entry).filter(|walk| walk.guard != data.block)?;
        let (regions, mut found) = (&self.whole.regions, None);
        let site = regions.analysis.flow.instances.site(instance, load);
        for outer in self.cfg.loops_around(walk.guard) {
            // A loop that is reversed early has no single place where its tape is taken off.
            let is_plain =
                self.levels[self.cfg.loops[outer].depth].iteration.is_some() && self.in_strips != Some(outer);
            if !is_plain || self.has_calls(outer) || !walk.is_walk_in(self.function, self.cfg, outer) {
                break;
            }
            let changes =
                self.changes.entry(outer).or_insert_with(|| regions.changes_in(instance, self.cfg.loops[outer].header));
            if !regions.analysis.stability.survives(&regions.analysis.flow, site, changes) {
                break;
            }
            found = Some(outer);
        }
        Some((walk, found?))
    }
}
