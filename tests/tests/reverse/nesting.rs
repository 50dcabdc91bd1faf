//! Derivatives of derivatives.

use std::hint::black_box;

use zymase::{grad, stop_gradient};
use zymase_tests::assert_close;

#[test]
fn the_second_derivative_of_a_loop_that_needs_a_tape() {
    let steps = black_box(6);
    let iterated_sine = |&x: &f64| (0..steps).fold(x, |state: f64, _| state.sin());
    for x in [0.0, 0.8, -2.0] {
        let (mut state, mut first, mut second): (f64, f64, f64) = (x, 1.0, 0.0);
        for _ in 0..steps {
            (state, first, second) =
                (state.sin(), state.cos() * first, state.cos() * second - state.sin() * first * first);
        }
        assert_close(&grad(|x: &f64| grad(iterated_sine, x), &x), &[second]);
    }
}

#[test]
fn a_hessian_vector_product_through_a_vec() {
    let v = [1.0, 0.0];
    let along_v = |x: &Vec<f64>| {
        let gradient = grad(|x: &Vec<f64>| x[0] * x[0] * x[1], x);
        gradient[0] * v[0] + gradient[1] * v[1]
    };
    assert_eq!(grad(along_v, &vec![1.0, 2.0]), [4.0, 2.0]);
}

#[test]
fn an_inner_loss_that_captures_the_outer_variable() {
    // The inner derivative is 1 + 2xy at y = 3, so the outer loss is x + 6x².
    assert_eq!(grad(|&x: &f64| x * grad(|&y: &f64| x + y + x * y * y, &3.0), &2.0), 25.0);
}

#[test]
fn stop_gradient_holds_at_every_level() {
    // With c held, the inner derivative of c·x² is 2cx, whose derivative is 2c.
    assert_eq!(grad(|x: &f64| grad(|&x: &f64| stop_gradient(x) * x * x, x), &3.0), 6.0);
}

#[test]
fn an_inner_adjoint_that_is_zero_still_has_a_derivative() {
    assert_eq!(grad(|x: &f64| grad(|x: &f64| x.sin().powi(2), x), &0.0), 2.0);
}

#[test]
fn one_inner_derivative_at_two_depths() {
    fn slope(x: &f64) -> f64 {
        let power = |&x: &f64| (0..black_box(3)).fold(vec![x], |last, _| vec![last[0] * x])[0];
        grad(power, x)
    }
    // The slope of x⁴ is 4x³.
    assert_eq!(grad(|x: &f64| slope(x) + grad(slope, x), &2.0), 48.0 + 48.0);
}

#[test]
fn the_third_derivative_of_a_loop() {
    let steps = black_box(4);
    let power = |&x: &f64| (0..steps).fold(x, |product, _| product * x);
    assert_eq!(grad(|x: &f64| grad(|x: &f64| grad(power, x), x), &2.0), 240.0);
}
