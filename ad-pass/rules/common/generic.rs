//! Floats that are known only by the traits of `num-traits`.

use super::floats::{epsilon, follow, movement};
use num_traits::Float;

/// False for dual numbers and the like, which get no rules.
#[inline(always)]
pub fn is_plain<F>() -> bool {
    epsilon::<F>().is_some()
}

#[inline(always)]
pub fn wide<F: Float>(x: F) -> f64 {
    x.to_f64().unwrap_or(f64::NAN)
}

/// The constant `value`, with the derivative of `formula`. Subtracting zero keeps the sign of a zero.
#[inline(always)]
pub fn following<F: Float>(value: F, formula: f64) -> F {
    value - F::from(movement(-follow(wide(value), formula))).unwrap_or(F::zero())
}
