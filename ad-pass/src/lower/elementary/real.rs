//! Arithmetic that writes instructions, on an `f64` or a vector of them. All of it is strict: the order of the
//! operations is what makes a formula accurate.

use crate::llvm::{Emitter, Value};
use crate::spelling::scalars;
use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use llvm_sys::LLVMOpcode::{self, *};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Shl, Shr, Sub};
use zymase_core::ir::{FloatComparison, Math};

/// Of the result. An `f32` is computed in `f64` too, with fewer terms and no corrections.
#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Single,
    Double,
}

/// Adding this rounds to a whole number, and leaves that in the lowest bits.
pub const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

#[derive(Clone, Copy)]
pub struct Real<'e, 'ctx> {
    e: &'e Emitter<'ctx>,
    pub value: Value<'ctx>,
}

/// The bits of a [`Real`], or the outcome of a comparison.
#[derive(Clone, Copy)]
pub struct Bits<'e, 'ctx> {
    e: &'e Emitter<'ctx>,
    pub value: Value<'ctx>,
}

macro_rules! operators {
    ($ty:ident with $number:ty: $($name:ident $method:ident $opcode:ident,)*) => {$(
        impl $name for $ty<'_, '_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.combine($opcode, other)
            }
        }

        impl $name<$number> for $ty<'_, '_> {
            type Output = Self;

            fn $method(self, other: $number) -> Self {
                self.combine($opcode, self.constant(other))
            }
        }
    )*};
}
operators!(Real with f64: Add add LLVMFAdd, Sub sub LLVMFSub, Mul mul LLVMFMul, Div div LLVMFDiv,);
operators!(Bits with u64: Add add LLVMAdd, Sub sub LLVMSub, Shl shl LLVMShl, Shr shr LLVMLShr,);
operators!(Bits with u64: BitAnd bitand LLVMAnd, BitOr bitor LLVMOr, BitXor bitxor LLVMXor,);

impl Neg for Real<'_, '_> {
    type Output = Self;

    fn neg(self) -> Self {
        Real { value: self.e.negate(self.value), ..self }
    }
}

/// A [`Real`] or a constant.
pub trait Operand<R> {
    fn like(self, other: R) -> R;
}

impl<'e, 'ctx> Operand<Real<'e, 'ctx>> for f64 {
    fn like(self, other: Real<'e, 'ctx>) -> Real<'e, 'ctx> {
        other.constant(self)
    }
}

impl Operand<Self> for Real<'_, '_> {
    fn like(self, _: Self) -> Self {
        self
    }
}

impl<'e, 'ctx> Real<'e, 'ctx> {
    pub fn new(e: &'e Emitter<'ctx>, value: Value<'ctx>) -> Self {
        Real { e, value }
    }

    fn combine(self, opcode: LLVMOpcode, other: Self) -> Self {
        Real { value: self.e.binary(opcode, self.value, other.value), ..self }
    }

    /// In as many lanes.
    pub fn constant(self, number: f64) -> Self {
        Real { value: self.value.ty().number(number), ..self }
    }

    pub fn bits(self) -> Bits<'e, 'ctx> {
        Bits { e: self.e, value: self.e.cast(LLVMBitCast, self.value, self.value.ty().with_lane(self.e.int_type(64))) }
    }

    pub fn compare(self, comparison: FloatComparison, other: Self) -> Bits<'e, 'ctx> {
        Bits { e: self.e, value: self.e.compare_floats(comparison.0, self.value, other.value) }
    }

    pub fn is(self, comparison: FloatComparison, number: f64) -> Bits<'e, 'ctx> {
        self.compare(comparison, self.constant(number))
    }

    /// `limit` if it compares so with that, and otherwise itself, NaN included.
    pub fn clamp(self, comparison: FloatComparison, limit: f64) -> Self {
        self.is(comparison, limit).choose(self.constant(limit), self)
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: impl Operand<Self>, addend: impl Operand<Self>) -> Self {
        let args = [self, factor.like(self), addend.like(self)].map(|it| it.value);
        Real { value: scalars::math(self.e, Math::Fma, &args), ..self }
    }

    pub fn abs(self) -> Self {
        Real { value: scalars::math(self.e, Math::Abs, &[self.value]), ..self }
    }

    /// Lowest power first. Terms are paired, and then the pairs, which shortens the wait for the result.
    pub fn polynomial(self, coefficients: impl Iterator<Item = f64>) -> Self {
        let (mut terms, mut power) = (Vec::from_iter(coefficients.map(|it| self.constant(it))), self);
        while terms.len() > 1 {
            terms =
                terms.chunks(2).map(|pair| pair.get(1).map_or(pair[0], |&high| high.mul_add(power, pair[0]))).collect();
            power = power * power;
        }
        terms[0]
    }
}

impl<'e, 'ctx> Bits<'e, 'ctx> {
    fn combine(self, opcode: LLVMOpcode, other: Self) -> Self {
        Bits { value: self.e.binary(opcode, self.value, other.value), ..self }
    }

    fn constant(self, number: u64) -> Self {
        let (scalar, ty) = (self.e.int(64, number.into()), self.value.ty());
        Bits { value: if scalar.ty() == ty { scalar } else { self.e.splat(scalar, ty) }, ..self }
    }

    pub fn real(self) -> Real<'e, 'ctx> {
        Real {
            e: self.e,
            value: self.e.cast(LLVMBitCast, self.value, self.value.ty().with_lane(self.e.float_type(64))),
        }
    }

    pub fn is_zero(self) -> Self {
        Bits { value: self.e.compare_ints(LLVMIntEQ, self.value, self.e.zero(self.value.ty())), ..self }
    }

    pub fn choose(self, if_true: Real<'e, 'ctx>, if_false: Real<'e, 'ctx>) -> Real<'e, 'ctx> {
        Real { e: self.e, value: self.e.select(self.value, if_true.value, if_false.value) }
    }

    /// A lane that does not run may be poison.
    pub fn in_no_lane(self) -> Value<'ctx> {
        let (e, lanes) = (self.e, self.value.ty().lane_count());
        e.compare_ints(LLVMIntEQ, e.cast(LLVMBitCast, e.freeze(self.value), e.int_type(lanes)), e.int(lanes, 0))
    }
}

pub fn inverse_factorial(n: u32) -> f64 {
    1.0 / (1..=n).map(f64::from).product::<f64>()
}
