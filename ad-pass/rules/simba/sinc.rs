//! sin(x) / x and its relative, which are one at zero and lose their slope's digits near it.

use crate::zymase_rules::floats::{epsilon, scalar, wide};
use crate::zymase_rules::series;

#[rule(of = "ComplexField::sinc", given(&self, 1.0))]
#[rule(of = "ComplexField::sinhc", given(&self, -1.0))]
pub fn sinc<T>(x: &T, sign: f64) -> Option<impl FnOnce(T) -> T + use<T>> {
    let x = wide(x);
    if epsilon::<T>().is_some() && x * x < 0.25 { scalar(move || series::sinc(sign * x * x)) } else { None }
}
