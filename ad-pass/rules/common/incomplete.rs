//! The incomplete gamma and beta functions, and the draws that they are the distribution functions of.
//!
//! Their continued fractions end at whole parameters, but the derivatives in those parameters do not. So each is taken
//! to a depth that is fixed beforehand.

use super::floats::{constant, exp, implicit, lgamma, log, log1p, sqrt, value_of};

const MOST_TERMS: u32 = 1_000_000;

/// The smaller side of a distribution function, which keeps its digits.
#[derive(Clone, Copy)]
pub struct Tail {
    pub is_upper: bool,
    pub logarithm: f64,
}

impl Tail {
    #[inline]
    pub fn lower(self) -> f64 {
        if self.is_upper { 1.0 - exp(self.logarithm) } else { exp(self.logarithm) }
    }

    #[inline]
    pub fn upper(self) -> f64 {
        Tail { is_upper: !self.is_upper, ..self }.lower()
    }

    /// The slope of the tail's logarithm, from the logarithm of the density.
    #[inline]
    fn slope(self, density: f64) -> f64 {
        exp(density - self.logarithm) * if self.is_upper { -1.0 } else { 1.0 }
    }
}

#[inline]
fn depth(terms: f64) -> u32 {
    (constant(terms) as u32).min(MOST_TERMS)
}

/// Of the gamma distribution with this `shape` and a scale of one.
#[inline]
pub fn gamma(shape: f64, x: f64) -> Tail {
    let (is_upper, front) = (x > shape + 1.0, shape * log(x) - x - lgamma(shape));
    let rest = if is_upper {
        let mut below = 0.0;
        for n in (1..depth(15.0 + 110.0 / x + 3.0 * sqrt(shape))).rev() {
            let n = f64::from(n);
            below = n * (n - shape) / (x + 2.0 * n + 1.0 - shape - below);
        }
        1.0 / (x + 1.0 - shape - below)
    } else {
        let (mut sum, mut term) = (1.0, 1.0);
        for n in 1..MOST_TERMS {
            term *= x / (shape + f64::from(n));
            sum += term;
            // A small `x` makes terms small long before it does their derivatives.
            if n > 3 && term < 1e-17 * sum {
                break;
            }
        }
        sum / shape
    };
    Tail { is_upper, logarithm: front + log(rest) }
}

#[inline]
fn log_beta(a: f64, b: f64) -> f64 {
    lgamma(a) + lgamma(b) - lgamma(a + b)
}

/// Of the beta distribution, for `x` strictly between zero and one.
#[inline]
pub fn beta(a: f64, b: f64, x: f64) -> Tail {
    let (is_upper, front) = (x > (a + 1.0) / (a + b + 2.0), a * log(x) + b * log1p(-x) - log_beta(a, b));
    let (a, b, x) = if is_upper { (b, a, 1.0 - x) } else { (a, b, x) };
    let mut below = 1.0;
    for n in (0..depth(30.0 + 4.0 * sqrt(a + b))).rev() {
        let (n, middle) = (f64::from(n), a + f64::from(2 * n + 1));
        below = 1.0 + (n + 1.0) * (b - n - 1.0) * x / (middle * (middle + 1.0) * below);
        below = 1.0 - (a + n) * (a + b + n) * x / ((middle - 1.0) * middle * below);
    }
    Tail { is_upper, logarithm: front - log(a * below) }
}

/// A `draw` from the gamma distribution. It moves with the parameters so that its quantile stays the same.
#[inline]
pub fn gamma_draw(draw: f64, shape: f64, scale: f64) -> f64 {
    let (x, fixed) = (constant(draw / scale), constant(shape));
    if !x.is_normal() {
        return constant(draw);
    }
    // In the logarithm, the slope is in range also for the tiny draws of a small shape.
    let slope = gamma(fixed, x).slope(fixed * log(x) - x - lgamma(fixed));
    let moved = implicit(0.0, slope, |step| gamma(shape, x * exp(step)).logarithm);
    value_of(draw, scale * x * exp(moved))
}

/// The quantile `x` of the beta distribution, as the parameters move and the probability does by `movement`.
#[inline]
pub fn beta_quantile(x: f64, a: f64, b: f64, movement: f64) -> f64 {
    let (x, [p, q]) = (constant(x), [constant(a), constant(b)]);
    if !(x.is_normal() && x < 1.0) {
        return x;
    }
    let tail = beta(p, q, x);
    let slope = tail.slope(p * log(x) + (q - 1.0) * log1p(-x) - log_beta(p, q));
    // A tail that has underflowed would make NaN of a zero.
    let share = movement * tail.slope(0.0).clamp(-1e300, 1e300);
    let moved = implicit(0.0, slope, |step| beta(a, b, x * exp(step)).logarithm - log1p(share));
    value_of(x, x * exp(moved))
}
