//! Special functions that take shortcuts, stop a continued fraction at whole parameters, or search for a root.

use crate::function::gamma::digamma;
use crate::zymase_rules::floats::{erf, erfc, exp, follow, implicit, movement, scalar};
use crate::zymase_rules::incomplete;
use core::f64::consts::FRAC_2_SQRT_PI;

#[rule(of = "erf::erf", given(x))]
pub fn error_function(x: f64) -> Option<impl FnOnce(f64) -> f64> {
    scalar(move || erf(x))
}

#[rule(of = "erf::erfc", given(x))]
pub fn complement(x: f64) -> Option<impl FnOnce(f64) -> f64> {
    scalar(move || erfc(x))
}

#[rule(of = "erf::erf_inv", given(x))]
pub fn inverse_error_function(y: f64) -> Option<impl FnOnce(f64) -> f64> {
    Some(move |root: f64| implicit(root, FRAC_2_SQRT_PI * exp(-root * root), |x| erf(x) - y))
}

#[rule(of = "erf::erfc_inv", given(x))]
pub fn inverse_complement(y: f64) -> Option<impl FnOnce(f64) -> f64> {
    Some(move |root: f64| implicit(root, -FRAC_2_SQRT_PI * exp(-root * root), |x| erfc(x) - y))
}

#[rule(of = "gamma::checked_gamma_lr", given(a, x, false))]
#[rule(of = "gamma::checked_gamma_ur", given(a, x, true))]
pub fn incomplete_gamma<E>(a: f64, x: f64, is_upper: bool) -> Option<impl FnOnce(Result<f64, E>) -> Result<f64, E>> {
    Some(move |value: Result<f64, E>| {
        let (value, tail) = (value?, incomplete::gamma(a, x));
        Ok(follow(value, if is_upper { tail.upper() } else { tail.lower() }))
    })
}

#[rule(of = "beta::checked_beta_reg", given(a, b, x))]
pub fn incomplete_beta<E>(a: f64, b: f64, x: f64) -> Option<impl FnOnce(Result<f64, E>) -> Result<f64, E>> {
    (0.0 < x && x < 1.0).then_some(move |value: Result<f64, E>| Ok(follow(value?, incomplete::beta(a, b, x).lower())))
}

#[rule(of = "beta::inv_beta_reg", given(a, b, x))]
pub fn inverse_beta(a: f64, b: f64, p: f64) -> Option<impl FnOnce(f64) -> f64> {
    Some(move |root: f64| incomplete::beta_quantile(root, a, b, movement(p)))
}

#[rule(of = "gamma::inv_digamma", given(x))]
pub fn inverse_digamma(y: f64) -> Option<impl FnOnce(f64) -> f64> {
    Some(move |root: f64| implicit(root, trigamma(root), |x| digamma(x) - y))
}

fn trigamma(x: f64) -> f64 {
    const SHIFT: u8 = 20;
    let (near, far) = ((0..SHIFT).map(|n| x + f64::from(n)), 1.0 / (x + f64::from(SHIFT)));
    let square = far * far;
    let series = 1.0 / 6.0 - square * (1.0 / 30.0 - square * (1.0 / 42.0 - square / 30.0));
    near.map(|x| 1.0 / (x * x)).sum::<f64>() + far + square / 2.0 + far * square * series
}

#[rule(of = "gamma::sample_unchecked", given(shape, rate))]
pub fn gamma_draw(shape: f64, rate: f64) -> Option<impl FnOnce(f64) -> f64> {
    Some(move |draw: f64| incomplete::gamma_draw(draw, shape, 1.0 / rate))
}
