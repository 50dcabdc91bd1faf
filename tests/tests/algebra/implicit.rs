//! Roots and fixed points.

use ndarray::{Array1, Array2, array};
use zymase::implicit::{fixed_point, root};
use zymase::{checkpoint, hvp, to_flat};
use zymase_tests::differences::{self, TOLERANCE};
use zymase_tests::modes::grad;
use zymase_tests::pairs::check_both_orders;
use zymase_tests::{NARROW, assert_close, assert_panics, assert_within};

fn cube_root(a: f64) -> f64 {
    // Bisection's own derivative is zero.
    let bisect = || {
        let halve = |(low, high): (f64, f64), _| match low.midpoint(high) {
            middle if middle.powi(3) < a => (middle, high),
            middle => (low, middle),
        };
        (0..200).fold((0.0, 10.0), halve).0
    };
    root(|x, a| x * x * x - a, &a, bisect)
}

#[test]
fn a_root_by_bisection_to_third_order() {
    let f = |&a: &f64| cube_root(a);
    assert_close(&grad(f, &8.0), &[1.0 / 12.0]);
    assert_close(&zymase::jvp(|a| hvp(f, a, &1.0), &8.0, &1.0), &[-1.0 / 144.0, 10.0 / 27.0 / 256.0]);
    assert_panics("singular", || zymase::grad(|&a: &f64| root(|x, a| x * x * x - a, &a, || 0.0), &0.0));
}

#[test]
fn a_fixed_point_of_several_unknowns_from_an_active_start() {
    let loss = |p: &Vec<f64>| {
        let step = |x: &[f64; 3], p: &Vec<f64>| [0, 1, 2].map(|i| p[i] * (x[(i + 1) % 3] + p[3]).tanh() + 0.1 * x[i]);
        let x = fixed_point(step, p, [p[0], p[1], 0.0], 1e-15, 1000).unwrap();
        x[0] * x[1] + x[2].powi(3) * p[0]
    };
    check_both_orders(loss, &vec![0.5, -0.4, 0.7, 0.3]);
    // Here GMRES is done after one step, whose own derivative would be wrong.
    check_both_orders(loss, &vec![0.0, 0.0, 0.0, 0.3]);
}

#[test]
fn the_curvature_of_an_equilibrium_layer() {
    let step = |u: &Array1<f64>, w: &Array2<f64>| (w.dot(u) + 1.0).mapv(f64::tanh);
    let loss = |w: &Array2<f64>| fixed_point(step, w, Array1::zeros(2), 1e-15, 1000).unwrap().sum();
    let w = array![[0.1, 0.2], [0.3, -0.1]];
    let slope = |w: &[f64]| zymase::grad(loss, &Array2::from_shape_vec((2, 2), w.to_vec()).unwrap())[(0, 1)];
    assert_within(
        &hvp(loss, &w, &array![[0.0, 1.0], [0.0, 0.0]]),
        &differences::gradient(slope, &to_flat(&w)),
        TOLERANCE,
    );
}

#[test]
fn equations_and_unknowns_in_very_different_units() {
    for [row, unit] in [[1e-16, 1.0], [1e-12, 1.0], [1.0, 1e14], [1e9, 1e-9]] {
        let residual = move |u: &[f64; 2], p: &[f64; 2]| [u[0] + u[1] / unit - p[0], row * (u[0] - u[1] / unit - p[1])];
        let solution = |p: &[f64; 2]| root(residual, p, || [(p[0] + p[1]) / 2.0, unit * (p[0] - p[1]) / 2.0]);
        assert_close(
            &grad(
                |p: &[f64; 2]| {
                    let [a, b] = solution(p);
                    a + 3.0 * b / unit
                },
                &[1.0, 2.0],
            ),
            &[2.0, -1.0],
        );
    }
}

