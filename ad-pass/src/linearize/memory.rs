//! Allocations, loads and stores, and the markers that bring memory into the derivative.

use super::Linearizer;
use super::carriers::{Shadow, shadow_type};
use crate::analysis::Form;
use crate::analysis::accesses::{Content, Write};
use crate::analysis::instances::{Instances, Site};
use crate::analysis::memory::{ANY_SIZE, Kind};
use crate::ir::*;
use crate::linear::Linear;
use smallvec::smallvec;

/// The size of the context's blocks for pointers without a shadow.
pub const LARGEST_STAND_IN: i64 = 512;

fn alignment(site: Site<'_>) -> u32 {
    match site.data.op {
        Op::Load(access) | Op::Store(access) => access.align.min(16),
        _ => 1,
    }
}

impl Linearizer<'_, '_, '_> {
    pub(super) fn allocate(&mut self, site: Site<'_>) {
        let (args, result) = (&site.data.args[..], site.data.results[0]);
        if self.form(result) != Form::Shadow {
            return;
        }
        let object = self.analysis.flow.instances.all[site.instance].objects[&site.inst];
        let outlives_call = self.analysis.classes.holds_adjoints(self.analysis.activity.object_node(object))
            && site.instance != Instances::ROOT;
        let mut b = self.b();
        let operand = |b: &mut Builder<'_>, index: Option<u8>| match index {
            Some(index) => b.resize(args[usize::from(index)], Type::I64),
            None => b.size(1),
        };
        let [size, align] = match site.data.op {
            Op::Stack { size, align } if !outlives_call && size <= 1 << 14 => {
                let (shadow, size) = (b.value(Op::Stack { size, align }, &[], Type::Ptr), b.size(size));
                b.clear_shadow(shadow, size);
                return self.set_shadow(result, shadow);
            }
            Op::Stack { size, align } => [b.size(size), b.size(align.into())],
            Op::Foreign(Effect::Allocate { size, count, unit, align, .. }) => {
                let [size, count, align] = [Some(size), count, align].map(|index| operand(&mut b, index));
                let units = b.arithmetic(IntOp::Mul, size, count);
                [b.with_constant(IntOp::Mul, units, unit.into()), align]
            }
            Op::Foreign(Effect::Reallocate { size, align, .. }) => {
                [Some(size), align].map(|index| operand(&mut b, index))
            }
            _ => [args[0], args[1]],
        };
        // The program may survive an allocation that fails.
        let succeeded = b.is_nonzero(result);
        let size = if matches!(site.data.op, Op::Stack { .. }) { size } else { b.value_or_zero(succeeded, size) };
        let shadow = b.support(Routine::Allocate, &[size, align], Type::Ptr);
        self.set_shadow(result, shadow);
    }

    /// The next user of a freed address must not find old shadow bytes under it.
    pub(super) fn forget_freed(&mut self, site: Site<'_>) {
        if let Op::Foreign(Effect::Free { size: Some(size) } | Effect::Reallocate { old_size: Some(size), .. }) =
            site.data.op
            && self.analysis.touch(site, site.arg(0), ANY_SIZE).keyed
        {
            let null = self.out.function.zero(Type::Ptr);
            self.b().effect(
                Op::Support(Routine::MirrorClear),
                &[site.data.args[0], null, site.data.args[usize::from(size)]],
            );
        }
    }

    /// The shadow of a small access, or the `stand_in` block where the pointer has none.
    pub(super) fn shadow_address(&mut self, pointer: Value, stand_in: Routine) -> Value {
        match self.shadows[pointer] {
            Some(Shadow { value, flag: None }) => value,
            _ => {
                let [shadow, flag] = self.shadow_and_flag(pointer);
                let stand_in = self.b().support(stand_in, &[], Type::Ptr);
                self.b().select(flag, shadow, stand_in)
            }
        }
    }

    pub(super) fn load(&mut self, site: Site<'_>) {
        let (pointer, result) = (site.data.args[0], site.data.results[0]);
        let stable = matches!(site.data.op, Op::Load(access) if !access.ordered) && self.analysis.is_stable(site);
        if let Op::Load(access) = &mut self.out.function.insts[site.inst].op {
            access.stable = stable;
        }
        self.keep(site.inst);
        match self.form(result) {
            Form::Constant => {}
            Form::Tangents(float, _) if !self.analysis.uses_handles(site.arg(0)) => {
                let start = self.shadow_address(pointer, Routine::Scratch);
                let flow = &self.analysis.flow;
                let mut shadowed =
                    flow.facts[site.arg(0)].objects().filter(|&object| self.analysis.activity.is_shadowed(object));
                let is_argument = shadowed.all(|object| matches!(flow.memory.kind(object), Kind::Bound(_)));
                for (lane, out) in (0..).zip(self.define_tangents(result)) {
                    let address = self.b().offset_by(start, lane * float.bytes());
                    self.emit(Linear::Load {
                        out,
                        address,
                        align: alignment(site).min(float.bytes() as u32),
                        is_argument,
                    });
                }
            }
            form => {
                let shadow = self.load_shadow_bytes(site, shadow_type(self.ty(result)), stable);
                if form == Form::Shadow {
                    self.set_shadow(result, shadow);
                } else {
                    self.tangents[result] = smallvec![self.read_handle(result, shadow, Some(site.inst))];
                }
            }
        }
        if let Some(write) = self.analysis.flow.write_at(site).filter(|_| self.is_active(result)) {
            self.poison_exchanged(site, write);
        }
    }

    /// What an atomic operation leaves in place of a float is no float that we know.
    fn poison_exchanged(&mut self, site: Site<'_>, write: Write) {
        let old = self.shadow_for(site.data.results[0], false);
        let mut b = self.b();
        let was_active = b.is_nonzero(old);
        let poison = b.cast(Cast::SignExtend, was_active, b.ty(old).as_int());
        self.store_shadow_bytes(site, poison, self.analysis.touch(site, write.to, write.size).keyed);
    }

    fn load_shadow_bytes(&mut self, site: Site<'_>, ty: Type, stable: bool) -> Value {
        let pointer = site.data.args[0];
        if self.analysis.touch(site, site.arg(0), ty.bytes()).keyed {
            let (shadow, [buffer, null, size]) = (self.shadow_for(pointer, false), self.buffer_for(ty));
            self.b().effect(Op::Support(Routine::MirrorCopy), &[null, buffer, pointer, shadow, size]);
            return self.b().load_shadow(buffer, ty, 1);
        }
        let address = self.shadow_address(pointer, Routine::Zeros);
        self.b().value(Op::Load(Access { stable, ..Access::shadow(alignment(site)) }), &[address], ty)
    }

    fn store_shadow_bytes(&mut self, site: Site<'_>, bytes: Value, keyed: bool) {
        let pointer = site.data.args[0];
        if keyed {
            let (shadow, [buffer, null, size]) = (self.shadow_for(pointer, false), self.buffer_for(self.ty(bytes)));
            self.b().store_shadow(buffer, bytes, 1);
            self.b().effect(Op::Support(Routine::MirrorCopy), &[pointer, shadow, null, buffer, size]);
        } else {
            let address = self.shadow_address(pointer, Routine::Scratch);
            self.b().store_shadow(address, bytes, alignment(site));
        }
    }

    /// A stack slot, its lack of a primal address, and its size.
    fn buffer_for(&mut self, ty: Type) -> [Value; 3] {
        let mut b = self.b();
        [
            b.value(Op::Stack { size: ty.bytes(), align: 8 }, &[], Type::Ptr),
            b.function.zero(Type::Ptr),
            b.size(ty.bytes()),
        ]
    }

    pub(super) fn write(&mut self, site: Site<'_>, write: Write) {
        let touch = self.analysis.touch(site, write.to, write.size);
        if !touch.floats && !touch.pointers {
            return;
        }
        let handles = touch.floats && self.analysis.uses_handles(write.to);
        let Content::Value(_) = write.content else { return self.write_range(site, write, touch, handles) };
        let (pointer, value) = (site.data.args[0], site.data.args[1]);
        if handles || touch.pointers {
            let bytes = self.shadow_for(value, handles);
            self.store_shadow_bytes(site, bytes, touch.keyed);
        }
        if touch.floats && !handles {
            let start = self.shadow_address(pointer, Routine::Scratch);
            let tangents = self.tangents[value].clone();
            if tangents.is_empty() {
                let size = self.b().size(write.size);
                self.emit_kill(start, size);
            }
            for (lane, input) in (0..).zip(tangents) {
                let width = self.out.tangents[input].ty.bytes();
                let address = self.b().offset_by(start, lane * width);
                self.emit(Linear::Store { address, input, align: alignment(site).min(width as u32) });
            }
        }
    }

    /// Overwriting floats with constants zeroes their tangents, and so their adjoints.
    pub(super) fn emit_kill(&mut self, shadow: Value, size: Value) {
        let zero = self.out.function.zero(Type::I8);
        self.emit_given(Op::Fill(Access::shadow(1)), &[shadow, zero, size], &[], &[]);
    }

    pub(super) fn marker(&mut self, site: Site<'_>, marker: Marker) {
        let args = &site.data.args[..];
        if marker == Marker::Seed {
            let seeds = self.tangents_of(args[0], Some(site.inst));
            return seeds.into_iter().for_each(|input| self.emit(Linear::Seed { input, weight: args[1] }));
        }
        let Some(&result) = site.data.results.first().filter(|&&result| self.form(result) != Form::Constant) else {
            return;
        };
        let shadow = match marker {
            Marker::Input => {
                let out = self.define_tangents(result)[0];
                return self.emit(Linear::Load { out, address: args[1], align: 1, is_argument: true });
            }
            Marker::Bind(float) if self.analysis.uses_handles(site.result()) => {
                let width = self.b().size(float.bytes());
                let handles = self.b().support(Routine::BindHandles, &[args[0], args[2], width], Type::Ptr);
                self.emit_given(Op::Support(Routine::GatherHandles), &[handles, args[1], args[2], width], &[], &[]);
                handles
            }
            Marker::Graft => self.shadow_for(args[1], false),
            _ => args[1],
        };
        self.set_shadow(result, shadow);
    }
}
