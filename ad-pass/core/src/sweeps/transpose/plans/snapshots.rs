//! Saves an array once for a whole loop nest, instead of each element each time that it is loaded.
//!
//! In a product of a matrix and a vector that is overwritten later, that is one copy of the vector, not one for each
//! row.

use crate::ir::cfg::Loop;
use crate::ir::extent::{Extent, extent};
use crate::ir::*;
use crate::options::Planning;
use crate::sweeps::transpose::Transposer;

/// A derivative around this one can follow a block, but not bytes on a tape.
fn copy_to_arena(b: &mut Builder<'_>, [first, size]: [Value; 2], element: Type) -> Value {
    let (size, align) = (b.with_constant(IntOp::And, size, (-element.bytes()).into()), b.size(16));
    let block = b.support(Routine::Allocate, &[size, align], Type::Ptr);
    let access = Access { space: Space::Any, ..Access::primal(element.bytes() as u32) };
    b.effect(Op::Copy { access, disjoint: true }, &[block, first, size]);
    block
}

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
        let (ty, mut b) = (self.function.ty(value), self.function.at(shape.exit));
        let size = b.value(Op::Pop(longest), &[], Type::I64);
        let block = self.whole.settings.mode.is_inner.then(|| copy_to_arena(&mut b, [first, size], ty));
        if block.is_none() {
            b.effect(Op::PushBytes(channel), &[first, size]);
        }
        self.function.blocks[shape.exit].insts.extend(rest);
        self.snapshots.push(shape.exit);

        let copy = block.map(|block| self.fetch(block)).unwrap_or_else(|| {
            let (size, level) = (self.fetch(size), self.cfg.depth(shape.exit));
            self.function.at(self.levels[level].state.block).value(Op::PopBytes(channel), &[size], Type::Ptr)
        });
        let inner = &self.levels[self.cfg.depth(walk.guard) + 1];
        let mut b = self.function.at(inner.state.block);
        let wrap = Wrap { no_signed: true, no_unsigned: true, exact: false };
        let address =
            b.value(Op::Offset { scale: ty.bytes(), wrap }, &[copy, inner.iteration.expect("it is a loop")], Type::Ptr);
        let align = if block.is_some() { ty.bytes() as u32 } else { 1 };
        Some(b.value(Op::Load(Access { space: Space::Tape, ..Access::primal(align) }), &[address], ty))
    }

    /// The walk that loads `value`, and the outermost loop in which that starts at one place and finds the same bytes.
    fn repeated_walk(&mut self, value: Value) -> Option<(Extent, Loop)> {
        let (settings, Def::Result(load)) = (self.whole.settings, self.function.values[value].def) else { return None };
        let (data, instance) = (&self.function.insts[load], self.instance?);
        let size = self.function.ty(value).bytes();
        let can_copy =
            |access: Access| !settings.mode.is_inner || (i64::from(access.align) >= size && size.count_ones() == 1);
        let is_primal = matches!(data.op, Op::Load(access) if access.space == Space::Primal && can_copy(access))
            && data.origin.is_some();
        if !is_primal || settings.on_device || settings.planning == Planning::Plain || self.cfg.depth(data.block) < 2 {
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
