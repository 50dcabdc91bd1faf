//! Parallel code that was not written for Zymase, against dual numbers through a serial form of the same loss.

mod iterators;
mod refusals;
mod tasks;
mod threads;

use rayon::ThreadPoolBuilder;

/// Long enough to be split unevenly for four threads.
fn point() -> Vec<f64> {
    (0..37).map(|index| (f64::from(index) * 0.7 + 0.3).sin()).collect()
}

/// Runs `test` in pools of 1, 2 and 4 threads, and then on a thread of no pool.
fn on_each_pool(test: impl Fn() + Sync) {
    for threads in [1, 2, 4] {
        ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(&test);
    }
    test();
}

/// Checks both modes of a parallel loss against `fn serial<T: Real>(x: &[T]) -> T`.
macro_rules! assert_agrees {
    ($parallel:expr, $serial:path) => {{
        let x = $crate::point();
        $crate::on_each_pool(|| {
            let (value, gradient) = zymase_tests::modes::value_and_grad($parallel, &x[..]);
            zymase_tests::assert_close(&value, &[$serial(&x)]);
            zymase_tests::assert_close(&gradient, &zymase_tests::dual::gradient(|x| $serial(x), &x));
        });
    }};
}
use assert_agrees;
