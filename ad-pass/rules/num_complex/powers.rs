//! Roots on the axes and powers with an exponent of zero, where the crate takes shortcuts.

use crate::Complex;
use crate::zymase_rules::floats::{atan2, cos, exp, hypot, log, sin};
use crate::zymase_rules::generic::{following, is_plain, wide};
use num_traits::Float;

fn power<T: Float>(z: Complex<T>, exponent: Complex<f64>) -> Option<impl FnOnce(Complex<T>) -> Complex<T>> {
    let (x, y) = (wide(z.re), wide(z.im));
    (is_plain::<T>() && hypot(x, y).is_normal()).then_some(move |value: Complex<T>| {
        let Complex { re, im } = exponent * Complex::new(log(hypot(x, y)), atan2(y, x));
        Complex::new(following(value.re, exp(re) * cos(im)), following(value.im, exp(re) * sin(im)))
    })
}

#[rule(of = "Complex::sqrt", given(self, 2.0))]
#[rule(of = "Complex::cbrt", given(self, 3.0))]
pub fn root<T: Float>(z: Complex<T>, degree: f64) -> Option<impl FnOnce(Complex<T>) -> Complex<T>> {
    if z.re.is_zero() || z.im.is_zero() { power(z, Complex::new(1.0 / degree, 0.0)) } else { None }
}

#[rule(of = "Complex::powf", given(self, exp, T::zero()))]
#[rule(of = "Complex::powc", given(self, exp.re, exp.im))]
pub fn zeroth_power<T: Float>(z: Complex<T>, re: T, im: T) -> Option<impl FnOnce(Complex<T>) -> Complex<T>> {
    if re.is_zero() && im.is_zero() { power(z, Complex::new(wide(re), wide(im))) } else { None }
}
