//! rayon's parallel iterators and ndarray's parallel `Zip`.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ndarray::{Array1, ArrayView1, Zip};
use rayon::prelude::*;
use zymase::{grad, hvp};
use zymase_tests::dual::Real;
use zymase_tests::{assert_close, assert_panics, modes};

use crate::{assert_agrees, on_each_pool, point};

fn scaled_sines<T: Real>(x: &[T]) -> T {
    x.iter().map(|&item| item.sin() * x[0]).sum()
}

#[test]
fn a_sum_with_a_shared_parameter() {
    assert_agrees!(|x: &[f64]| x.par_iter().map(|item| item.sin() * x[0]).sum::<f64>(), scaled_sines);
}

#[test]
fn zip_enumerate_filter_fold_and_reduce() {
    fn serial<T: Real>(x: &[T]) -> T {
        let kept = x.iter().zip(&x[1..]).enumerate().filter(|(_, (a, _))| a.value() > -0.5);
        kept.map(|(index, (&a, &b))| a * b * (0.01 * index as f64) + 1.0).product()
    }
    let loss = |x: &[f64]| {
        let kept = x.par_iter().zip(&x[1..]).enumerate().filter(|(_, (a, _))| **a > -0.5);
        let factors = kept.fold(|| 1.0, |product, (index, (a, b))| product * (a * b * (0.01 * index as f64) + 1.0));
        factors.reduce(|| 1.0, |a, b| a * b)
    };
    assert_agrees!(loss, serial);
}

#[test]
fn collecting_and_updating_in_place() {
    fn serial<T: Real>(x: &[T]) -> T {
        let cells: Vec<T> = x.iter().map(|&item| (item * x[1]).exp() * x[2]).collect();
        cells.chunks(5).zip(x.chunks(5)).flat_map(|(cells, x)| cells.iter().map(|&it| (it + x[0]).sin())).sum()
    }
    let loss = |x: &[f64]| {
        let mut cells: Vec<f64> = (0..x.len()).into_par_iter().map(|index| x[index] * x[1]).collect();
        cells.par_iter_mut().for_each(|cell| *cell = cell.exp() * x[2]);
        let chunks = cells.par_chunks_mut(5).zip(x.par_chunks(5));
        chunks.for_each(|(cells, x)| cells.iter_mut().for_each(|cell| *cell += x[0]));
        cells.into_par_iter().map(f64::sin).sum::<f64>()
    };
    assert_agrees!(loss, serial);
}

#[test]
fn a_collection_of_unknown_length() {
    fn serial<T: Real>(x: &[T]) -> T {
        let kept = x.iter().filter(|item| item.value() > 0.0).map(|&item| item * item);
        kept.enumerate().map(|(rank, square)| square * rank as f64).sum()
    }
    let loss = |x: &[f64]| {
        let kept: Vec<f64> = x.par_iter().filter(|item| **item > 0.0).map(|item| item * item).collect();
        kept.iter().enumerate().map(|(rank, square)| square * rank as f64).sum::<f64>()
    };
    assert_agrees!(loss, serial);
}

#[test]
fn scratch_for_each_job_and_a_loop_within_a_loop() {
    fn serial<T: Real>(x: &[T]) -> T {
        x.iter().map(|&a| x.iter().map(|&b| (a * b).sin()).sum::<T>().exp() * 1e-3).sum()
    }
    let loss = |x: &[f64]| {
        let term = |scratch: &mut Vec<f64>, a: &f64| {
            scratch.clear();
            scratch.extend(x.iter().map(|b| a * b));
            scratch.par_iter().map(|product| product.sin()).sum::<f64>().exp() * 1e-3
        };
        x.par_iter().map_init(Vec::new, term).sum::<f64>()
    };
    assert_agrees!(loss, serial);
}

