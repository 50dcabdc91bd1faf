//! `zymase::par` on 1, 2 and 4 threads, against serial gradients and closed forms.

mod sums;

use std::fmt::Debug;
use std::sync::LazyLock;

use zymase::par::rayon::{ThreadPool, ThreadPoolBuilder};
use zymase::{Differentiable, jvp, to_flat, value_and_grad};
use zymase_tests::modes::direction;
use zymase_tests::{assert_close, bits};

static POOLS: LazyLock<[ThreadPool; 3]> =
    LazyLock::new(|| [1, 2, 4].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap()));

/// What `f` returns, which must be the same twice on each pool.
#[track_caller]
fn on_every_pool<R: PartialEq + Debug + Send>(f: &(dyn Fn() -> R + Sync)) -> R {
    let first = POOLS[0].install(f);
    POOLS.iter().chain(&*POOLS).for_each(|pool| assert_eq!(pool.install(f), first));
    first
}

/// The floats of what `f` returns, which must have the same bits on every pool.
#[track_caller]
fn repeatable<R: Differentiable>(f: impl Fn() -> R + Sync) -> Vec<f64> {
    on_every_pool(&|| bits(&f())).into_iter().map(f64::from_bits).collect()
}

/// Checks both modes against the `expected` gradient, and the value against the plain call.
#[track_caller]
fn check(loss: impl Fn(&[f64]) -> f64 + Sync, x: &[f64], expected: &[f64]) {
    let along = direction(x);
    let (reverse, forward) = (repeatable(|| value_and_grad(&loss, x)), repeatable(|| jvp(&loss, x, &along[..])));
    assert_eq!([reverse[0], forward[0]], [repeatable(|| loss(x))[0]; 2]);
    assert_close(&reverse[1..], expected);
    assert_close(&forward[1], &[expected.iter().zip(to_flat(&along)).map(|(slope, step)| slope * step).sum()]);
}

fn point(length: usize) -> Vec<f64> {
    (0..length).map(|index| (index as f64 * 0.7 + 0.3).sin()).collect()
}
