//! Splits `0..n` into blocks, and runs them as a parallel loop (`docs/internals/requests.md`).

use std::ops::Range;

use rayon::prelude::*;
use zymase_abi::request::promise;

use crate::calls::primitives::{__zymase_parallel, Iteration};

/// Enough for threads to share out uneven work.
pub const FEW: usize = 64;
/// A block adds up `f32` adjoints in `f32`, and a sum of this many keeps five digits.
const LONGEST: usize = 2048;
/// Each costs a derivative a few words.
const MOST: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Blocks {
    pub n: usize,
    length: usize,
    pub count: usize,
}

/// The promises of `__zymase_parallel`.
#[repr(i32)]
pub enum Writes {
    /// The output, and what that points to.
    Through = promise::THROUGH_OUTPUT,
    Only = promise::ONLY_OUTPUT,
}

impl Blocks {
    #[inline]
    pub fn of(n: usize) -> Self {
        Self::of_length(n, n.div_ceil(FEW).min(n.isqrt()).min(LONGEST).max(n.div_ceil(MOST)))
    }

    #[inline]
    pub fn of_length(n: usize, length: usize) -> Self {
        let length = length.max(1);
        Self { n, length, count: n.div_ceil(length) }
    }

    /// It is never empty.
    #[inline]
    pub fn range(self, block: usize) -> Range<usize> {
        let first = block * self.length;
        first..first + self.length.min(self.n - first)
    }

    /// Returns the sum of `block(b)` over all blocks, in their order.
    #[inline]
    pub fn run<F: Fn(usize) -> f64 + Sync>(self, block: &F, writes: Writes, output: *mut u8, size: usize) -> f64 {
        let env = std::ptr::from_ref(block).cast_mut().cast();
        // SAFETY: `iteration` only borrows the closure, which any thread may call.
        unsafe { __zymase_parallel(self.count, iteration::<F>, env, on_rayon, output, size, writes as i32) }
    }
}

unsafe extern "C-unwind" fn iteration<F: Fn(usize) -> f64>(env: *mut u8, index: usize) -> f64 {
    // SAFETY: `run` passes its closure.
    unsafe { (*env.cast::<F>())(index) }
}

/// The pass knows it by name, and leaves it as it is.
#[inline(never)]
unsafe extern "C-unwind" fn on_rayon(count: usize, iteration: Iteration, env: *mut u8) -> f64 {
    let env = Shared(env);
    // SAFETY: the caller made `env` for `iteration`, on any thread.
    let run = |index: usize| unsafe { iteration(env.at(0), index) };
    let results: Vec<f64> = (0..count).into_par_iter().with_max_len(1).map(run).collect();
    results.into_iter().fold(0.0, |sum, result| sum + result)
}

/// The pass finds the runner among the functions whose address is taken, and gives it rayon's own iterators too.
#[expect(dead_code)]
static RUNNER: unsafe extern "C-unwind" fn(usize, Iteration, *mut u8) -> f64 = on_rayon;

/// Memory of which each block has its own part.
pub struct Shared<T>(pub *mut T);

// SAFETY: it only lets an item be used on another thread.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Copy for Shared<T> {}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Shared<T> {
    #[inline]
    pub fn at(self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_cover_the_range_and_none_is_empty() {
        for n in [0, 1, 63, 64, 65, 4097, 15_728_640, usize::MAX] {
            let blocks = Blocks::of(n);
            let end = (0..blocks.count).map(|block| blocks.range(block)).fold(0, |end, range| {
                assert!(range.start == end && !range.is_empty(), "{range:?} of {n}");
                range.end
            });
            assert!(end == n && blocks.count <= MOST);
        }
    }
}