#[test]
fn accumulators_behind_a_lock_and_in_an_atomic() {
    let loss = |x: &[f64]| {
        let (locked, atomic) = (Mutex::new(0.0), AtomicU64::new(0));
        x.par_iter().for_each(|item| {
            let term = item.sin() * x[0];
            *locked.lock().unwrap() += 0.25 * term;
            atomic.fetch_update(Relaxed, Relaxed, |sum| Some((f64::from_bits(sum) + 0.75 * term).to_bits())).unwrap();
        });
        locked.into_inner().unwrap() + f64::from_bits(atomic.into_inner())
    };
    assert_agrees!(loss, scaled_sines);
}

#[test]
fn ndarrays_parallel_zip() {
    let loss = |x: &[f64]| {
        let (view, mut sines) = (ArrayView1::from(x), Array1::zeros(x.len()));
        Zip::from(&mut sines).and(view).par_for_each(|sine, item| *sine = item.sin());
        let terms = Zip::from(&sines).par_map_collect(|sine| sine * x[0]);
        Zip::from(&terms).par_fold(|| 0.0, |sum, term| sum + term, |a, b| a + b)
    };
    assert_agrees!(loss, scaled_sines);
}

#[test]
fn a_histogram_from_a_vector_for_each_job() {
    fn serial<T: Real>(x: &[T]) -> T {
        (0..3).map(|bin| x.iter().skip(bin).step_by(3).map(|&item| item * x[0]).sum::<T>()).product()
    }
    let loss = |x: &[f64]| {
        let add = |mut bins: Vec<f64>, (index, item): (usize, &f64)| {
            bins[index % 3] += item * x[0];
            bins
        };
        let merge = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(&b).map(|(a, b)| a + b).collect();
        let bins = x.par_iter().enumerate().with_max_len(1).fold(|| vec![0.0; 3], add).reduce(|| vec![0.0; 3], merge);
        bins.iter().product::<f64>()
    };
    assert_agrees!(loss, serial);
}

/// A term counts only on a worker, which the test's own thread is not.
#[test]
fn iterators_and_joins_keep_their_threads() {
    // The slow path has only that thread.
    let counts = || rayon::current_thread_index().is_some() || option_env!("ZYMASE_FORCE_FALLBACK") == Some("1");
    let term = |item: &f64| if counts() { item * item } else { 0.0 };
    let loss = |x: &[f64]| {
        let (a, b) = rayon::join(|| term(&x[0]), || term(&x[1]));
        a + b + x[2..].par_iter().map(term).sum::<f64>()
    };
    let x: Vec<f64> = (0..1000).map(f64::from).collect();
    assert_eq!(modes::grad(loss, &x[..]), x.iter().map(|item| 2.0 * item).collect::<Vec<_>>());
}

#[test]
fn second_derivatives() {
    let (x, loss) = (point(), |x: &Vec<f64>| x.par_iter().map(|item| item.powi(3)).sum::<f64>().powi(2));
    let (cubes, squares): (f64, f64) = (x.iter().map(|it| it.powi(3)).sum(), x.iter().map(|it| it * it).sum());
    let expected: Vec<f64> = x.iter().map(|it| 18.0 * it * it * squares + 12.0 * cubes * it).collect();
    on_each_pool(|| {
        assert_close(&hvp(loss, &x, &vec![1.0; x.len()]), &expected);
        assert_close(&grad(|x: &Vec<f64>| grad(loss, x).iter().sum::<f64>(), &x), &expected);
    });
}

/// Each item must be dropped at most once, however the work was split.
#[test]
fn a_panic_reaches_the_caller_and_the_next_call_is_right() {
    let term = |item: Box<f64>| if *item > 5.0 { panic!("{item} is too large") } else { *item * *item };
    let boxed = |x: &[f64]| x.iter().copied().map(Box::new).collect::<Vec<_>>();
    let gradient = |x: &[f64]| grad(|x: &[f64]| boxed(x).into_par_iter().map(term).sum::<f64>(), x);
    on_each_pool(|| {
        assert_panics("7 is too large", || gradient(&[7.0, 1.0, 2.0, 3.0]));
        assert_panics("7 is too large", || gradient(&[1.0, 2.0, 3.0, 7.0]));
        assert_eq!(gradient(&[1.0, 2.0, 3.0, 4.0]), [2.0, 4.0, 6.0, 8.0]);
    });
}
