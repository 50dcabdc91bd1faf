//! A group's tape and blocks, and the wide copies of the buffers from before the loop.

use super::Widener;
use crate::finish::lanes::MOST_BYTES;
use crate::finish::lanes::buffers::Buffer;
use crate::finish::lanes::shapes::Shape;
use crate::ir::*;

/// Variables that count the bytes that a group has taken.
#[derive(Clone, Copy)]
pub struct Meters {
    pub on_tape: Channel,
    pub in_arena: Channel,
}

impl Widener<'_> {
    fn read(&mut self, meter: Channel) -> Value {
        self.b().value(Op::Pop(meter), &[], Type::I64)
    }

    fn count(&mut self, meter: Channel, op: IntOp, bytes: Value) {
        let before = self.read(meter);
        let after = self.b().arithmetic(op, before, bytes);
        self.b().effect(Op::Push { channel: meter, reserved: false }, &[after]);
    }

    pub(super) fn reset_meters(&mut self) {
        let zero = self.b().size(0);
        for channel in [self.meters.on_tape, self.meters.in_arena] {
            self.b().effect(Op::Push { channel, reserved: false }, &[zero]);
        }
    }

    fn leave_unless_room_for(&mut self, bytes: Value) {
        let ([on_tape, in_arena], mut b) =
            ([self.meters.on_tape, self.meters.in_arena].map(|it| self.read(it)), self.b());
        let taken = b.arithmetic(IntOp::Add, on_tape, in_arena);
        let (wanted, most) = (b.arithmetic(IntOp::Add, taken, bytes), b.size(MOST_BYTES));
        let is_too_much = b.compare(Comparison::UGt, wanted, most);
        self.leave_if(is_too_much);
    }

    /// An instruction on the tape or the arena.
    pub(super) fn keep_or_take(&mut self, inst: Inst) {
        let (body, data) = (self.body, &self.old.insts[inst]);
        let shape =
            |channel: Channel, at: usize| body.shapes.channels.get(&(channel, at)).copied().unwrap_or(Shape::Uniform);
        let mut args: Values = match data.op {
            Op::Push { channel, .. } => {
                (0..data.args.len()).flat_map(|at| self.convert(data.args[at], shape(channel, at))).collect()
            }
            _ => data.args.iter().map(|&arg| self.first(arg)).collect(),
        };
        let types = |(at, &result): (usize, &Value)| match data.op {
            Op::Pop(channel) => self.part_types(self.old.ty(result), shape(channel, at)),
            _ => vec![self.old.ty(result)],
        };
        let types = Vec::from_iter(data.results.iter().enumerate().map(types));
        let results = types.concat();
        let record =
            args.iter().map(|&arg| self.function.ty(arg)).chain(results.iter().copied()).map(Type::bytes).sum();
        let (record, Meters { on_tape, in_arena }) = (self.b().size(record), self.meters);
        let change = match data.op {
            Op::Push { channel, .. } | Op::Pop(channel) if channel.tape == Channel::IN_FRAME => None,
            Op::Push { .. } => Some((on_tape, IntOp::Add, record)),
            Op::Pop(_) => Some((on_tape, IntOp::Sub, record)),
            Op::PushBytes(_) => Some((on_tape, IntOp::Add, args[1])),
            Op::PopBytes(_) => Some((on_tape, IntOp::Sub, args[0])),
            Op::Support(Routine::Allocate) => Some((in_arena, IntOp::Add, args[0])),
            Op::Reserve { .. } => {
                args[0] = self.b().with_constant(IntOp::Mul, args[0], body.width.into());
                None
            }
            _ => None,
        };
        if body.may_grow(data) {
            self.leave_unless_room_for(change.map_or(args[0], |change| change.2));
        }
        let copy = self.b().inst(data.op, &args, &results);
        self.function.insts[copy].if_full = data.if_full;
        let mut parts = self.function.insts[copy].results.iter().copied();
        data.results
            .iter()
            .zip(types)
            .for_each(|(&old, types)| self.parts[old] = parts.by_ref().take(types.len()).collect());
        change.into_iter().for_each(|(meter, op, bytes)| self.count(meter, op, bytes));
    }

    /// Takes off what a group that was left half way has pushed.
    pub(super) fn give_back_tape(&mut self) {
        let on_tape = |(_, data): (Inst, &InstData)| match data.op {
            Op::Pop(channel) | Op::PopBytes(channel) if channel.tape != Channel::IN_FRAME => Some(channel),
            _ => None,
        };
        if let Some(channel) = self.body.insts().find_map(on_tape) {
            let bytes = self.read(self.meters.on_tape);
            self.b().value(Op::PopBytes(channel), &[bytes], Type::Ptr);
        }
    }

    /// `None` if the loop takes nothing from the arena, which a light context does not have.
    pub(super) fn mark(&mut self) -> Option<Value> {
        let allocates = self.old.reachable_insts().any(|data| data.op.allocates());
        allocates.then(|| self.b().support(Routine::Mark, &[], Type::Ptr))
    }

    pub(super) fn rewind(&mut self, mark: Option<Value>) {
        mark.into_iter().for_each(|mark| _ = self.b().effect(Op::Support(Routine::Rewind), &[mark]));
    }

    /// Calls `visit` with the address of each element, and of its vector.
    fn for_each_element(&mut self, buffer: &Buffer, visit: impl FnOnce(&mut Builder<'_>, Access, [Value; 2], Type)) {
        let ([start, size, wide], ty) =
            ([buffer.start, buffer.size, buffer.wide].map(|it| self.first(it)), buffer.element.ty);
        let (vector, access, mut b) =
            (self.wide(ty), Access { space: buffer.element.space, ..Access::primal(1) }, self.b());
        let count = b.with_constant(IntOp::UDiv, size, ty.bytes().into());
        b.repeat(count, |b, index| {
            let addresses = [b.offset(start, index, ty.bytes()), b.offset(wide, index, vector.bytes())];
            visit(b, access, addresses, vector);
        });
        self.block = b.block;
    }

    /// An iteration may read what was there before the loop.
    pub(super) fn fill_buffers(&mut self) {
        for buffer in self.body.memory.buffers.iter().filter(|buffer| !buffer.element.is_adjoint) {
            self.for_each_element(buffer, |b, access, [element, wide], vector| {
                let value = b.value(Op::Load(access), &[element], vector.lane());
                let value = b.cast(Cast::Splat, value, vector);
                b.effect(Op::Store(access), &[wide, value]);
            });
        }
    }

    /// The adjoints that are left are those of what was there before the loop.
    pub(super) fn empty_buffers(&mut self) {
        for buffer in self.body.memory.buffers.iter().filter(|buffer| buffer.element.is_adjoint) {
            if buffer.element.ty == Type::F32 {
                let ([wide, size], width) = ([buffer.wide, buffer.size].map(|it| self.first(it)), self.body.width);
                let size = self.b().with_constant(IntOp::Mul, size, width.into());
                self.b().effect(Op::Support(Routine::PutBackRange), &[wide, size]);
            }
            self.for_each_element(buffer, |b, access, [element, wide], vector| {
                let adjoints = b.value(Op::Load(access), &[wide], vector);
                let sum = b.value(Op::SumLanes, &[adjoints], vector.lane());
                b.add_to_shadow(access, element, sum);
            });
        }
    }
}
