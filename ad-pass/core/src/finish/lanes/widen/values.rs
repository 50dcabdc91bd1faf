//! A value in each of its shapes, and the instructions that only compute.

use super::Widener;
use crate::finish::lanes::shapes::{Shape, Stride};
use crate::ir::*;

/// What an instruction promises not to wrap holds only where the program runs it.
#[derive(Clone, Copy, PartialEq)]
pub enum Promises {
    Kept,
    Dropped,
}

fn without_promises(op: Op) -> Op {
    match op {
        // The lanes that run have no bits in common, but the first may not be one of them.
        Op::Int(IntOp::Or, Wrap { exact: true, .. }) => Op::Int(IntOp::Add, Wrap::default()),
        Op::Int(op, _) => Op::Int(op, Wrap::default()),
        Op::Offset { scale, .. } => Op::Offset { scale, wrap: Wrap::default() },
        op => op,
    }
}

impl Widener<'_> {
    pub(super) fn shape(&self, value: Value) -> Shape {
        self.body.shapes.of(value)
    }

    pub(super) fn wide(&self, ty: Type) -> Type {
        ty.in_lanes(self.body.width).expect("the body has been checked")
    }

    pub(super) fn set(&mut self, old: Value, new: Value) {
        self.parts[old] = [new][..].into();
    }

    /// A uniform value, or the first lane's of a strided one.
    pub(super) fn first(&mut self, value: Value) -> Value {
        match self.old.values[value] {
            ValueData { ty, def: Def::Constant(constant) } => self.function.constant(ty, constant),
            _ => self.parts[value][0],
        }
    }

    /// Of a strided value, as an integer that can be added to it.
    pub(super) fn stride(&mut self, value: Value) -> Value {
        let (Shape::Strided(stride), ty) = (self.shape(value), self.old.ty(value).as_int()) else {
            unreachable!("it is strided")
        };
        let constant = self.function.int(ty, stride.constant.into());
        let Some(&factor) = self.parts[value].get(1) else { return constant };
        let factor = self.b().resize(factor, ty);
        self.b().arithmetic(IntOp::Mul, factor, constant)
    }

    /// The types of the parts of a value of this shape.
    pub(super) fn part_types(&self, ty: Type, shape: Shape) -> Vec<Type> {
        match shape {
            Shape::Strided(Stride { factor: Some(factor), .. }) => vec![ty, self.old.ty(factor)],
            Shape::Varying => vec![self.wide(ty)],
            _ => vec![ty],
        }
    }

    /// Gives a strided value its factor, which is one of these or a part of one.
    pub(super) fn add_factor(&mut self, value: Value, sources: &[Value]) {
        if let Shape::Strided(Stride { factor: Some(factor), .. }) = self.shape(value) {
            let known = sources.iter().find_map(|&source| self.parts[source].get(1).copied());
            let factor = known.unwrap_or_else(|| self.first(factor));
            self.parts[value].push(factor);
        }
    }

    pub(super) fn plus(&mut self, value: Value, distance: Value) -> Value {
        let ty = self.function.ty(value);
        let op = if ty.lane() == Type::Ptr {
            Op::Offset { scale: 1, wrap: Wrap::default() }
        } else {
            Op::Int(IntOp::Add, Wrap::default())
        };
        self.b().value(op, &[value, distance], ty)
    }

    pub(super) fn splat(&mut self, scalar: Value) -> Value {
        let ty = self.wide(self.function.ty(scalar));
        self.b().cast(Cast::Splat, scalar, ty)
    }

    pub(super) fn gather(&mut self, mut lane: impl FnMut(&mut Self, u8) -> Value) -> Value {
        let lanes = Vec::from_iter((0..self.body.width).map(|at| lane(self, at)));
        let ty = self.wide(self.function.ty(lanes[0]));
        self.b().value(Op::Vector, &lanes, ty)
    }

    /// Each lane's number times `stride`.
    pub(super) fn ramp(&mut self, stride: Value) -> Value {
        let ty = self.function.ty(stride);
        let (numbers, stride) = (self.gather(|this, at| this.function.int(ty, at.into())), self.splat(stride));
        self.b().arithmetic(IntOp::Mul, numbers, stride)
    }

    pub(super) fn vector(&mut self, value: Value) -> Value {
        let first = self.first(value);
        match self.shape(value) {
            Shape::Uniform => self.splat(first),
            Shape::Strided(_) => {
                let stride = self.stride(value);
                let (first, distances) = (self.splat(first), self.ramp(stride));
                self.plus(first, distances)
            }
            Shape::Varying | Shape::Terms(_) => first,
        }
    }

    pub(super) fn extract(&mut self, vector: Value, at: u8) -> Value {
        let ty = self.function.ty(vector).lane();
        self.b().value(Op::Lane(at.into()), &[vector], ty)
    }

    /// A strided value goes on past the last lane.
    pub(super) fn lane(&mut self, value: Value, at: u8) -> Value {
        let first = self.first(value);
        match self.shape(value) {
            Shape::Uniform => first,
            Shape::Strided(_) => {
                let stride = self.stride(value);
                let distance = self.b().with_constant(IntOp::Mul, stride, at.into());
                self.plus(first, distance)
            }
            Shape::Varying | Shape::Terms(_) => self.extract(first, at),
        }
    }

    /// The parts of a value, for a place of this shape.
    pub(super) fn convert(&mut self, value: Value, shape: Shape) -> Values {
        match shape {
            _ if self.old.is_undefined(value) => self.undefined(self.old.ty(value), shape),
            Shape::Terms(_) | Shape::Strided(_) => self.parts[value].clone(),
            Shape::Varying => [self.vector(value)][..].into(),
            Shape::Uniform => [self.first(value)][..].into(),
        }
    }

    pub(super) fn undefined(&mut self, ty: Type, shape: Shape) -> Values {
        match shape {
            Shape::Terms(index) => self.no_terms(index),
            _ => self.part_types(ty, shape).into_iter().map(|ty| self.function.zero(ty)).collect(),
        }
    }

    /// Of a boolean or a mask.
    pub(super) fn not(&mut self, condition: Value) -> Value {
        let mut ones = self.function.int(Type::BOOL, 1);
        if self.function.ty(condition) != Type::BOOL {
            ones = self.splat(ones);
        }
        self.b().arithmetic(IntOp::Xor, condition, ones)
    }

    /// Zero in the lanes that do not run, whatever they hold.
    pub(super) fn masked(&mut self, vector: Value) -> Value {
        self.mask.map_or(vector, |mask| self.b().value_or_zero(mask, vector))
    }

    pub(super) fn any(&mut self, mask: Value) -> Value {
        let bits = self.b().as_int(mask);
        self.b().is_nonzero(bits)
    }

    /// Whether some lane that runs has this outcome.
    pub(super) fn in_any_lane(&mut self, condition: Value, outcome: bool) -> Value {
        let is_uniform = self.shape(condition) == Shape::Uniform;
        let mut holds = if is_uniform { self.first(condition) } else { self.vector(condition) };
        if !outcome {
            holds = self.not(holds);
        }
        if is_uniform {
            return holds;
        }
        let holds = self.masked(holds);
        self.any(holds)
    }

    /// Gives up unless all lanes have the first one's value.
    pub(super) fn make_uniform(&mut self, value: Value) {
        let vector = self.first(value);
        if self.function.ty(vector) != self.old.ty(value) {
            let first = self.extract(vector, 0);
            let firsts = self.splat(first);
            let differs = self.b().compare(Comparison::Ne, vector, firsts);
            let differs = self.any(differs);
            self.leave_if(differs);
            self.set(value, first);
        }
    }

    /// The same scalar instruction, on these forms of its operands.
    pub(super) fn repeat(&mut self, inst: Inst, mut operand: impl FnMut(&mut Self, Value) -> Value) -> Inst {
        let (old, data) = (self.old, &self.old.insts[inst]);
        let args = Values::from_iter(data.args.iter().map(|&arg| operand(self, arg)));
        let copy = self.b().inst(data.op, &args, &Vec::from_iter(data.results.iter().map(|&it| old.ty(it))));
        let new = &mut self.function.insts[copy];
        (new.origin, new.if_full) = (data.origin, data.if_full);
        data.results.iter().zip(new.results.clone()).for_each(|(&result, value)| self.set(result, value));
        copy
    }

    pub(super) fn compute(&mut self, inst: Inst, promises: Promises) {
        let (data, shapes) = (&self.old.insts[inst], &self.body.shapes);
        let (shape, is_uniform) = (self.shape(data.results[0]), data.args.iter().all(|&arg| shapes.is_uniform(arg)));
        match (data.op, shape) {
            (_, Shape::Terms(index)) => self.add_term(inst, index),
            _ if is_uniform && promises == Promises::Kept => _ = self.repeat(inst, Self::first),
            _ if is_uniform || matches!(shape, Shape::Strided(_)) => {
                let copy = self.repeat(inst, Self::first);
                self.function.insts[copy].op = without_promises(data.op);
                self.add_factor(data.results[0], &data.args);
            }
            (Op::Math(math, _), _) if math.takes_exponent() && !shapes.is_uniform(data.args[1]) => {
                self.lane_by_lane(inst)
            }
            (op, _) if op.is_lanewise() || matches!(op, Op::Cast(Cast::Reinterpret)) => self.in_vectors(data),
            _ => self.lane_by_lane(inst),
        }
    }

    fn in_vectors(&mut self, data: &InstData) {
        let stays_scalar = |at: usize| match data.op {
            Op::Math(math, _) => math.takes_exponent() && at == 1,
            op => op == Op::Select && at == 0 && self.body.shapes.is_uniform(data.args[0]),
        };
        let stays_scalar = Vec::from_iter((0..data.args.len()).map(stays_scalar));
        let operand = |(&arg, is_scalar): (&Value, bool)| if is_scalar { self.first(arg) } else { self.vector(arg) };
        let mut args = Values::from_iter(data.args.iter().zip(stays_scalar).map(operand));
        let ty = self.old.ty(data.results[0]);
        if let (Op::Int(op, _), Some(mask)) = (data.op, self.mask)
            && op.divides()
            && self.old.as_signed(data.args[1]).is_none_or(|divisor| divisor <= 0)
        {
            let one = self.function.int(ty, 1);
            let ones = self.splat(one);
            args[1] = self.b().select(mask, args[1], ones);
        }
        let ty = self.wide(ty);
        let inst = self.b().inst(without_promises(data.op), &args, &[ty]);
        self.function.insts[inst].origin = data.origin;
        self.set(data.results[0], self.function.insts[inst].results[0]);
    }

    fn lane_by_lane(&mut self, inst: Inst) {
        let copies = Vec::from_iter((0..self.body.width).map(|at| self.repeat(inst, |this, arg| this.lane(arg, at))));
        for (index, &result) in self.old.insts[inst].results.iter().enumerate() {
            let vector = self.gather(|this, at| this.function.insts[copies[usize::from(at)]].results[index]);
            self.set(result, vector);
        }
    }
}
