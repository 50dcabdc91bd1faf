//! `exp`, `log` and `tanh` as straight code.

use crate::ir::*;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// `None` if the operation stays as it is.
pub fn expand(b: Builder<'_>, math: Math, x: Value) -> Option<Value> {
    let mut formulas = Formulas { format: Format::of(b.ty(x))?, b };
    match math {
        Math::Exp => Some(formulas.exp(x)),
        Math::Log => Some(formulas.log(x)),
        Math::Tanh => Some(formulas.tanh(x)),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Format {
    ty: Type,
    fraction_bits: i32,
    bias: i32,
    /// How many terms of each series reach the last bit.
    exp_terms: u32,
    log_terms: u32,
}

impl Format {
    fn of(ty: Type) -> Option<Self> {
        match ty {
            Type::F32 => Some(Format { ty, fraction_bits: 23, bias: 127, exp_terms: 7, log_terms: 5 }),
            Type::F64 => Some(Format { ty, fraction_bits: 52, bias: 1023, exp_terms: 13, log_terms: 10 }),
            _ => None,
        }
    }

    /// The float whose last bit is worth one.
    fn integer_base(self) -> f64 {
        2f64.powi(self.fraction_bits)
    }
}

/// ln 2 in two parts, of which the first has so few bits that its multiples are exact.
const LN_2_HIGH: f64 = 0.693_145_751_953_125;
const LN_2_LOW: f64 = 1.428_606_820_309_417_3e-6;

/// Everything here is strict: the order of these operations is what makes them accurate.
struct Formulas<'f> {
    b: Builder<'f>,
    format: Format,
}

impl Formulas<'_> {
    fn number(&mut self, number: f64) -> Value {
        self.b.function.float(self.format.ty, number)
    }

    fn with(&mut self, math: Math, x: Value, number: f64) -> Value {
        let number = self.number(number);
        self.b.math(math, &[x, number])
    }

    fn times_plus(&mut self, x: Value, factor: f64, addend: Value) -> Value {
        let factor = self.number(factor);
        self.b.math(Math::MulAdd, &[x, factor, addend])
    }

    fn is(&mut self, x: Value, comparison: FloatComparison, number: f64) -> Value {
        let number = self.number(number);
        self.b.value(Op::CompareFloats(comparison), &[x, number], Type::BOOL)
    }

    /// `limit` if `x` compares so with it, and otherwise `x`, NaN included.
    fn clamp(&mut self, x: Value, comparison: FloatComparison, limit: f64) -> Value {
        let (is_beyond, limit) = (self.is(x, comparison, limit), self.number(limit));
        self.b.select(is_beyond, limit, x)
    }

    /// The even and the odd powers are summed apart, which halves the wait for the result.
    fn polynomial(&mut self, x: Value, coefficients: &[f64]) -> Value {
        let square = self.b.math(Math::Mul, &[x, x]);
        let [even, odd] = [0, 1].map(|first| {
            let numbers: Vec<Value> =
                coefficients[first..].iter().step_by(2).map(|&number| self.number(number)).collect();
            numbers.into_iter().rev().reduce(|sum, number| self.b.math(Math::MulAdd, &[sum, square, number]))
        });
        let (even, odd) = even.zip(odd).expect("a series has two terms");
        self.b.math(Math::MulAdd, &[odd, x, even])
    }

    /// For `x = n ln 2 + r`, returns `n + offset`, which must be positive, and `exp(r) - 1`.
    fn reduce(&mut self, x: Value, offset: i32) -> (Value, Value) {
        let base = self.format.integer_base() + f64::from(offset);
        let shifted = self.number(base);
        let shifted = self.times_plus(x, LOG2_E, shifted);
        let n = self.with(Math::Sub, shifted, base);
        let r = self.times_plus(n, -LN_2_HIGH, x);
        let r = self.times_plus(n, -LN_2_LOW, r);
        let factorials = (1..=self.format.exp_terms).scan(1.0, |product, k| {
            *product *= f64::from(k);
            Some(1.0 / *product)
        });
        let (series, bits) = (self.polynomial(r, &factorials.collect::<Vec<_>>()), self.b.as_int(shifted));
        (self.b.with_constant(IntOp::And, bits, 0xfff), self.b.math(Math::Mul, &[r, series]))
    }

    fn power_of_two(&mut self, biased: Value) -> Value {
        let bits = self.b.with_constant(IntOp::Shl, biased, self.format.fraction_bits.into());
        self.b.reinterpret(bits, self.format.ty)
    }

    fn exp(&mut self, x: Value) -> Value {
        let reach = f64::from(self.format.bias + self.format.fraction_bits + 2) * LN_2;
        let x = self.clamp(x, FloatComparison::GREATER, reach);
        let x = self.clamp(x, FloatComparison::LESS, -reach);
        // Two factors, so that overflow and subnormal results come out by themselves.
        let (exponent, rest) = self.reduce(x, 2 * self.format.bias);
        let first = self.b.with_constant(IntOp::LShr, exponent, 1);
        let second = self.b.arithmetic(IntOp::Sub, exponent, first);
        let [first, second] = [first, second].map(|half| self.power_of_two(half));
        let part = self.b.math(Math::MulAdd, &[rest, first, first]);
        self.b.math(Math::Mul, &[part, second])
    }

    /// From `m = exp(-2|x|) - 1`, which keeps its digits near zero.
    fn tanh(&mut self, x: Value) -> Value {
        let size = self.b.math(Math::Abs, &[x]);
        let size = self.clamp(size, FloatComparison::GREATER, 20.0);
        let doubled = self.with(Math::Mul, size, -2.0);
        let (exponent, rest) = self.reduce(doubled, self.format.bias);
        let power = self.power_of_two(exponent);
        let less_one = self.with(Math::Sub, power, 1.0);
        let m = self.b.math(Math::MulAdd, &[rest, power, less_one]);
        let divisor = self.with(Math::Add, m, 2.0);
        let ratio = self.b.math(Math::Div, &[m, divisor]);
        self.b.math(Math::CopySign, &[ratio, x])
    }

    /// For `x = 2^n m` with `m` near one, `n ln 2 + 2 atanh((m - 1) / (m + 1))`.
    fn log(&mut self, x: Value) -> Value {
        let Format { ty, fraction_bits, bias, log_terms, .. } = self.format;
        let base = self.format.integer_base();
        let (is_tiny, raised) = (self.is(x, FloatComparison::LESS, 2f64.powi(1 - bias)), self.with(Math::Mul, x, base));
        let normal = self.b.select(is_tiny, raised, x);
        let [bits, one, lowest, base_bits] =
            [normal, self.number(1.0), self.number(FRAC_1_SQRT_2), self.number(base)].map(|float| self.b.as_int(float));
        // Moved so that the exponent steps at the square root of two.
        let step = self.b.arithmetic(IntOp::Sub, one, lowest);
        let moved = self.b.arithmetic(IntOp::Add, bits, step);
        let fraction = self.b.with_constant(IntOp::And, moved, (1 << fraction_bits) - 1);
        let m = self.b.arithmetic(IntOp::Add, fraction, lowest);
        let biased = self.b.with_constant(IntOp::LShr, moved, fraction_bits.into());
        let shifted = self.b.arithmetic(IntOp::Or, biased, base_bits);
        let [m, shifted] = [m, shifted].map(|bits| self.b.reinterpret(bits, ty));
        let offsets = [bias + fraction_bits, bias].map(|offset| self.number(base + f64::from(offset)));
        let offset = self.b.select(is_tiny, offsets[0], offsets[1]);
        let n = self.b.math(Math::Sub, &[shifted, offset]);

        let parts = [self.with(Math::Sub, m, 1.0), self.with(Math::Add, m, 1.0)];
        let ratio = self.b.math(Math::Div, &parts);
        let square = self.b.math(Math::Mul, &[ratio, ratio]);
        let series = self.polynomial(square, &(0..log_terms).map(|k| 2.0 / f64::from(2 * k + 1)).collect::<Vec<_>>());
        let low = self.with(Math::Mul, n, LN_2_LOW);
        let low = self.b.math(Math::MulAdd, &[ratio, series, low]);
        let result = self.times_plus(n, LN_2_HIGH, low);

        let (is_zero, is_negative) = (self.is(x, FloatComparison::EQUAL, 0.0), self.is(x, FloatComparison::LESS, 0.0));
        let (is_finite, edges) = (
            self.is(x, FloatComparison::LESS, f64::INFINITY),
            [f64::NEG_INFINITY, f64::NAN].map(|edge| self.number(edge)),
        );
        let result = self.b.select(is_finite, result, x);
        let result = self.b.select(is_zero, edges[0], result);
        self.b.select(is_negative, edges[1], result)
    }
}
