//! Tests for exact values as rustc and LLVM spell them, and kinks in second derivatives.

use ndarray::{Array2, ArrayView2};
use std::cell::Cell;
use zymase::{accept_branches, grad, hvp, stop_gradient};
use zymase_tests::modes::Mode;
use zymase_tests::{assert_close, assert_panics, assert_within, differences};

const SHORTCUT: &str = "takes a shortcut";

fn sinc(x: f64) -> f64 {
    if x == 0.0 { 1.0 } else { x.sin() / x }
}

/// Each has a shortcut at the origin, and none where just the first entry is zero.
fn guarded(case: usize, w: &[f64]) -> f64 {
    let angle = w.iter().map(|w| w * w).sum::<f64>().sqrt();
    let turned = || angle.cos() + 2.0 * w[0] / angle * angle.sin();
    match case {
        0 if angle > 0.0 => turned(),
        1 if w.iter().any(|&w| w != 0.0) => turned(),
        2 if w != [0.0; 3] => turned(),
        3 if w[1].to_bits() != 0 => turned(),
        4 => w[1..].iter().filter(|&&w| w != 0.0).map(|w| w.sin()).sum(),
        _ => 1.0,
    }
}

#[test]
fn a_guard_is_refused_only_where_it_decides() {
    for (case, mode) in (0..5).flat_map(|case| Mode::BOTH.map(|mode| (case, mode))) {
        let slopes = |w: &[f64]| mode.grad(|w: &[f64]| guarded(case, w), w);
        assert_panics(SHORTCUT, || slopes(&[0.0; 3]));
        let w = [0.0, 0.3, -0.2];
        assert_within(&slopes(&w), &differences::with_step(|w| guarded(case, w), &w, 1e-3), 1e-8);
    }
}

#[test]
fn a_remembered_result_is_refused() {
    let cache = Cell::new((f64::NAN, 0.0));
    let loss = |&x: &f64| {
        if cache.get().0 != x {
            cache.set((x, x.exp()));
        }
        cache.get().1 + x
    };
    assert_eq!(grad(loss, &0.0), 2.0);
    assert_panics(SHORTCUT, || grad(loss, &0.0));
}

#[test]
fn a_branch_can_be_accepted_at_any_order() {
    let loss = |&x: &f64| {
        let own = if stop_gradient(x) == 0.0 { x * x } else { x * x.sin() };
        own + x + accept_branches(|| sinc(x))
    };
    assert_eq!((grad(loss, &0.0), hvp(loss, &0.0, &1.0)), (1.0, 2.0));
}

#[test]
fn a_row_of_padding_stays_zero_through_a_product() {
    let slopes = |rows: &Array2<f64>, weights: &[f64]| {
        let loss = |weights: &[f64]| {
            let hidden = rows.dot(&ArrayView2::from_shape((2, 2), weights).unwrap());
            let norms = hidden.rows().into_iter().map(|row| row.dot(&row).sqrt());
            norms.map(sinc).sum::<f64>()
        };
        (grad(loss, weights), differences::with_step(loss, weights, 1e-3))
    };
    let rows = ndarray::array![[1.0, 2.0], [0.0, 0.0]];
    let (found, expected) = slopes(&rows, &[0.1, 0.2, 0.3, 0.0]);
    assert_within(&found, &expected, 1e-8);
    assert_panics(SHORTCUT, || slopes(&rows, &[0.0; 4]));
}

fn kinked(case: usize, x: &[f64; 2]) -> f64 {
    match case {
        0 => (x[0] * x[0] + x[1] * x[1]).sqrt().powi(2),
        1 => x[0].hypot(x[1]).powi(2),
        2 => x[0].abs() * x[0].abs() + x[1] * x[1],
        3 => x[0].max(0.0).powi(2) + x[0].min(0.0).powi(2),
        4 => sinc(x[0]) * x[1],
        // Huber's loss has an absolute value that it does not use there.
        5 => x.iter().map(|x| if x.abs() < 1.0 { x * x } else { 2.0 * x.abs() - 1.0 }).sum(),
        // A Matérn kernel, with each point's distance to itself.
        _ => {
            let distances = x.iter().flat_map(|a| [*a, 2.0].map(|b| ((a - b) * (a - b)).sqrt()));
            distances.map(|r| (1.0 + r) * (-r).exp()).sum()
        }
    }
}

#[test]
fn a_second_derivative_at_a_kink_is_right_or_refused() {
    let product = |case: usize, x: [f64; 2]| hvp(|x: &[f64; 2]| kinked(case, x), &x, &[1.0, 0.0]);
    for case in 0..4 {
        assert_panics("a root or an absolute value at zero", || product(case, [0.0; 2]));
        assert_close(&product(case, [0.5, 0.0]), &[2.0, 0.0]);
    }
    assert_panics(SHORTCUT, || product(4, [0.0, 1.0]));
    assert_close(&product(5, [0.0; 2]), &[2.0, 0.0]);
    assert_close(&product(6, [0.0; 2]), &[(-2.0f64).exp(), 0.0]);
}
