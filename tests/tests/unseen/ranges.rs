//! Sums that are reversed before their adjoint is known, over the whole exponent range.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use zymase::{grad, par};
use zymase_tests::{assert_panics, assert_within};

/// Enough for several strips.
const TERMS: usize = 60_000;

fn levels(limit: i32, step: usize) -> impl Iterator<Item = f64> {
    (-limit..=limit).step_by(step).map(f64::from)
}

#[test]
fn the_logarithm_of_a_sum_of_any_size() {
    for level in levels(690, 46) {
        // The terms grow, so that the seed changes on the way.
        let term = |index: usize, x: f64| (level + x + (index / 6000) as f64 - 4.0).exp();
        let narrow = |x: &[f32]| (0..black_box(TERMS)).map(|i| term(i, x[i % 3].into())).sum::<f64>().ln();
        assert_within(&grad(narrow, &[0.0f32; 3][..]), &[1.0 / 3.0; 3], 1e-4);
        let wide = |&x: &f64| (0..black_box(TERMS)).map(|i| term(i, 1e-40 * x)).sum::<f64>().ln();
        assert_within(&(grad(wide, &1.0) * 1e40), &[1.0], 1e-10);
    }
}

#[test]
fn a_parallel_sum_with_effects_runs_once_and_is_refused_out_of_range() {
    let calls = AtomicUsize::new(0);
    let term = |x: f32| {
        calls.fetch_add(1, Relaxed);
        f64::from(x).exp()
    };
    let loss = |&x: &f32| par::sum(100, |_| term(x)).ln();
    assert_within(&grad(loss, &-30.0), &[1.0], 1e-6);
    if option_env!("ZYMASE_FORCE_FALLBACK") == Some("1") {
        assert_within(&grad(loss, &-200.0), &[1.0], 1e-6);
    } else {
        assert_panics("leave the range of floats", || grad(loss, &-200.0));
    }
    assert_eq!(calls.into_inner(), 200);
}

#[test]
fn a_batch_goes_through_a_quotient_within_a_divisor() {
    let loss = |&(a, b): &(f64, f64)| a / (1.0 + b / (1.0 + a * b));
    let (_, [first, second]) = zymase::vjp_batch(loss, &(1.0, 2.0), [&1.0, &-2.0]);
    zymase_tests::assert_close(&first, &[0.76, -0.04]);
    zymase_tests::assert_close(&second, &[-1.52, 0.08]);
}

/// std's formula for the value loses digits on this side.
#[test]
fn the_slope_of_atanh_near_minus_one() {
    let gap = 3.0 * 2f64.powi(-40);
    assert_within(&grad(|x: &f64| x.atanh(), &(gap - 1.0)), &[1.0 / (gap * (2.0 - gap))], 1e-12);
}
