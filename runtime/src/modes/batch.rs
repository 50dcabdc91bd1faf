//! The shadows of an argument in several directions at once.

use std::array;

use crate::values::differentiable::Differentiable;
use crate::values::float::{Float, Width};
use crate::values::pairing::{self, Entry, Pairing};
use crate::values::walk::Stop;

/// The first of several directions or seeds that does not have the shape that it must have.
pub struct Mismatch {
    pub direction: usize,
    pub stop: Stop,
}

/// `N` consecutive numbers for each float of an argument, which lets the pass vectorise across directions.
#[cfg_attr(not(feature = "ndarray"), expect(dead_code, reason = "the entries point into the buffers"))]
pub struct Batch<const N: usize> {
    entries: Vec<Entry>,
    /// The shadows of the `f32` runs, one run after another.
    pub narrow: Vec<[f32; N]>,
    /// Likewise for `f64`.
    pub wide: Vec<[f64; N]>,
}

impl<const N: usize> Batch<N> {
    /// Zeros for each of `runs`.
    pub fn zeros(runs: &[Entry]) -> Self {
        let (mut narrow_floats, mut wide_floats) = (0, 0);
        for run in runs {
            *if run.narrow.is_null() { &mut wide_floats } else { &mut narrow_floats } += run.floats;
        }
        let (mut narrow, mut wide) = (zeros::<f32, N>(narrow_floats), zeros::<f64, N>(wide_floats));
        let (mut next_narrow, mut next_wide) = (narrow.as_mut_ptr(), wide.as_mut_ptr());
        let mut entries = Vec::with_capacity(runs.len());
        for run in runs {
            let mut entry = Entry { floats: run.floats, origin: run.origin, ..Entry::EMPTY };
            if !run.narrow.is_null() {
                (entry.narrow, next_narrow) = (next_narrow.cast(), next_narrow.wrapping_add(run.floats));
            } else if !run.wide.is_null() {
                (entry.wide, next_wide) = (next_wide.cast(), next_wide.wrapping_add(run.floats));
            }
            entries.push(entry);
        }
        Self { entries, narrow, wide }
    }

    /// The tangents of `x` along each of `directions`.
    pub fn of_directions<X: Differentiable + ?Sized>(x: &X, directions: [&X; N]) -> Result<Self, Mismatch> {
        let mut pairings = array::from_fn(|_| Pairing::default());
        for (number, (direction, pairing)) in directions.into_iter().zip(&mut pairings).enumerate() {
            pairing::pair_direction(x, direction, pairing).map_err(|stop| Mismatch { direction: number, stop })?;
        }
        // SAFETY: the directions are still borrowed.
        Ok(unsafe { Self::copy_of(&mut pairings) })
    }

    /// The floats of the values that `pairings` point into.
    ///
    /// # Safety
    /// Those values are still borrowed.
    pub unsafe fn copy_of(pairings: &mut [Pairing; N]) -> Self {
        pairings.iter_mut().for_each(|pairing| unsafe { pairing.load() });
        let batch = Self::zeros(&pairings[0].entries);
        batch.for_each_pair(pairings, |own, other| unsafe { *own = *other }, |own, other| unsafe { *own = *other });
        batch
    }

    /// Entries for the argument that the batch was made from. They may be written through.
    #[inline]
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Adds each direction to the gradient of its pairing.
    ///
    /// # Safety
    /// Those gradients are still exclusively borrowed.
    pub unsafe fn add_to(&self, pairings: [Pairing; N]) {
        self.for_each_pair(&pairings, |own, other| unsafe { *other += *own }, |own, other| unsafe { *other += *own });
        pairings.into_iter().for_each(|pairing| unsafe { pairing.finish() });
    }

    /// Gives each number of the batch, in one pass over it, beside the matching shadow of that direction's pairing.
    #[inline]
    fn for_each_pair(
        &self,
        pairings: &[Pairing; N],
        narrow: impl Fn(*mut f32, *mut f32),
        wide: impl Fn(*mut f64, *mut f64),
    ) {
        #[inline]
        fn run<T, const N: usize>(own: *mut T, others: [*mut T; N], floats: usize, f: impl Fn(*mut T, *mut T)) {
            for index in 0..floats {
                for (direction, other) in others.iter().enumerate() {
                    f(own.wrapping_add(index * N + direction), other.wrapping_add(index));
                }
            }
        }
        let outline = |entry: &Entry| (entry.floats, entry.origin, entry.narrow.is_null());
        let is_alike = |pairing: &Pairing| self.entries.iter().map(outline).eq(pairing.entries.iter().map(outline));
        assert!(pairings.iter().all(is_alike), "`Wrapper::inner` must return the same field every time");
        for (index, own) in self.entries.iter().enumerate() {
            if own.narrow.is_null() {
                run(own.wide, pairings.each_ref().map(|pairing| pairing.entries[index].wide), own.floats, &wide);
            } else {
                run(own.narrow, pairings.each_ref().map(|pairing| pairing.entries[index].narrow), own.floats, &narrow);
            }
        }
    }
}

impl Batch<1> {
    /// Marks these numbers as the results of a forward request, whose tangents go where `runs` point.
    ///
    /// # Safety
    /// The batch was made from `runs`, which are writable and outlive the request.
    #[inline]
    pub unsafe fn mark_as_results(&self, runs: &[Entry]) {
        for (own, run) in self.entries.iter().zip(runs) {
            if run.narrow.is_null() {
                (0..run.floats).for_each(|index| unsafe { (*own.wide.add(index)).output(run.wide.add(index)) });
            } else {
                (0..run.floats).for_each(|index| unsafe { (*own.narrow.add(index)).output(run.narrow.add(index)) });
            }
        }
    }
}

/// `count` groups of zeros.
#[inline]
pub fn zeros<T: Float, const N: usize>(count: usize) -> Vec<[T; N]> {
    // SAFETY: all-zero bits are a float.
    unsafe { Box::new_zeroed_slice(count).assume_init() }.into_vec()
}
