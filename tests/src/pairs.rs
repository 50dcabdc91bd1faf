//! Checks of second derivatives, in all four pairs of modes.

use zymase::{Argument, Owned, grad, hvp, jvp, to_flat, vjp};

use crate::differences::{self, TOLERANCE};
use crate::modes::{self, direction};
use crate::{assert_close, assert_within};

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Compares each pair's answer with `product`, the Hessian times `v`.
#[track_caller]
pub fn check_pairs<X: Argument + Owned>(f: impl Fn(&X) -> f64 + Copy, x: &X, v: &X, product: &[f64], tolerance: f64) {
    let u = direction(x);
    assert_within(&hvp(f, x, v), product, tolerance);
    assert_within(&reverse_over_reverse(f, x, v), product, tolerance);
    assert_within(&reverse_over_forward(f, x, v), product, tolerance);
    assert_within(&forward_over_forward(f, x, v, &u), &[dot(product, &to_flat(&u))], tolerance);
}

pub fn reverse_over_reverse<X: Argument + Owned>(f: impl Fn(&X) -> f64 + Copy, x: &X, v: &X) -> X {
    vjp(|x: &X| grad(f, x), x, v).1
}

pub fn reverse_over_forward<X: Argument + Owned>(f: impl Fn(&X) -> f64 + Copy, x: &X, v: &X) -> X {
    grad(slope(f, v), x)
}

pub fn forward_over_forward<X: Argument + Owned>(f: impl Fn(&X) -> f64 + Copy, x: &X, v: &X, u: &X) -> f64 {
    jvp(slope(f, v), x, u).1
}

fn slope<X: Argument + Owned>(f: impl Fn(&X) -> f64 + Copy, v: &X) -> impl Fn(&X) -> f64 {
    move |x| jvp(f, x, v).1
}

/// Checks both modes against differences of the loss, and all four pairs against differences of the gradient.
#[track_caller]
pub fn check_both_orders(f: impl Fn(&Vec<f64>) -> f64 + Copy, x: &Vec<f64>) {
    let ((value, gradient), v) = (modes::value_and_grad(f, x), direction(x));
    assert_close(&value, &[f(x)]);
    assert_within(&gradient, &differences::gradient(|x| f(&x.to_vec()), x), TOLERANCE);
    let product = differences::gradient(|x| dot(&modes::grad(f, &x.to_vec()), &v), x);
    check_pairs(f, x, &v, &product, TOLERANCE);
}
