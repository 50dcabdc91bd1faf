//! The life of shadow blocks. In reverse mode they all outlive their primal memory; in forward mode they go with it.

use super::{Linearizer, Shared};
use crate::analysis::Form;
use crate::analysis::fact::Object;
use crate::analysis::instances::{Instances, Node, Site};
use crate::analysis::memory::{ANY_SIZE, Kind};
use crate::ir::layout::Hint;
use crate::ir::mode::Direction;
use crate::ir::*;
use crate::linearize::linear::ShadowBlock;

const LARGEST_ON_STACK: i64 = 1 << 14;

impl Shared<'_, '_> {
    pub(super) fn releases_shadow(&self, site: Site<'_>) -> bool {
        site.data.op.frees()
            && self.analysis.form(site.arg(0)) == Form::Shadow
            && (self.mode.is_forward() || self.may_be_caller_owned(site.arg(0)))
    }

    /// Whether the pointer's shadow may be a block that the caller has, or will have.
    pub(super) fn may_be_caller_owned(&self, pointer: Node) -> bool {
        self.analysis.flow.facts[pointer]
            .objects()
            .any(|object| self.analysis.flow.memory.objects[object].is_caller_owned)
    }

    /// A container that gets a new block in its shadow must get its new size there too.
    pub(super) fn mirrors_integer(&self, site: Site<'_>) -> bool {
        let (analysis, memory) = (self.analysis, &self.analysis.flow.memory);
        let gets_block = |object: Object| {
            let mut pointees = memory.objects[object].cells.iter().flat_map(|cell| cell.holds.objects());
            memory.objects[object].is_caller_owned && pointees.any(|it| memory.kind(it) == Kind::Heap)
        };
        let is_plain = |size| {
            let touch = analysis.touch(site, site.arg(0), size);
            !touch.floats && !touch.pointers
        };
        let Op::Store(_) = site.data.op else { return false };
        let ty = site.function.ty(site.data.args[1]);
        matches!(ty, Type::Int(_)) && analysis.flow.facts[site.arg(0)].objects().any(gets_block) && is_plain(ty.bytes())
    }
}

impl Linearizer<'_, '_, '_> {
    pub(super) fn allocate(&mut self, site: Site<'_>) {
        let (result, mode) = (site.data.results[0], self.shared.mode);
        if self.form(result) != Form::Shadow {
            return;
        }
        let object = self.analysis.flow.instances.all[site.instance].objects[&site.inst];
        let is_borrowed = self.analysis.flow.memory.objects[object].is_borrowed;
        let outlives_call = (is_borrowed
            || self.analysis.classes.holds_adjoints(self.analysis.activity.object_node(object)))
            && match mode.direction {
                Direction::Reverse => site.instance != Instances::ROOT,
                Direction::Split => true,
                Direction::Forward | Direction::Pattern => false,
            };
        let has_header = self.analysis.flow.instances.hint(site) == Some(Hint::HasHeader);
        let is_caller_owned = self.analysis.flow.memory.objects[object].is_caller_owned
            && !matches!(site.data.op, Op::Foreign(Effect::Allocate { on_stack: true, .. }));
        if let Op::Stack { size, align } = site.data.op
            && !outlives_call
            && size * i64::from(mode.width) <= LARGEST_ON_STACK
        {
            let mut b = self.b();
            let (shadow, size) = (b.new_shadow(Op::Stack { size, align }, &[]), b.size(size));
            b.clear_shadow(shadow, size);
            self.out.shadow_blocks.push(ShadowBlock { object, start: shadow, size });
            return self.set_shadow(result, shadow);
        }
        let ([size, align], mut b) = (self.b().size_and_alignment(site.data.op, &site.data.args), self.b());
        // The program may survive an allocation that fails.
        let (succeeded, is_local) = (b.is_nonzero(result), matches!(site.data.op, Op::Stack { .. }));
        let size = if is_local { size } else { b.value_or_zero(succeeded, size) };
        let routine = match mode.is_forward() {
            _ if is_caller_owned && has_header => Routine::AllocateCallerOwnedWithHeader,
            _ if is_caller_owned => Routine::AllocateCallerOwned,
            // The shadow of an inner derivative's block is given back with that.
            true if site.data.op != Op::Support(Routine::Allocate) => Routine::AllocateTransient,
            _ => Routine::Allocate,
        };
        let shadow = b.new_shadow(Op::Support(routine), &[size, align]);
        self.out.shadow_blocks.push(ShadowBlock { object, start: shadow, size });
        self.frame.extend((is_local && mode.is_forward()).then_some(shadow));
        self.set_shadow(result, shadow);
    }

    pub(super) fn release_frame(&mut self) {
        if self.cfg.last() == Some(self.block) {
            for shadow in std::mem::take(&mut self.frame) {
                self.b().effect(Op::Support(Routine::Release), &[shadow]);
            }
        }
    }

    /// The start and size of what a block of `old_size` leaves behind. One that is reallocated may stay where it is.
    fn vacated(&mut self, site: Site<'_>, old_size: Value) -> [Value; 2] {
        let (args, old) = (&site.data.args, site.data.args[0]);
        let Op::Foreign(Effect::Reallocate { size, .. }) = site.data.op else { return [old, old_size] };
        let (new, size) = (site.data.results[0], args[usize::from(size)]);
        let (has_block, mut b) = (self.form(new) == Form::Shadow, self.b());
        let [from, to] = [old, new].map(|pointer| b.as_int(pointer));
        // The bytes that were copied begin at `to`, and may reach into the old block.
        let copied = b.arithmetic(IntOp::UMin, old_size, size);
        let end = b.arithmetic(IntOp::Add, to, copied);
        let reach = b.arithmetic(IntOp::Sub, end, from);
        let overlaps = b.compare(Comparison::ULe, reach, old_size);
        let kept = if has_block { b.size(0) } else { b.value_or_zero(overlaps, reach) };
        let (rest, succeeded) = (b.arithmetic(IntOp::Sub, old_size, kept), b.is_nonzero(new));
        [b.offset(old, kept, 1), b.value_or_zero(succeeded, rest)]
    }

    pub(super) fn forget_freed(&mut self, site: Site<'_>) {
        let args = &site.data.args[..];
        // The next user of the address must not find old shadow bytes under it.
        if let Op::Foreign(Effect::Free { size: Some(size) } | Effect::Reallocate { old_size: Some(size), .. }) =
            site.data.op
            && self.analysis.touch(site, site.arg(0), ANY_SIZE).keyed
        {
            let [start, size] = self.vacated(site, args[usize::from(size)]);
            let key = self.key(start);
            self.clear_keyed(key, size);
        }
        if self.shared.releases_shadow(site) {
            let routine = if self.shared.may_be_caller_owned(site.arg(0)) {
                Routine::ReleaseCallerOwned
            } else {
                Routine::Release
            };
            let (mut shadow, mut b) = (self.shadow_or_null(args[0]), self.b());
            if let Some(&moved_to) = site.data.results.first() {
                let succeeded = b.is_nonzero(moved_to);
                shadow = b.value_or_zero(succeeded, shadow);
            }
            b.effect(Op::Support(routine), &[shadow]);
        }
    }
}
