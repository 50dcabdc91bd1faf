//! What a rule keeps or borrows for the reverse sweep, and functions that may fail.

use std::cell::Cell;
use std::error::Error;

use zymase::{checkpoint, jvp, lend, rule};
use zymase_tests::modes::grad;
use zymase_tests::pairs::check_pairs;
use zymase_tests::{WIDE, assert_close, assert_panics};

thread_local! {
    static MADE: Cell<u32> = const { Cell::new(0) };
    static DROPPED: Cell<u32> = const { Cell::new(0) };
}

/// It is not `Clone`, and it borrows both a constant and a parameter that varies.
struct Factors<'a> {
    weights: &'a Weights,
    x: &'a [f64],
    exponentials: Vec<f64>,
}

impl Drop for Factors<'_> {
    fn drop(&mut self) {
        assert_eq!(self.x.len(), self.weights.0.len());
        DROPPED.set(DROPPED.get() + 1);
    }
}

struct Weights(Vec<f64>);

/// The sum of `weight * x * exp(x)`.
#[rule(keep = factor, reverse = total_reverse, borrowed(weights))]
fn total(weights: &Weights, x: &[f64]) -> Result<f64, Box<dyn Error>> {
    factor(weights, x).0
}

fn factor<'a>(weights: &'a Weights, x: &'a [f64]) -> (Result<f64, Box<dyn Error>>, Factors<'a>) {
    MADE.set(MADE.get() + 1);
    let exponentials: Vec<f64> = x.iter().map(|x| x.exp()).collect();
    let sum = (0..x.len()).map(|i| weights.0[i] * x[i] * exponentials[i]).sum();
    (if x[0] < 0.0 { Err("negative".into()) } else { Ok(sum) }, Factors { weights, x, exponentials })
}

fn total_reverse(_: &Weights, _: &[f64], _: &f64, dy: &f64, kept: &Factors) -> Vec<f64> {
    (0..kept.x.len()).map(|i| dy * kept.weights.0[i] * (1.0 + kept.x[i]) * kept.exponentials[i]).collect()
}

/// The vector that the rule is given is gone before the reverse sweep.
fn loss(weights: &Weights, x: &[f64; 2]) -> f64 {
    let copy = x.to_vec();
    total(weights, &copy).unwrap_or(3.0 * x[0])
}

#[test]
fn state_is_made_once_and_dropped_once() {
    let weights = Weights(vec![2.0, 3.0]);
    let gradient = |x| lend(&weights, || zymase::grad(|x| loss(&weights, x), &x));
    assert_close(&gradient([0.0, 1.0]), &[2.0, 6.0 * 1_f64.exp()]);
    assert_eq!(gradient([-1.0, 1.0]), [3.0, 0.0]);
    assert_close(&jvp(|x| loss(&weights, x), &[0.0, 0.0], &[1.0, 10.0]).1, &[32.0]);
    assert_eq!([MADE.get(), DROPPED.get()], [3, 3]);
}

#[rule(forward = weighted_forward, borrowed(weights))]
fn weighted(weights: &[f64], x: f64) -> f64 {
    weights[1] * x
}

fn weighted_forward(weights: &[f64], x: &f64, _: &f64, dx: &f64) -> f64 {
    (weights[0] + x) * dx
}

#[test]
fn a_borrow_serves_a_replay_and_a_second_derivative() {
    let weights = vec![2.0, 3.0];
    lend(&weights[..], || {
        assert_eq!(zymase::grad(|&x: &f64| checkpoint(|| weighted(&weights, x)), &0.0), 2.0);
        assert_eq!(zymase::hvp(|&x: &f64| weighted(&weights, x), &0.0, &5.0), 5.0);
    });
}

#[test]
fn a_borrow_that_may_have_ended_is_refused() {
    let made_inside = |x: &[f64; 2]| {
        let weights = Weights(vec![2.0, 3.0]);
        lend(&weights, || loss(&weights, x))
    };
    assert_panics("state.rs:34", || zymase::grad(made_inside, &[1.0, 1.0]));
    assert_eq!(DROPPED.get(), 0, "its destructor would have read what is gone");
}

#[rule(keep = with_cosine, reverse = sine_reverse)]
fn sine(x: f64) -> Option<f64> {
    with_cosine(&x).0
}

fn with_cosine(&x: &f64) -> (Option<f64>, f64) {
    ((x >= 0.0).then(|| x.sin()), x.cos())
}

fn sine_reverse(_: &f64, _: &Option<f64>, dy: &Option<f64>, cosine: &f64) -> f64 {
    dy.map_or(0.0, |dy| dy * cosine)
}

#[test]
fn state_varies_for_a_second_derivative() {
    let f = |&x: &f64| sine(x).unwrap_or(x * x);
    for (x, slope, curvature) in [(0.0, 1.0, 0.0), (1.0, 1_f64.cos(), -(1_f64.sin())), (-1.0, -2.0, 2.0)] {
        assert_close(&grad(f, &x), &[slope]);
        check_pairs(f, &x, &1.0, &[curvature], WIDE);
    }
}
