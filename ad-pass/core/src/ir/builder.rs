//! Appends instructions to a block.

use super::*;

pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub block: Block,
}

impl Function {
    pub fn at(&mut self, block: Block) -> Builder<'_> {
        Builder { function: self, block }
    }

    /// Has `write` put its instructions after the first `place` of the block.
    pub fn insert_at<R>(&mut self, block: Block, place: usize, write: impl FnOnce(&mut Builder<'_>) -> R) -> R {
        let rest = self.blocks[block].insts.split_off(place);
        let written = write(&mut self.at(block));
        self.blocks[block].insts.extend(rest);
        written
    }
}

impl Builder<'_> {
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn int(&mut self, ty: Type, number: i128) -> Value {
        self.function.int(ty, number)
    }

    pub fn size(&mut self, bytes: i64) -> Value {
        self.int(Type::I64, bytes.into())
    }

    pub fn inst(&mut self, op: Op, args: &[Value], results: &[Type]) -> Inst {
        let inst = self.function.new_inst(self.block, op, args);
        self.function.blocks[self.block].insts.push(inst);
        for &ty in results {
            self.function.add_result(inst, ty);
        }
        inst
    }

    pub fn effect(&mut self, op: Op, args: &[Value]) -> Inst {
        self.inst(op, args, &[])
    }

    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let inst = self.effect(op, args);
        self.function.add_result(inst, ty)
    }

    /// The result of the block's last instruction if that is this one, so that it is saved only once.
    pub fn value_or_last(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let last = self.function.blocks[self.block].insts.last().map(|&inst| &self.function.insts[inst]);
        let same = last.filter(|data| data.op == op && data.args[..] == *args).map(|data| data.results[0]);
        same.unwrap_or_else(|| self.value(op, args, ty))
    }

    pub fn arithmetic(&mut self, op: IntOp, a: Value, b: Value) -> Value {
        self.value(Op::Int(op, Wrap::default()), &[a, b], self.ty(a))
    }

    pub fn with_constant(&mut self, op: IntOp, a: Value, b: i128) -> Value {
        let b = self.int(self.ty(a), b);
        self.arithmetic(op, a, b)
    }

    pub fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Value {
        self.value(Op::CompareInts(comparison), &[a, b], self.ty(a).with_lane(Type::BOOL))
    }

    pub fn is_nonzero(&mut self, value: Value) -> Value {
        let zero = self.function.zero(self.ty(value));
        self.compare(Comparison::Ne, value, zero)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    pub fn value_or_zero(&mut self, condition: Value, value: Value) -> Value {
        let zero = self.function.zero(self.ty(value));
        self.select(condition, value, zero)
    }

    pub fn math(&mut self, math: Math, args: &[Value]) -> Value {
        self.value(Op::Math(math, FastMath::STRICT), args, self.ty(args[0]))
    }

    pub fn add_adjoints(&mut self, a: Value, b: Value) -> Value {
        self.value(Op::Math(Math::Add, FastMath::ADJOINT), &[a, b], self.ty(a))
    }

    pub fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.value(Op::Cast(cast), &[value], ty) }
    }

    pub fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        self.cast(Cast::Reinterpret, value, ty)
    }

    pub fn as_int(&mut self, value: Value) -> Value {
        self.reinterpret(value, self.ty(value).as_int())
    }

    /// Truncates or extends with zeros.
    pub fn resize(&mut self, value: Value, ty: Type) -> Value {
        let narrows = ty.bits() < self.ty(value).bits();
        self.cast(if narrows { Cast::Truncate } else { Cast::ZeroExtend }, value, ty)
    }

    pub fn offset(&mut self, pointer: Value, index: Value, scale: i64) -> Value {
        self.value(Op::Offset { scale, wrap: Wrap::default() }, &[pointer, index], Type::Ptr)
    }

    pub fn offset_by(&mut self, pointer: Value, bytes: i64) -> Value {
        let index = self.size(bytes);
        if bytes == 0 { pointer } else { self.offset(pointer, index, 1) }
    }

    pub fn load_shadow(&mut self, address: Value, ty: Type, align: u32) -> Value {
        self.value(Op::Load(Access::shadow(align)), &[address], ty)
    }

    pub fn store_shadow(&mut self, address: Value, value: Value, align: u32) {
        self.effect(Op::Store(Access::shadow(align)), &[address, value]);
    }

    pub fn add_to_shadow(&mut self, access: Access, address: Value, amount: Value) {
        let before = self.value(Op::Load(access), &[address], self.ty(amount));
        let after = self.add_adjoints(before, amount);
        self.effect(Op::Store(access), &[address, after]);
    }

    /// Adds where other threads may add too. `may_own` says how this one may turn out to have the address to itself.
    pub fn add_shared(&mut self, address: Value, amount: Value, may_own: i64) {
        let [width, may_own] = [self.ty(amount).bytes(), may_own].map(|number| self.size(number));
        let amount = self.cast(Cast::ResizeFloat, amount, Type::F64);
        self.effect(Op::Support(Routine::AddShared), &[address, width, may_own, amount]);
    }

    /// An inner derivative's addition to an adjoint, or its tangent.
    pub fn add_alone(&mut self, space: Space, address: Value, amount: Value) {
        let access = Access { space, ..Access::primal(self.ty(amount).bytes() as u32) };
        let before = self.value(Op::Load(access), &[address], self.ty(amount));
        let after = self.add_adjoints(before, amount);
        self.effect(Op::Store(Access { adds: Some(Access::ALONE), ..access }), &[address, after]);
    }

    pub fn clear_shadow(&mut self, address: Value, size: Value) {
        let zero = self.function.zero(Type::I8);
        self.effect(Op::Fill(Access::shadow(1)), &[address, zero, size]);
    }

    /// An instruction that brings a shadow into being, or into the derivative.
    pub fn new_shadow(&mut self, op: Op, args: &[Value]) -> Value {
        let inst = self.effect(op, args);
        self.function.insts[inst].makes_shadow = true;
        self.function.add_result(inst, Type::Ptr)
    }

    /// Of the block that an instruction makes.
    pub fn size_and_alignment(&mut self, op: Op, args: &[Value]) -> [Value; 2] {
        let operand = |b: &mut Builder<'_>, index: Option<u8>| match index {
            Some(index) => b.resize(args[usize::from(index)], Type::I64),
            None => b.size(1),
        };
        match op {
            Op::Stack { size, align } => [self.size(size), self.size(align.into())],
            Op::Foreign(Effect::Allocate { size, count, unit, align, .. }) => {
                let [size, count, align] = [Some(size), count, align].map(|index| operand(self, index));
                let units = self.arithmetic(IntOp::Mul, size, count);
                [self.with_constant(IntOp::Mul, units, unit.into()), align]
            }
            Op::Foreign(Effect::Reallocate { size, align, .. }) => {
                [Some(size), align].map(|index| operand(self, index))
            }
            _ => [args[0], args[1]],
        }
    }

    /// Writes a loop that runs `body` with each index below `count`, and goes on in a new block.
    pub fn repeat(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let [before, each, exit, after] = [(); 4].map(|()| self.function.new_block());
        let (has_any, zero, index) = (self.is_nonzero(count), self.size(0), self.function.add_param(each, Type::I64));
        self.function.blocks[self.block].exit = Exit::branch(has_any, Edge::to(before), Edge::to(after));
        self.function.blocks[before].exit = Exit::jump(each, vec![zero]);
        self.block = each;
        body(self, index);
        let next = self.with_constant(IntOp::Add, index, 1);
        let has_more = self.compare(Comparison::Ne, next, count);
        self.function.blocks[self.block].exit =
            Exit::branch(has_more, Edge { to: each, args: vec![next] }, Edge::to(exit));
        self.function.blocks[exit].exit = Exit::jump(after, Vec::new());
        self.block = after;
    }

    pub fn support(&mut self, routine: Routine, args: &[Value], result: Type) -> Value {
        self.value(Op::Support(routine), args, result)
    }
}
