//! Distributions at a shape of one and at their centres, and quantiles that are found by a search.

use crate::distribution::{Continuous, ContinuousCDF, StudentsT};
use crate::zymase_rules::floats::{Lack, exp, implicit, lgamma, log, log1p, movement, scalar, sqrt, undefined_if};
use crate::zymase_rules::{incomplete, series};
use core::f64::consts::PI;
use num_traits::Float;

#[derive(Clone, Copy)]
pub enum Scale {
    Plain,
    Logarithmic,
}

fn density(scale: Scale, logarithm: impl FnOnce() -> f64) -> Option<impl FnOnce(f64) -> f64> {
    scalar(move || if matches!(scale, Scale::Plain) { exp(logarithm()) } else { logarithm() })
}

#[rule(of = "Gamma::pdf", given(self.shape, self.rate, x, rules::Scale::Plain))]
#[rule(of = "Gamma::ln_pdf", given(self.shape, self.rate, x, rules::Scale::Logarithmic))]
pub fn gamma(shape: f64, rate: f64, x: f64, scale: Scale) -> Option<impl FnOnce(f64) -> f64> {
    let logarithm = move || shape * log(rate) + (shape - 1.0) * log(x) - rate * x - lgamma(shape);
    if shape == 1.0 && x > 0.0 && x.is_finite() { density(scale, logarithm) } else { None }
}

#[rule(of = "InverseGamma::pdf", given(self.shape, self.rate, x))]
pub fn inverse_gamma(shape: f64, rate: f64, x: f64) -> Option<impl FnOnce(f64) -> f64> {
    let logarithm = move || shape * log(rate) - (shape + 1.0) * log(x) - rate / x - lgamma(shape);
    if shape == 1.0 && x > 0.0 && x.is_finite() { density(Scale::Plain, logarithm) } else { None }
}

fn is_uniform_at(a: f64, b: f64, x: f64) -> bool {
    a == 1.0 && b == 1.0 && 0.0 < x && x < 1.0
}

#[rule(of = "Beta::pdf", given(self.shape_a, self.shape_b, x, rules::Scale::Plain))]
#[rule(of = "Beta::ln_pdf", given(self.shape_a, self.shape_b, x, rules::Scale::Logarithmic))]
pub fn beta(a: f64, b: f64, x: f64, scale: Scale) -> Option<impl FnOnce(f64) -> f64> {
    let logarithm = move || (a - 1.0) * log(x) + (b - 1.0) * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b);
    if is_uniform_at(a, b, x) { density(scale, logarithm) } else { None }
}

#[rule(of = "Beta::cdf", given(self.shape_a, self.shape_b, x))]
#[rule(of = "Beta::sf", given(self.shape_b, self.shape_a, 1.0 - x))]
pub fn beta_share(a: f64, b: f64, x: f64) -> Option<impl FnOnce(f64) -> f64> {
    if is_uniform_at(a, b, x) { scalar(move || incomplete::beta(a, b, x).lower()) } else { None }
}

/// The crate goes through the square of the distance from the centre.
#[rule(of = "StudentsT::cdf", given(self, x, 1.0))]
#[rule(of = "StudentsT::sf", given(self, x, -1.0))]
pub fn student_share(t: &StudentsT, x: f64, sign: f64) -> Option<impl FnOnce(f64) -> f64 + use<>> {
    let (freedom, k) = (t.freedom(), sign * (x - t.location()) / t.scale());
    let share = move || {
        let peak = exp(lgamma((freedom + 1.0) / 2.0) - lgamma(freedom / 2.0)) / sqrt(freedom * PI);
        0.5 + k * peak * series::hypergeometric([0.5, (freedom + 1.0) / 2.0, 1.5], -k * k / freedom, 20)
    };
    if freedom.is_finite() && k * k < 0.1 * freedom.min(1.0) { scalar(share) } else { None }
}

#[rule(of = "Gamma::inverse_cdf", given(self, p))]
#[rule(of = "InverseGamma::inverse_cdf", given(self, p))]
#[rule(of = "Chi::inverse_cdf", given(self, p))]
#[rule(of = "StudentsT::inverse_cdf", given(self, x))]
pub fn quantile<D: Continuous<f64, f64> + ContinuousCDF<f64, f64>>(of: &D, p: f64) -> Option<impl FnOnce(f64) -> f64> {
    Some(move |root: f64| implicit(root, exp(of.ln_pdf(root)), |x| if p > 0.5 { -of.sf(x) - p } else { of.cdf(x) - p }))
}

/// The trait's own method bisects, and has no density to divide by.
#[rule(of = "ContinuousCDF::inverse_cdf", given(self, p))]
pub fn bisected<K: Float, T: Float, D: ContinuousCDF<K, T> + ?Sized>(of: &D, p: T) -> Option<impl FnOnce(K) -> K> {
    Some(move |root: K| {
        let residual = (of.cdf(root) - p).to_f64().unwrap_or(0.0);
        root - K::from(undefined_if(true, movement(residual), Lack::Bisection)).unwrap_or(K::zero())
    })
}

/// The crate goes through the size of the distance from the centre.
#[rule(of = "Laplace::cdf", given((x - self.location) / self.scale))]
#[rule(of = "Laplace::sf", given((self.location - x) / self.scale))]
pub fn laplace_share(distance: f64) -> Option<impl FnOnce(f64) -> f64> {
    if distance == 0.0 { scalar(move || 0.5 + distance / 2.0) } else { None }
}
