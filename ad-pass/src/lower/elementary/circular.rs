//! `sin` and `cos`, from `x = n π/2 + r` and Taylor's series in `r`.

use super::real::{Bits, Precision, ROUNDER, Real, inverse_factorial};
use std::f64::consts::FRAC_2_PI;
use zymase_core::ir::FloatComparison as Is;

/// Up to here, `n` has 16 bits.
const LARGEST: f64 = 1e5;
const WORD: f64 = 1.0 / (1u64 << 32) as f64;
/// The binary digits of π/2 in four parts. The multiples of the first three are exact.
const QUARTER_TURN: [f64; 4] = [
    0x1_921F_B544_u64 as f64 * WORD,
    0x42D1_8469_u64 as f64 * WORD * WORD,
    0x898C_C517_u64 as f64 * WORD * WORD * WORD,
    0x01B8_39A2_5204_9C11_u64 as f64 * WORD * WORD * WORD * WORD * WORD,
];

/// The coefficients of every other power, from `first` to `last`.
fn alternating(first: u32, last: u32) -> impl Iterator<Item = f64> {
    (first..=last)
        .step_by(2)
        .map(|power| if power % 4 < 2 { inverse_factorial(power) } else { -inverse_factorial(power) })
}

/// Also returns whether the operand must be left to the library.
pub fn sin_cos<'e, 'c>(x: Real<'e, 'c>, precision: Precision) -> ([Real<'e, 'c>; 2], Bits<'e, 'c>) {
    let rounded = x.mul_add(FRAC_2_PI, ROUNDER);
    let (n, quadrant) = (rounded - ROUNDER, rounded.bits());
    let exact = n.mul_add(-QUARTER_TURN[0], x);
    let [sin, cos] = if precision == Precision::Single {
        let r = n.mul_add(-(QUARTER_TURN[1] + QUARTER_TURN[2]), exact);
        let square = r * r;
        [(r * square).mul_add(square.polynomial(alternating(3, 11)), r), square.polynomial(alternating(0, 10))]
    } else {
        let (r, rest) = QUARTER_TURN[1..3].iter().fold((exact, n * -QUARTER_TURN[3]), |(r, rest), &part| {
            let less = n.mul_add(-part, r);
            (less, rest + n.mul_add(-part, r - less))
        });
        let (square, half) = (r * r, r * -0.5);
        let parabola = half.mul_add(r, 1.0);
        let bend = (square * square).mul_add(square.polynomial(alternating(4, 16)), -r * rest);
        [
            r + (r * square).mul_add(square.polynomial(alternating(3, 17)), rest * parabola),
            parabola + (half.mul_add(r, x.constant(1.0) - parabola) + bend),
        ]
    };
    let is_even = (quadrant & 1).is_zero();
    let signed = |size: Real<'e, 'c>, quadrant: Bits<'e, 'c>| (size.bits() ^ (quadrant & 2) << 62).real();
    // The sine of a zero keeps its sign.
    let sin = x.is(Is::EQUAL, 0.0).choose(x, sin);
    let both = [signed(is_even.choose(sin, cos), quadrant), signed(is_even.choose(cos, sin), quadrant + 1)];
    (both, x.abs().is(Is::GREATER, LARGEST))
}
