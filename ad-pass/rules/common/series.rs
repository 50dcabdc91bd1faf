//! Power series, for functions whose closed forms divide zero by zero.

use super::floats::{cos, sin, sqrt};

/// Gauss's ₂F₁(a, b; c; z), to a fixed number of terms. Stopping at a term that is zero would lose that term's slope.
#[inline]
pub fn hypergeometric([a, b, c]: [f64; 3], z: f64, terms: u32) -> f64 {
    let (mut sum, mut term) = (1.0, 1.0);
    for n in 0..terms {
        let n = f64::from(n);
        term *= (a + n) * (b + n) * z / ((c + n) * (n + 1.0));
        sum += term;
    }
    sum
}

/// sin(x) / x, from the `square` of x.
#[inline]
pub fn sinc(square: f64) -> f64 {
    if square < 0.25 { alternating(square, 1.0) } else { sin(sqrt(square)) / sqrt(square) }
}

/// cos(x), from the `square` of x.
#[inline]
pub fn cosine(square: f64) -> f64 {
    if square < 0.25 { alternating(square, 0.0) } else { cos(sqrt(square)) }
}

/// The sum of (-square)ⁿ / (2n + shift)!, for a shift of 0 or 1.
#[inline]
fn alternating(square: f64, shift: f64) -> f64 {
    let mut sum = 1.0;
    for n in (1..9).rev() {
        let last = f64::from(2 * n) + shift;
        sum = 1.0 - sum * square / (last * (last - 1.0));
    }
    sum
}
