//! Sums, maps and in-place updates on rayon's threads, inside or outside a loss.
//!
//! A derivative runs both of its sweeps on those threads. Values and derivatives have the same bits on every run and
//! for every number of threads, because the work is split, and its results are added, in a way that depends on `n` alone.
//!
//! ```
//! use zymase::par;
//!
//! let points: Vec<f64> = (0..1000).map(f64::from).collect();
//! let loss = |slope: &f64| par::sum(points.len(), |i| slope * points[i]);
//! assert_eq!(zymase::value_and_grad(loss, &2.0), (999_000.0, 499_500.0));
//! ```
//!
//! The work goes to rayon's current pool. `RAYON_NUM_THREADS` sets the size of the global one; for another, call
//! `grad` inside `ThreadPool::install`. A panic in a closure reaches the caller.

mod blocks;
mod collect;
mod sums;

use std::slice;

use rand::{Rng as _, SeedableRng};
pub use {rand, rayon};

use crate::values::differentiable::Owned;
use blocks::{Blocks, Shared, Writes};

/// A stream of random numbers. Draw from it with [`rand::RngExt`], or with any distribution of `rand_distr`.
///
/// ```
/// use zymase::par::{self, rand::RngExt};
///
/// let mut rng: par::Rng = par::stream(7, 0);
/// let heads = (0..1000).filter(|_| rng.random_bool(0.5)).count();
/// assert!((450..550).contains(&heads));
/// ```
pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// The sum of `term(i)` for `i` in `0..n`.
///
/// A term is a float or any owned differentiable value, whose floats are added one by one. Any other field, such as
/// an integer, is not added: it comes from the first term. Terms that are one `f32` are added in `f64`.
///
/// ```
/// assert_eq!(zymase::par::sum(5, |i| [1.0, i as f64]), [5.0, 10.0]);
/// ```
///
/// # Panics
/// If two terms differ in shape, naming the field. If `n` is zero and the type does not fix the shape: see [`sum_onto`].
#[inline]
#[track_caller]
pub fn sum<T: Owned + Send>(n: usize, term: impl Fn(usize) -> T + Sync) -> T {
    sums::sum(n, &term).expect("par::sum of no terms has no shape; give it one with par::sum_onto")
}

/// `zero` plus the [`sum`] of the terms, of which there may be none.
///
/// ```
/// let rows: Vec<Vec<f64>> = Vec::new();
/// assert_eq!(zymase::par::sum_onto(vec![0.0; 2], rows.len(), |i| rows[i].clone()), [0.0, 0.0]);
/// ```
///
/// # Panics
/// If a term differs in shape from `zero`, naming the field.
#[inline]
#[track_caller]
pub fn sum_onto<T: Owned + Send>(mut zero: T, n: usize, term: impl Fn(usize) -> T + Sync) -> T {
    if let Some(total) = sums::sum(n, &term) {
        sums::add(&mut zero, &total);
    }
    zero
}

/// A [`sum`] whose term `i` gets the random numbers of [`stream(seed, i)`](stream).
///
/// ```
/// use zymase::par::{self, rand::RngExt};
///
/// let mean = |scale: &f64| par::sum_seeded(10_000, 7, |_, rng| scale * rng.random::<f64>()) / 10_000.0;
/// assert!((zymase::grad(mean, &3.0) - 0.5).abs() < 0.02);
/// ```
#[inline]
#[track_caller]
pub fn sum_seeded<T: Owned + Send>(n: usize, seed: u64, term: impl Fn(usize, &mut Rng) -> T + Sync) -> T {
    sum(n, move |index| term(index, &mut stream(seed, index)))
}

/// The random numbers for one index. They depend on nothing but the two arguments.
///
/// ```
/// use zymase::par::{rand::RngExt, stream};
///
/// let draw = |index| stream(7, index).random::<f64>();
/// assert!(draw(0) == draw(0) && draw(0) != draw(1));
/// ```
#[inline]
pub fn stream(seed: u64, index: usize) -> Rng {
    // Scrambled first, or seed 1 would give index 0 the numbers that seed 0 gives index 1.
    Rng::seed_from_u64(Rng::seed_from_u64(seed).next_u64() ^ index as u64)
}

/// The vector of `item(i)` for `i` in `0..n`.
///
/// ```
/// assert_eq!(zymase::par::map(4, |i| i * i), [0, 1, 4, 9]);
/// ```
#[inline]
pub fn map<T: Send>(n: usize, item: impl Fn(usize) -> T + Sync) -> Vec<T> {
    collect::collect(Blocks::of(n), &item)
}

/// Calls `update(i, chunk)` on the `i`th run of `length` items, of which the last may be shorter.
///
/// ```
/// let loss = |rate: &f64| {
///     let mut cells = vec![1.0; 1000];
///     zymase::par::for_each_chunk(&mut cells, 100, |_, chunk| chunk.iter_mut().for_each(|cell| *cell *= rate));
///     cells.iter().sum::<f64>()
/// };
/// assert_eq!(zymase::grad(loss, &2.0), 1000.0);
/// ```
///
/// # Panics
/// If `length` is zero.
#[inline]
#[track_caller]
pub fn for_each_chunk<T: Send>(items: &mut [T], length: usize, update: impl Fn(usize, &mut [T]) + Sync) {
    assert!(length != 0, "par::for_each_chunk needs a chunk length of at least 1");
    let (count, bytes, start) = (items.len(), size_of_val(items), Shared(items.as_mut_ptr()));
    let blocks = Blocks::of(count.div_ceil(length));
    let block = move |block: usize| {
        for index in blocks.range(block) {
            let first = index * length;
            // SAFETY: each index comes once, and its chunk is inside `items` and apart from all others.
            update(index, unsafe { slice::from_raw_parts_mut(start.at(first), length.min(count - first)) });
        }
        0.0
    };
    blocks.run(&block, Writes::Through, start.at(0).cast(), bytes);
}
