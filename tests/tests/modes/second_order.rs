//! Second derivatives in all four pairs of modes, and each function of the crate inside another.

use std::hint::black_box;

use ndarray::{Array2, array};
use zymase::{
    grad, hessian, hvp, jacobian, jvp, jvp_batch, jvp_into, sparse_jacobian, stop_gradient, to_flat, vjp, vjp_batch,
};
use zymase_tests::dual::{self, Real};
use zymase_tests::modes::direction;
use zymase_tests::pairs::{check_pairs, dot};
use zymase_tests::{NARROW, WIDE, assert_close, assert_panics, layouts};

use crate::batches::recurrence;
use crate::forward::Model;

#[test]
fn a_monomial() {
    check_pairs(|x: &[f64; 2]| x[0] * x[0] * x[1], &[1.0, 2.0], &[1.0, 0.0], &[4.0, 2.0], WIDE);
}

#[test]
fn a_recurrence_on_the_heap() {
    fn loss<T: Real>(x: &[T]) -> T {
        recurrence(x).into_iter().map(|state| state * state).sum()
    }
    for x in [vec![0.3, -1.2, 0.8, 2.0, -0.4], vec![1.0, 0.0, 0.0]] {
        let v = direction(&x);
        let product: Vec<f64> = dual::hessian(loss, &x).iter().map(|row| dot(row, &v)).collect();
        check_pairs(|x: &Vec<f64>| loss(x), &x, &v, &product, WIDE);
    }
}

#[test]
fn a_struct_of_both_widths() {
    let loss = |m: &Model| f64::from(m.weights[0] * m.weights[1]) * m.scale.unwrap().powi(m.steps as i32);
    let x = Model { weights: vec![2.0, 3.0], scale: Some(5.0), steps: 2 };
    let v = Model { weights: vec![1.0, 10.0], scale: Some(100.0), steps: 0 };
    check_pairs(loss, &x, &v, &[3250.0, 2025.0, 1430.0], NARROW);
}

#[test]
fn arrays_whose_layouts_differ() {
    let (point, direction) = (array![[1.0, 2.0], [3.0, 4.0]], array![[1.0, -1.0], [0.5, 2.0]]);
    let cubes = |x: &Array2<f64>| x.fold(0.0, |sum, v| sum + v * v * v);
    for x in layouts(&point) {
        for v in layouts(&direction) {
            check_pairs(cubes, &x, &v, &to_flat(&(6.0 * &point * &direction)), WIDE);
        }
    }
}

#[test]
fn an_enum_that_takes_the_slow_path() {
    enum Value {
        Float(f64),
        Boxed(Box<f64>),
    }
    let loss = |&x: &f64| {
        let values = black_box([Value::Float(x.sin()), Value::Boxed(Box::new(x * x))]);
        let number = |value: &Value| match value {
            Value::Float(float) => *float,
            Value::Boxed(boxed) => **boxed,
        };
        values.iter().map(number).product::<f64>()
    };
    let x: f64 = 0.7;
    check_pairs(loss, &x, &1.0, &[(2.0 - x * x) * x.sin() + 4.0 * x * x.cos()], WIDE);
}

#[test]
fn stop_gradient_holds_at_both_levels() {
    check_pairs(|&x: &f64| stop_gradient(x) * x * x, &3.0, &1.0, &[6.0], WIDE);
}

#[test]
fn a_first_derivative_that_is_zero_still_has_a_derivative() {
    check_pairs(|x: &[f64; 2]| x[0].sin().powi(2) + x[0] * x[1], &[0.0; 2], &[1.0, 10.0], &[12.0, 1.0], WIDE);
}

#[test]
fn an_inner_closure_that_captures_the_outer_variable() {
    // The inner derivative is 1 + 2xy at y = 3, so the outer function is x + 6x².
    let reverse = |&x: &f64| x * grad(|&y: &f64| x + y + x * y * y, &3.0);
    let forward = |&x: &f64| x * jvp(|&y: &f64| x + y + x * y * y, &3.0, &1.0).1;
    assert_eq!([grad(reverse, &2.0), grad(forward, &2.0)], [25.0; 2]);
    assert_eq!([jvp(reverse, &2.0, &1.0).1, jvp(forward, &2.0, &1.0).1], [25.0; 2]);
}

#[test]
fn a_direction_or_a_seed_that_depends_on_the_outer_variable() {
    let cubes = |x: &Vec<f64>| x.iter().map(|v| v * v * v).collect::<Vec<_>>();
    // Each of the four is 3x³.
    let f = |x: &Vec<f64>| {
        let (mut y, mut written) = (vec![0.0; x.len()], vec![0.0; x.len()]);
        jvp_into(cubes, x, x, &mut y, &mut written);
        let [_, tangent] = jvp_batch(cubes, x, [&y, x]).1;
        let [gradient, _] = vjp_batch(cubes, x, [x, &y]).1;
        [written, tangent, gradient, vjp(cubes, x, x).1].iter().flatten().sum::<f64>()
    };
    assert_eq!(zymase_tests::modes::grad(f, &vec![1.0, 2.0]), [36.0, 144.0]);
}

#[test]
fn whole_matrices_inside_a_loss() {
    let f = |x: &[f64]| vec![x[0] * x[0] * x[1], x[1] * x[1] * x[1]];
    // The entries are 2x₀x₁, 3x₁² and 2x₀.
    let loss = |x: &[f64]| {
        let sparse = sparse_jacobian(f, x);
        jacobian(f, x)[[0, 0]] + sparse.get(1, 1).unwrap() + hessian(|x: &[f64]| f(x)[0], x)[[0, 1]]
    };
    assert_close(&zymase_tests::modes::grad(loss, &[2.0, 5.0][..]), &[12.0, 34.0]);
}

#[test]
fn hvp_takes_borrowed_forms_and_a_loss_with_aux_and_runs_it_once() {
    let mut runs = 0;
    let mut run = |v: &[f64]| {
        let loss = |&(a, w): &(&f64, &[f64])| {
            runs += 1;
            (a * w[0] * w[1], "aux")
        };
        hvp(loss, &(&2.0, &[3.0, 5.0][..]), &(&1.0, v))
    };
    assert_panics("`v.1`: expected length 2, found 1", || run(&[1.0]));
    assert_eq!(run(&[10.0, 100.0]), (350.0, vec![205.0, 23.0]));
    assert_eq!(runs, 1);
}

/// The usual forms of these slopes have derivatives that cancel here.
#[test]
fn second_derivatives_keep_their_digits_near_zero_and_far_from_it() {
    let loss =
        |x: &[f64; 6]| x[0].tanh() + x[1].asin() + x[2].acos() + x[3].atanh() + x[4].hypot(1.0) + 1f64.hypot(x[5]);
    for small in [0.0, 1e-90, -1e-20, 1e-9, 0.3, -0.5, 0.9_f64] {
        let (large, rest) = (if small == 0.0 { -1.0 } else { small.recip() }, 1.0 - small * small);
        let expected = [
            -2.0 * small.tanh() / small.cosh().powi(2),
            small / rest.powf(1.5),
            -small / rest.powf(1.5),
            2.0 * small / (rest * rest),
            large.hypot(1.0).powi(-3),
            small.hypot(1.0).powi(-3),
        ];
        let found = hvp(loss, &[small, small, small, small, large, small], &[1.0; 6]);
        for (found, expected) in found.into_iter().zip(expected) {
            assert!((found - expected).abs() <= 1e-13 * expected.abs(), "at {small}: {found} is not {expected}");
        }
    }
}
