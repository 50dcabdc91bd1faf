//! Writes formulas, real and complex, in whichever float type they are needed.

use super::operations::{Operation, Spelling};
use super::shields::Shield;
use super::{float_bits, scalars};
use crate::llvm::{Emitter, Value};
use std::ops::{Add, Div, Mul, Neg, Sub};
use zymase_core::ir::{FloatComparison, Math};

#[derive(Clone, Copy)]
pub struct Real<'e, 'ctx> {
    pub e: &'e Emitter<'ctx>,
    pub value: Value<'ctx>,
}

#[derive(Clone, Copy)]
pub struct Complex<'e, 'ctx>(pub Real<'e, 'ctx>, pub Real<'e, 'ctx>);

impl<'ctx> Real<'_, 'ctx> {
    pub fn with(self, value: Value<'ctx>) -> Self {
        Real { value, ..self }
    }

    /// A constant of the same type.
    pub fn number(self, number: f64) -> Self {
        self.with(self.value.ty().number(number))
    }

    /// The operation on this number and then `others`.
    pub fn apply(self, math: Math, others: &[Value<'ctx>]) -> Self {
        let args = [&[self.value], others].concat();
        self.with(match Operation::of(math).spelling {
            Spelling::Ours => {
                self.e.call_named(&Shield::Math(math).name(float_bits(self.value)), &args, self.value.ty(), None)
            }
            _ => scalars::math(self.e, math, &args),
        })
    }

    pub fn map(self, math: Math) -> Self {
        self.apply(math, &[])
    }

    /// This value, with the derivative of `formula`.
    pub fn varying_as(self, formula: Self) -> Self {
        self.apply(Math::ValueOf, &[formula.value])
    }

    pub fn stopped(self) -> Self {
        self.varying_as(self.number(0.0))
    }

    pub fn is(self, comparison: FloatComparison, other: Self) -> Value<'ctx> {
        super::shields::meant(self.e, comparison, [self.value, other.value])
    }

    pub fn if_else(self, condition: Value<'ctx>, otherwise: Self) -> Self {
        self.with(self.e.select(condition, self.value, otherwise.value))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Real<'_, '_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.apply(Math::$trait, &[other.value])
            }
        }

        impl $trait<f64> for Real<'_, '_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(self.number(other))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Real<'_, '_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(Math::Neg)
    }
}

/// Each function keeps to the side of a branch cut that the sign of a zero names, as C's do.
impl<'e, 'ctx> Complex<'e, 'ctx> {
    pub fn times(self, Complex(c, d): Self) -> Self {
        Complex(self.0 * c - self.1 * d, self.0 * d + self.1 * c)
    }

    pub fn over(self, divisor: Self) -> Self {
        // Squaring the divisor as it is could overflow.
        let size = (divisor.0.map(Math::Abs) + divisor.1.map(Math::Abs)).stopped();
        let (c, d) = (divisor.0 / size, divisor.1 / size);
        let (Complex(re, im), norm) = (self.times(Complex(c, -d)), (c * c + d * d) * size);
        Complex(re / norm, im / norm)
    }

    pub fn scaled(self, factor: Real<'e, 'ctx>) -> Self {
        Complex(self.0 * factor, self.1 * factor)
    }

    pub fn negated(self) -> Self {
        Complex(-self.0, -self.1)
    }

    fn plus(self, number: f64) -> Self {
        Complex(self.0 + number, self.1)
    }

    pub fn times_i(self) -> Self {
        Complex(-self.1, self.0)
    }

    /// `f(iz) / i`, which turns a hyperbolic function into a circular one and back.
    pub fn rotated(self, f: fn(Self) -> Self) -> Self {
        f(self.times_i()).times_i().negated()
    }

    pub fn abs(self) -> Real<'e, 'ctx> {
        self.0.apply(Math::Hypot, &[self.1.value])
    }

    pub fn arg(self) -> Real<'e, 'ctx> {
        self.1.apply(Math::Atan2, &[self.0.value])
    }

    fn polar(radius: Real<'e, 'ctx>, angle: Real<'e, 'ctx>) -> Self {
        Complex(angle.map(Math::Cos), angle.map(Math::Sin)).scaled(radius)
    }

    pub fn exp(self) -> Self {
        Self::polar(self.0.map(Math::Exp), self.1)
    }

    pub fn log(self) -> Self {
        Complex(self.abs().map(Math::Log), self.arg())
    }

    pub fn sqrt(self) -> Self {
        Self::polar(self.abs().map(Math::Sqrt), self.arg() * 0.5)
    }

    pub fn sinh(self) -> Self {
        Complex(self.0.map(Math::Sinh) * self.1.map(Math::Cos), self.0.map(Math::Cosh) * self.1.map(Math::Sin))
    }

    pub fn cosh(self) -> Self {
        Complex(self.0.map(Math::Cosh) * self.1.map(Math::Cos), self.0.map(Math::Sinh) * self.1.map(Math::Sin))
    }

    pub fn tanh(self) -> Self {
        let (x, y) = (self.0.map(Math::Tanh), self.1.map(Math::Tan));
        Complex(x, y).over(Complex(x.number(1.0), x * y))
    }

    pub fn asin(self) -> Self {
        let (a, b) = (self.negated().plus(1.0).sqrt(), self.plus(1.0).sqrt());
        Complex(Complex(a.times(b).0, self.0).arg(), Complex(a.0, -a.1).times(b).1.map(Math::Asinh))
    }

    pub fn acosh(self) -> Self {
        let (a, b) = (self.plus(-1.0).sqrt(), self.plus(1.0).sqrt());
        Complex(Complex(a.0, -a.1).times(b).0.map(Math::Asinh), Complex(b.0, a.1).arg() * 2.0)
    }

    pub fn atanh(self) -> Self {
        let (a, b) = (self.plus(1.0).log(), self.negated().plus(1.0).log());
        Complex((a.0 - b.0) * 0.5, (a.1 - b.1) * 0.5)
    }
}
