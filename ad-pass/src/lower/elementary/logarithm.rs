//! `log` and `pow`, from `x = 2^n m` with `m` near one, and `log m = 2 atanh(s)` for `s = (m - 1) / (m + 1)`.

use super::exponential::{LN_2_HIGH, LN_2_LOW, exp, exp_of_sum};
use super::real::{Bits, Precision, ROUNDER, Real};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2};
use zymase_core::ir::FloatComparison as Is;

/// The float whose last bit is worth one.
const INTEGERS: f64 = (1u64 << 52) as f64;

/// `n` and `m`, for a positive normal number.
fn split<'e, 'c>(x: Real<'e, 'c>) -> [Real<'e, 'c>; 2] {
    // Moved so that the exponent steps at the square root of two.
    let moved = x.bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let n = (moved >> 52 | INTEGERS.to_bits()).real() - (INTEGERS + 1023.0);
    [n, ((moved & u64::MAX >> 12) + FRAC_1_SQRT_2.to_bits()).real()]
}

/// `2 atanh(s) / s - 2`.
fn series<'e, 'c>(s: Real<'e, 'c>, terms: u32) -> Real<'e, 'c> {
    let square = s * s;
    square * square.polynomial((1..=terms).map(|k| 2.0 / f64::from(2 * k + 1)))
}

fn rough_log<'e, 'c>(x: Real<'e, 'c>, terms: u32) -> Real<'e, 'c> {
    let [n, m] = split(x);
    let s = (m - 1.0) / (m + 1.0);
    s.mul_add(series(s, terms) + 2.0, n * LN_2)
}

pub fn log<'e, 'c>(x: Real<'e, 'c>, precision: Precision) -> Real<'e, 'c> {
    let result = if precision == Precision::Single {
        rough_log(x, 5)
    } else {
        let is_tiny = x.is(Is::LESS, f64::MIN_POSITIVE);
        let [n, m] = split(x * is_tiny.choose(x.constant(INTEGERS), x.constant(1.0)));
        let (n, f) = (n - is_tiny.choose(x.constant(52.0), x.constant(0.0)), m - 1.0);
        // 2s = f - sf, and f is exact. So the rounding of s reaches only small terms.
        let (s, half_square) = (f / (f + 2.0), f * f * 0.5);
        let (whole, small) = (n * LN_2_HIGH, s.mul_add(half_square + series(s, 10), n * LN_2_LOW));
        let sum = whole + f;
        sum + ((small + ((whole - sum) + f)) - half_square)
    };
    let result = x.is(Is::LESS, f64::INFINITY).choose(result, x);
    let result = x.is(Is::EQUAL, 0.0).choose(x.constant(f64::NEG_INFINITY), result);
    x.is(Is::LESS, 0.0).choose(x.constant(f64::NAN), result)
}

/// The logarithm and what that rounds off, to about 59 bits in all.
fn long_log<'e, 'c>(x: Real<'e, 'c>) -> [Real<'e, 'c>; 2] {
    let [n, m] = split(x);
    let (f, inverse) = (m - 1.0, x.constant(1.0) / (m + 1.0));
    let high = f * inverse;
    let low = (-high).mul_add(f, high.mul_add(-2.0, f)) * inverse;
    let (s, whole) = (high + low, n * LN_2_HIGH);
    let sum = high.mul_add(2.0, whole);
    let rest = s.mul_add(series(s, 11), low.mul_add(2.0, n.mul_add(LN_2_LOW, high.mul_add(2.0, whole - sum))));
    let head = sum + rest;
    [head, (sum - head) + rest]
}

/// Also returns whether the operands must be left to the library.
pub fn pow<'e, 'c>(x: Real<'e, 'c>, y: Real<'e, 'c>, precision: Precision) -> (Real<'e, 'c>, Bits<'e, 'c>) {
    let (size, rounded) = (x.abs(), y + ROUNDER);
    // The exponent multiplies the logarithm's error.
    let (power, most) = if precision == Precision::Single {
        (exp(y * rough_log(size, 7), precision), 1e9)
    } else {
        let [head, rest] = long_log(size);
        let product = y * head;
        (exp_of_sum(product, Some(y.mul_add(rest, y.mul_add(head, -product))), precision), 12.0)
    };
    let is_unusual = size.is(Is::AT_LEAST.negated(), f64::MIN_POSITIVE)
        | size.is(Is::EQUAL, f64::INFINITY)
        | y.abs().is(Is::AT_MOST.negated(), most)
        | x.is(Is::LESS, 0.0) & y.compare(Is::UNEQUAL, rounded - ROUNDER);
    ((power.bits() | x.bits() & rounded.bits() << 63).real(), is_unusual)
}
