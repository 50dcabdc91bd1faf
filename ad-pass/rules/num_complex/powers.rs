//! Roots on the axes, and powers of zero or to zero, where the crate takes shortcuts.

use crate::Complex;
use crate::zymase_rules::floats::{atan2, cos, exp, hypot, log, sin};
use crate::zymase_rules::generic::{following, is_plain, wide};
use num_traits::Float;

fn power<T: Float>(z: Complex<T>, exponent: Complex<f64>) -> Option<impl FnOnce(Complex<T>) -> Complex<T>> {
    let z = Complex::new(wide(z.re), wide(z.im));
    let is_whole = exponent.im == 0.0 && exponent.re >= 1.0 && exponent.re == f64::from(exponent.re as u32);
    let is_origin = z.re == 0.0 && z.im == 0.0;
    (is_plain::<T>() && if is_origin { is_whole } else { hypot(z.re, z.im).is_normal() }).then_some(
        move |value: Complex<T>| {
            let formula = if is_origin {
                z.powu(exponent.re as u32)
            } else {
                let Complex { re, im } = exponent * Complex::new(log(hypot(z.re, z.im)), atan2(z.im, z.re));
                Complex::new(exp(re) * cos(im), exp(re) * sin(im))
            };
            Complex::new(following(value.re, formula.re), following(value.im, formula.im))
        },
    )
}

#[rule(of = "Complex::sqrt", given(self, 2.0))]
#[rule(of = "Complex::cbrt", given(self, 3.0))]
pub fn root<T: Float>(z: Complex<T>, degree: f64) -> Option<impl FnOnce(Complex<T>) -> Complex<T>> {
    if z.re.is_zero() || z.im.is_zero() { power(z, Complex::new(1.0 / degree, 0.0)) } else { None }
}

#[rule(of = "Complex::powf", given(self, exp, T::zero()))]
#[rule(of = "Complex::powc", given(self, exp.re, exp.im))]
pub fn power_with_a_zero<T: Float>(z: Complex<T>, re: T, im: T) -> Option<impl FnOnce(Complex<T>) -> Complex<T>> {
    if (re.is_zero() && im.is_zero()) || (z.re.is_zero() && z.im.is_zero()) {
        power(z, Complex::new(wide(re), wide(im)))
    } else {
        None
    }
}
