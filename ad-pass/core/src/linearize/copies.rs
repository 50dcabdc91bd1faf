//! Writes of whole ranges: copies, fills and reallocations.

use super::Linearizer;
use super::carriers::Shadow;
use super::movers::{adjoint_mover, pointer_mover};
use crate::analysis::accesses::{Content, Write};
use crate::analysis::activity::Touch;
use crate::analysis::copies::{floats_written, may_overlap};
use crate::analysis::instances::Site;
use crate::analysis::memory::{ANY_SIZE, Kind};
use crate::analysis::offsets::Offsets;
use crate::ir::*;
use crate::linearize::linear::{Linear, Sharing};
use crate::report::refusals;
use zymase_abi::support::LARGEST_STAND_IN;

/// A copy of more floats than this is reversed by a loop.
const MOST_UNROLLED: i64 = 12;

/// The operands of a write.
#[derive(Clone, Copy)]
struct Range {
    to: Value,
    from: Value,
    size: Value,
}

impl Linearizer<'_, '_, '_> {
    pub(super) fn write_range(&mut self, site: Site<'_>, write: Write, target: Touch, handles: bool) {
        let range = self.operands(site, write);
        let source = match write.content {
            Content::Copied(from) => self.analysis.touch(site, from, write.size),
            _ => Touch::default(),
        };
        if matches!(site.data.op, Op::Copy { access, .. } if access.merges) {
            return self.merge_shadows(range, source);
        }
        // Forward mode moves tangents as it moves handles and pointers: as bytes.
        let mirrors = handles || (target.floats && self.shared.mode.is_forward());
        if handles && write.content == Content::Poison {
            self.poison_range(site, range, target);
        } else if !mirrors && target.floats && (source.pointers || target.pointers) && self.meets_adjoints(write) {
            self.mirror_pointers(site, write, range, source.pointers);
        } else if source.pointers || (mirrors && source.floats) {
            self.mirror_copy(site, range, target.keyed || source.keyed);
        } else if target.keyed {
            let place = self.shadow_or_key(range.to);
            self.clear_keyed(place, range.size);
        } else if mirrors || target.pointers {
            let [shadow, size] = self.shadow_range(range.to, range.size, Routine::Scratch);
            self.b().clear_shadow(shadow, size);
        }
        if !target.floats || handles {
            return;
        }
        // To the derivative around this one, all that an inactive function does to a shadow is constant.
        if source.floats && self.shared.mode.is_inner && self.analysis.flow.instances.all[site.instance].is_inactive {
            self.refuse(site, refusals::inactive_moves());
        }
        let floats = floats_written(&self.analysis.flow, &self.analysis.activity, site, write);
        self.check_whole_floats(site, range.size, &floats);
        match write.content {
            _ if mirrors => {}
            Content::Copied(from) if source.floats => {
                self.copy_tangents(range, &floats, may_overlap(&self.analysis.flow, site, write.to, from))
            }
            _ => {
                let [shadow, size] = self.shadow_range(range.to, range.size, Routine::Scratch);
                self.emit_kill(shadow, size);
            }
        }
    }

    pub(super) fn clear_untyped(&mut self, site: Site<'_>, write: Write) {
        let range = self.operands(site, write);
        let [shadow, size] = self.shadow_range(range.to, range.size, Routine::Scratch);
        self.emit_kill(shadow, size);
    }

    /// Whether one end may have adjoints in its shadow already during the forward sweep: a caller's, or in a replay
    /// those of later code.
    fn meets_adjoints(&self, write: Write) -> bool {
        let flow = &self.analysis.flow;
        let from = if let Content::Copied(from) = write.content { Some(from) } else { None };
        let mut objects = from.into_iter().chain([write.to]).flat_map(|end| flow.facts[end].objects());
        self.shared.checkpoints.replayed.contains(&self.instance)
            || objects.any(|it| flow.memory.kind(it) == Kind::Caller)
    }

    /// Copies or clears the shadows of the pointers in a range, and leaves those of the floats between them.
    fn mirror_pointers(&mut self, site: Site<'_>, write: Write, range: Range, copies: bool) {
        let (flow, activity) = (&self.analysis.flow, &self.analysis.activity);
        let mut places: Vec<Offsets> = Vec::new();
        for overlap in flow.memory.overlaps(&flow.facts[write.to], write.size, site.tick) {
            // A cell may be as wide as several pointers.
            let size = if activity.has_shadow(&overlap.cell.holds) { overlap.cell.size } else { 0 };
            for word in (0..size).step_by(Type::Ptr.bytes() as usize) {
                let at = overlap.from.plus(Offsets::exactly(word)).within(0, ANY_SIZE);
                places.extend(at.filter(|at| !places.contains(at)));
            }
        }
        let [to, size] = self.shadow_range(range.to, range.size, Routine::Scratch);
        let from = if copies { self.shadow_or_null(range.from) } else { self.out.function.zero(Type::Ptr) };
        let (movers, generated) = (&mut self.shared.movers, &mut *self.shared.generated);
        let mover = *movers
            .entry((Type::Ptr, false, Sharing::Nobody))
            .or_insert_with(|| generated.functions.push(pointer_mover()));
        for at in places {
            let [first, count, stride] = self.strided(size, at, Type::Ptr);
            self.b().effect(Op::CallGenerated(mover), &[to, from, first, count, stride]);
        }
    }

    /// The offset of the first of the values at `at` that lie in the range, their number, and their distance.
    fn strided(&mut self, size: Value, at: Offsets, ty: Type) -> [Value; 3] {
        let (first, stride) = (at.min().unwrap_or(0), at.stride().max(ty.stride()));
        let mut b = self.b();
        let end = at.max().map_or(size, |last| b.with_constant(IntOp::UMin, size, (last + ty.bytes()).into()));
        let spanned = b.with_constant(IntOp::Add, end, (stride - first - ty.bytes()).into());
        let spanned = b.with_constant(IntOp::SMax, spanned, 0);
        [b.size(first), b.with_constant(IntOp::UDiv, spanned, stride.into()), b.size(stride)]
    }

    fn operands(&mut self, site: Site<'_>, write: Write) -> Range {
        let args = &site.data.args[..];
        if let Op::Foreign(Effect::Reallocate { old_size, size, .. }) = site.data.op {
            let (to, shadow) = (site.data.results[0], self.shadow_or_null(args[0]));
            let size_of =
                if self.shared.may_be_caller_owned(site.arg(0)) { Routine::SizeOfCallerOwned } else { Routine::SizeOf };
            let mut b = self.b();
            let old_size =
                old_size.map_or_else(|| b.support(size_of, &[shadow], Type::I64), |index| args[usize::from(index)]);
            let (kept, succeeded) = (b.arithmetic(IntOp::UMin, old_size, args[usize::from(size)]), b.is_nonzero(to));
            return Range { to, from: args[0], size: b.value_or_zero(succeeded, kept) };
        }
        let size = if write.size == ANY_SIZE { self.b().resize(args[2], Type::I64) } else { self.b().size(write.size) };
        Range { to: args[0], from: args[args.len().min(2) - 1], size }
    }

    fn is_small(&self, size: Value) -> bool {
        self.out.function.as_signed(size).is_some_and(|size| size <= LARGEST_STAND_IN as i64)
    }

    /// The shadow and size to access. Where the pointer has no shadow, a stand-in or nothing is accessed.
    fn shadow_range(&mut self, pointer: Value, size: Value, stand_in: Routine) -> [Value; 2] {
        match self.shadows[pointer] {
            Some(Shadow { value, flag: None }) => [value, size],
            _ if self.is_small(size) => [self.shadow_address(pointer, stand_in), size],
            _ => {
                let [shadow, flag] = self.shadow_and_flag(pointer);
                [shadow, self.b().value_or_zero(flag, size)]
            }
        }
    }

    fn mirror_copy(&mut self, site: Site<'_>, range: Range, keyed: bool) {
        if keyed {
            let [to, from] = [range.to, range.from].map(|pointer| self.shadow_or_key(pointer));
            return self.copy_keyed(to, from, range.size);
        }
        let [to, whole] = self.shadow_range(range.to, range.size, Routine::Scratch);
        let [from, copied] = self.shadow_range(range.from, whole, Routine::Zeros);
        let disjoint = !matches!(site.data.op, Op::Copy { disjoint: false, .. });
        self.b().effect(Op::Copy { access: Access::shadow(1), disjoint }, &[to, from, copied]);
        if copied != whole {
            let rest = self.b().arithmetic(IntOp::Sub, whole, copied);
            self.b().clear_shadow(to, rest);
        }
    }

    /// The source is shadowed by address, so any floats in it have handles.
    fn merge_shadows(&mut self, range: Range, source: Touch) {
        if source.floats || source.pointers {
            let [to, from] = [range.to, range.from].map(|pointer| self.shadow_or_key(pointer));
            let access = Access { keyed: true, merges: true, ..Access::shadow(1) };
            self.b().effect(Op::Copy { access, disjoint: true }, &[to, from, range.size]);
        }
    }

    fn poison_range(&mut self, site: Site<'_>, range: Range, target: Touch) {
        let byte = self.poison_if_spoiled(site, Type::I8);
        if target.keyed {
            let (text, is_spoiled) =
                (self.message(site.inst, refusals::broken_bits()), self.b().resize(byte, Type::I64));
            self.b().effect(Op::Support(Routine::FailIf), &[is_spoiled, text]);
        }
        let [shadow, size] = self.shadow_range(range.to, range.size, Routine::Scratch);
        self.b().effect(Op::Fill(Access::shadow(1)), &[shadow, byte, size]);
    }

    fn check_whole_floats(&mut self, site: Site<'_>, size: Value, floats: &[(Offsets, Type)]) {
        let width = floats.iter().map(|(_, float)| float.stride()).max().unwrap_or(1);
        let is_sized_by_operand =
            matches!(site.data.op, Op::Copy { .. } | Op::Fill(_)) && self.out.function.as_bits(size).is_none();
        if is_sized_by_operand && self.analysis.flow.number(site, site.data.args[2]).divisor() % width != 0 {
            let (text, extra) = (
                self.message(site.inst, refusals::broken_bits()),
                self.b().with_constant(IntOp::And, size, (width - 1).into()),
            );
            self.b().effect(Op::Support(Routine::FailIf), &[extra, text]);
        }
    }

    fn copy_tangents(&mut self, range: Range, floats: &[(Offsets, Type)], may_overlap: bool) {
        let [to, _] = self.shadow_and_flag(range.to);
        let [from, copied] = self.shadow_range(range.from, range.size, Routine::Scratch);
        if copied != range.size {
            let rest = self.b().arithmetic(IntOp::Sub, range.size, copied);
            self.emit_kill(to, rest);
        }
        let sharing = self.note_sharing(from, range.from);
        let mut singles: Vec<(i64, Type)> = Vec::new();
        for &(at, float) in floats {
            match at.members(MOST_UNROLLED).filter(|_| self.out.function.as_bits(copied).is_some()) {
                Some(members) => singles.extend(members.map(|offset| (offset, float))),
                None => self.copy_strided([to, from, copied], range.from, (at, float), may_overlap, sharing),
            }
        }
        singles.sort_by_key(|single| single.0);
        singles.dedup();
        let mut stores = Vec::new();
        for (offset, float) in singles {
            let (out, address) = (self.new_tangent(float), self.b().offset_by(from, offset));
            self.out.sharing[address] = sharing;
            self.note_read(address, range.from, float, ANY_SIZE);
            self.emit(Linear::Load { out, address, align: 1 });
            stores.push(Linear::Store { address: self.b().offset_by(to, offset), input: out, align: 1 });
        }
        stores.into_iter().for_each(|store| self.emit(store));
    }

    fn copy_strided(
        &mut self,
        [to, from, size]: [Value; 3],
        source: Value,
        (at, float): (Offsets, Type),
        may_overlap: bool,
        mut sharing: Sharing,
    ) {
        let [first, count, stride] = self.strided(size, at, float);
        let args = [self.b().offset(to, first, 1), self.b().offset(from, first, 1), count, stride];
        self.note_read(args[1], source, float, ANY_SIZE);
        // A loop of our own can be widened, and differentiated again.
        if let (Sharing::Iterations { may_own }, false) = (sharing, self.shared.mode.is_batch_or_inner()) {
            let args = args.into_iter().chain([float.bytes(), may_own].map(|number| self.b().size(number))).collect();
            return self.emit(Linear::Range { op: Op::Support(Routine::MoveToShared), args });
        }
        // Only transposition knows which sums are long, and it cannot change such a loop.
        if float == Type::F32 && self.shared.loops.is_reversed_on_device() && self.shared.mode.is_batch_or_inner() {
            sharing = Sharing::Iterations { may_own: sharing.as_long_sum() };
        }
        let (movers, generated) = (&mut self.shared.movers, &mut *self.shared.generated);
        let mover = *movers
            .entry((float, may_overlap, sharing))
            .or_insert_with(|| generated.functions.push(adjoint_mover(float, may_overlap, sharing)));
        self.emit(Linear::Range { op: Op::CallGenerated(mover), args: args.into() });
    }
}