/// The last of `size` unknowns that fall by a factor of 3.7 each, from a solver that is off by `error`.
fn decayed(size: usize, error: f64) -> impl Fn(&f64) -> f64 {
    move |source| {
        let residual = |u: &Vec<f64>, source: &f64| {
            let row = |i: usize| if i > 0 { u[i - 1] } else { *source } - 4.0 * u[i] + u.get(i + 1).unwrap_or(&0.0);
            (0..u.len()).map(row).collect()
        };
        let solve = || {
            let mut u = vec![0.0; size + 2];
            u[size] = 1.0;
            (0..size).rev().for_each(|i| u[i] = 4.0 * u[i + 1] - u[i + 2]);
            (1..=size).map(|i| u[i] / u[0] * source * (1.0 + error)).collect()
        };
        root(residual, source, solve)[size - 1]
    }
}

#[test]
fn a_component_far_below_the_others_keeps_its_slope() {
    for size in [10, 60, 300] {
        let exact = decayed(size, 0.0)(&1.0);
        assert_close(&(grad(decayed(size, 0.0), &2.0) / exact), &[1.0]);
        assert_close(&(grad(decayed(size, 1e-4), &2.0) / exact), &[1.0]);
        assert_panics("did not converge", || zymase::grad(decayed(size, 0.5), &2.0));
    }
}

#[test]
fn a_solver_that_stops_short_gets_the_true_slope_or_an_error() {
    let slope = |a: f64, found: f64| grad(|a: &f64| root(|x: &f64, a| x.exp() - 1.0 - a, a, || found), &a);
    for error in [0.0, 3e-16, 1e-9, -1e-4] {
        assert_close(&slope(0.0, error), &[1.0]);
        assert_close(&slope(9.0, 10_f64.ln() + 50.0 * error), &[0.1]);
    }
    for found in [2.0, 66.0, f64::NAN] {
        for expected in ["did not converge", "algebra/implicit.rs:", "help:"] {
            assert_panics(expected, || slope(9.0, found));
        }
    }
}

#[test]
fn a_slow_contraction_in_single_precision() {
    let size = 40;
    let loss = |source: &Array1<f32>| {
        let step = |u: &Array1<f32>, source: &Array1<f32>| {
            let at = |index: usize| u.get(index).copied().unwrap_or(0.0);
            Array1::from_shape_fn(u.len(), |i| 0.5 * (at(i.wrapping_sub(1)) + at(i + 1) + source[i]))
        };
        fixed_point(step, source, Array1::zeros(source.len()), 1e-5, 100_000).unwrap()[0]
    };
    let expected: Vec<f64> = (0..size).map(|index| (size - index) as f64 / (size + 1) as f64).collect();
    assert_within(&zymase::grad(loss, &Array1::from_elem(size, 0.01)), &expected, 10.0 * NARROW);
}

#[test]
fn an_iteration_that_does_not_converge_is_an_error() {
    let failure = fixed_point(|x: &Array1<f64>, a: &f64| x * *a, &-1.0, array![1.0], 1e-9, 50).unwrap_err();
    assert_eq!((failure.steps, failure.change), (50, 2.0));
    assert!(fixed_point(|x: &f64, _: &f64| x.sqrt(), &0.0, -1.0, 1e-9, 50).is_err());
}

#[test]
fn implicit_steps_under_checkpoints() {
    let loss = |&rate: &f64| {
        let step = |old: f64| {
            root(|new: &f64, &(old, rate): &(f64, f64)| new - old + rate * new, &(old, rate), || old / (1.0 + rate))
        };
        (0..4).fold(1.0, |state, _| checkpoint(|| step(state)))
    };
    assert_close(&zymase::grad(loss, &1.0), &[-4.0 / 32.0]);
}

#[test]
fn an_active_value_that_the_equation_captures_is_refused() {
    let loss = |&a: &f64| if a > 0.0 { root(move |x: &f64, b: &f64| a * x - b, &1.0, || 1.0 / a) } else { a };
    assert_panics("the rule does not cover", || zymase::grad(loss, &2.0));
}
