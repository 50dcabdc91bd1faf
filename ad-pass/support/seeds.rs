//! The provisional seed of a sum that is reversed before its adjoint is known.
//!
//! The true adjoint is often near the sum's reciprocal, as under a logarithm, so a seed of one may leave the range of
//! floats where the true one does not.

use crate::context::{Context, zymase_fail_if};
use core::ffi::c_char;

/// A seed brings a sum to between one and two to this power.
const HIGHEST: i64 = 40;

const fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

fn least(is_narrow: bool) -> f64 {
    if is_narrow { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
}

/// A power of two, which changes no digit. It is `otherwise` if the sum says nothing of the scale.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_seed_for(_: &Context, sum_is_narrow: usize, sum: f64, otherwise: f64) -> f64 {
    let (exponent, limit) = ((sum.abs().to_bits() >> 52) as i64 - 1023, if sum_is_narrow != 0 { 126 } else { 1022 });
    let change = exponent.clamp(0, HIGHEST) - exponent;
    if sum == 0.0 || !sum.is_finite() { otherwise } else { two_to(change.min(limit).max(-limit)) }
}

/// A better seed, if one has done badly for this sum. `size` adds up the sizes of the adjoints that came of it.
pub fn better_than_one(context: &Context, sum: f64, is_narrow: bool, size: impl FnOnce() -> f64) -> Option<f64> {
    let (sum, floor) = (sum.abs(), least(is_narrow));
    let scale = if sum > two_to(HIGHEST) {
        Some(sum).filter(|_| !size().is_finite())?
    } else {
        let size = (sum > 0.0 && sum < two_to(-20)).then(size)?;
        // The largest adjoints may hide small ones that have vanished, and must not overflow for their sake.
        Some(sum.max(size * floor * two_to(24))).filter(|_| sum < two_to(-64) || size < floor * two_to(80))?
    };
    Some(zymase_seed_for(context, 0, scale, 1.0)).filter(|&seed| seed != 1.0)
}

/// Fails if the adjoints have left the range, and `factor`, the true seed over ours, would have kept them in it.
pub fn check(context: &Context, factor: f64, is_narrow: bool, text: *const c_char, size: impl FnOnce() -> f64) {
    let is_lost = match factor.abs() {
        0.0 | f64::INFINITY => false,
        large if large > two_to(64) => size() < least(is_narrow) * two_to(64),
        small => small < two_to(-64) && !size().is_finite(),
    };
    zymase_fail_if(context, is_lost.into(), text);
}
