//! `zymase::par` on 1, 2 and 4 threads, against serial gradients and closed forms.

mod batches;
mod callers;
mod memory;
mod serial;
mod sums;
mod workloads;
mod writes;

use std::cell::Cell;
use std::fmt::Debug;
use std::sync::LazyLock;

use zymase::par::rayon::{ThreadPool, ThreadPoolBuilder};
use zymase::{Differentiable, jvp, par, value_and_grad};
use zymase_tests::dual::{Dual, Real};
use zymase_tests::modes::direction;
use zymase_tests::{assert_close, bits};

thread_local!(static IS_WORKER: Cell<bool> = const { Cell::new(false) });

static POOLS: LazyLock<[ThreadPool; 3]> = LazyLock::new(|| {
    let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).start_handler(|_| IS_WORKER.set(true));
    pool(3).build_global().unwrap();
    [1, 2, 4].map(|threads| pool(threads).build().unwrap())
});

/// Fails a term that the derivative runs on the test's own thread.
#[inline]
fn on_worker<T>(value: T) -> T {
    assert!(IS_WORKER.get() || option_env!("ZYMASE_FORCE_FALLBACK") == Some("1"), "the loop has lost its threads");
    value
}

/// What `f` returns, which must be the same on this thread, and twice on each pool.
#[track_caller]
fn on_every_pool<R: PartialEq + Debug + Send>(f: &(dyn Fn() -> R + Sync)) -> R {
    let (pools, first) = (&*POOLS, f());
    pools.iter().chain(pools).for_each(|pool| assert!(pool.install(f) == first, "it differs on {pool:?}"));
    first
}

/// The floats of what `f` returns, which must have the same bits on every pool.
#[track_caller]
fn repeatable<R: Differentiable>(f: impl Fn() -> R + Sync) -> Vec<f64> {
    on_every_pool(&|| bits(&f())).into_iter().map(f64::from_bits).collect()
}

/// Checks both modes against the `expected` gradient, and their values against the plain call.
#[track_caller]
fn check(loss: impl Fn(&[f64]) -> f64 + Sync, x: &[f64], expected: &[f64]) {
    let reverse = repeatable(|| value_and_grad(&loss, x));
    assert_eq!(reverse[..1], repeatable(|| loss(x)));
    assert_close(&reverse[1..], expected);
    let along = direction(x);
    let forward = repeatable(|| jvp(&loss, x, &along[..]));
    assert_eq!(forward[0], reverse[0]);
    assert_close(&forward[1], &[expected.iter().zip(along).map(|(slope, step)| slope * step).sum()]);
}

/// `f64` on threads, or dual numbers in plain loops.
trait Number: Real + Send + Sync {
    fn par_sum(n: usize, term: impl Fn(usize) -> Self + Sync) -> Self {
        (0..n).map(term).sum()
    }

    fn par_map<T: Send>(n: usize, item: impl Fn(usize) -> T + Sync) -> Vec<T> {
        (0..n).map(item).collect()
    }

    fn par_chunks<T: Send>(items: &mut [T], length: usize, update: impl Fn(usize, &mut [T]) + Sync) {
        items.chunks_mut(length).enumerate().for_each(|(index, chunk)| update(index, chunk));
    }
}

impl Number for Dual {}

impl Number for f64 {
    fn par_sum(n: usize, term: impl Fn(usize) -> f64 + Sync) -> f64 {
        par::sum(n, |index| term(on_worker(index)))
    }

    fn par_map<T: Send>(n: usize, item: impl Fn(usize) -> T + Sync) -> Vec<T> {
        par::map(n, |index| item(on_worker(index)))
    }

    fn par_chunks<T: Send>(items: &mut [T], length: usize, update: impl Fn(usize, &mut [T]) + Sync) {
        par::for_each_chunk(items, length, |index, chunk| update(on_worker(index), chunk));
    }
}

/// Tests that [`check`] a loss of this many numbers against dual numbers.
macro_rules! losses {
    ($($name:ident: $length:literal, |$x:ident| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            fn loss<T: crate::Number>($x: &[T]) -> T {
                $body
            }
            let x = crate::point($length);
            crate::check(loss, &x, &zymase_tests::dual::gradient(loss, &x));
        }
    )*};
}
use losses;

fn point(length: usize) -> Vec<f64> {
    (0..length).map(|index| (index as f64 * 0.7 + 0.3).sin()).collect()
}
