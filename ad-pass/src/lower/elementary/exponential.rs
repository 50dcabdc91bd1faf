//! `exp` and `tanh`, from `x = n ln 2 + r` and Taylor's series in `r`.

use super::real::{Bits, Precision, ROUNDER, Real, inverse_factorial};
use std::f64::consts::{LN_2, LOG2_E};
use zymase_core::ir::FloatComparison as Is;

/// ln 2 in two parts, of which the first has so few bits that its multiples are exact.
pub const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & u64::MAX << 21);
pub const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;

/// `exp(x) = 2^n (1 + head + tail)`.
struct Reduced<'e, 'ctx> {
    n: Real<'e, 'ctx>,
    /// Its lowest bits are `n`.
    bits: Bits<'e, 'ctx>,
    head: Real<'e, 'ctx>,
    tail: Real<'e, 'ctx>,
    /// Most of what the tail's first term has lost to rounding.
    lost: Real<'e, 'ctx>,
}

/// `rest` is a small part of the operand that `x` could not hold.
fn reduce<'e, 'c>(x: Real<'e, 'c>, rest: Option<Real<'e, 'c>>, precision: Precision) -> Reduced<'e, 'c> {
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let (n, bits) = (rounded - ROUNDER, rounded.bits());
    let series = |r: Real<'e, 'c>, degree: u32| r.polynomial((2..=degree).map(inverse_factorial));
    if precision == Precision::Single {
        let r = n.mul_add(-LN_2, x);
        return Reduced { n, bits, head: r, tail: r * r * series(r, 8), lost: x.constant(0.0) };
    }
    let (head, low) = (n.mul_add(-LN_2_HIGH, x), rest.map_or(n * -LN_2_LOW, |rest| n.mul_add(-LN_2_LOW, rest)));
    let r = head + low;
    let lost = r.mul_add((head - r) + low, r.mul_add(r, -(r * r)) * 0.5);
    Reduced { n, bits, head, tail: (r * r).mul_add(series(r, 13), low), lost }
}

fn power_of_two<'e, 'c>(exponent: Bits<'e, 'c>) -> Real<'e, 'c> {
    ((exponent + 1023) << 52).real()
}

pub fn exp<'e, 'c>(x: Real<'e, 'c>, precision: Precision) -> Real<'e, 'c> {
    exp_of_sum(x, None, precision)
}

pub fn exp_of_sum<'e, 'c>(x: Real<'e, 'c>, rest: Option<Real<'e, 'c>>, precision: Precision) -> Real<'e, 'c> {
    let reach = if precision == Precision::Single { 150.0 } else { 750.0 };
    let Reduced { n, bits, head, tail, .. } =
        reduce(x.clamp(Is::GREATER, reach).clamp(Is::LESS, -reach), rest, precision);
    let sum = head + 1.0;
    if precision == Precision::Single {
        return (sum + tail) * power_of_two(bits);
    }
    let lost = head - (sum - 1.0);
    // Two factors, so that overflow and subnormal results come out by themselves.
    let half = n.mul_add(0.5, ROUNDER).bits();
    (sum + (tail + lost)) * power_of_two(half) * power_of_two(bits - half)
}

/// `m / (m + 2)` for `m = exp(2|x|) - 1`, which keeps its digits near zero.
pub fn tanh<'e, 'c>(x: Real<'e, 'c>, precision: Precision) -> Real<'e, 'c> {
    let Reduced { bits, head, tail, lost, .. } = reduce(x.abs().clamp(Is::GREATER, 20.0) * 2.0, None, precision);
    let power = power_of_two(bits);
    let high = power.mul_add(head, power - 1.0);
    let size = if precision == Precision::Single {
        let m = power.mul_add(tail, high);
        m / (m + 2.0)
    } else {
        let low = power.mul_add(tail, power.mul_add(lost, power.mul_add(head, (power - 1.0) - high)));
        let m = high + low;
        let (divisor, [larger, smaller]) = (m + 2.0, [Is::LESS, Is::GREATER].map(|side| high.clamp(side, 2.0)));
        let (inverse, rest_of_divisor) = (x.constant(1.0) / divisor, ((larger - divisor) + smaller) + low);
        let quotient = m * inverse;
        (-quotient).mul_add(rest_of_divisor, (-quotient).mul_add(divisor, high) + low).mul_add(inverse, quotient)
    };
    (size.bits() | x.bits() & 1 << 63).real()
}
