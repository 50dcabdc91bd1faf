//! The shadows of an argument in several directions at once.

use std::ops::AddAssign;

use crate::plan::{Entry, Plan};

use crate::walk::Stop;
use crate::{Differentiable, Float, plan};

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

    /// The tangents of `x` along each of `directions`, or the number of the first that does not match `x`.
    pub fn of_directions<X: Differentiable + ?Sized>(x: &X, directions: [&X; N]) -> Result<Self, (usize, Stop)> {
        let mut batch = None;
        for (lane, direction) in directions.into_iter().enumerate() {
            let mut plan = Plan::default();
            plan::pair_direction(x, direction, &mut plan).map_err(|stop| (lane, stop))?;
            // SAFETY: `direction` is still borrowed.
            unsafe {
                plan.load();
                batch.get_or_insert_with(|| Self::zeros(&plan.entries)).load(lane, &plan);
            }
        }
        Ok(batch.expect("a batch is not empty"))
    }

    /// Entries for the argument that the batch was made from. They may be written through.
    #[inline]
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Copies the shadows of `plan` into one lane.
    ///
    /// # Safety
    /// The value that `plan` was paired with is still borrowed.
    pub unsafe fn load(&mut self, lane: usize, plan: &Plan) {
        unsafe fn copy<T: Copy, const N: usize>(lane: usize, batch: *mut T, run: *mut T, floats: usize) {
            for index in 0..floats {
                unsafe { *batch.add(index * N + lane) = *run.add(index) };
            }
        }
        for (own, run) in self.runs(lane, plan) {
            // SAFETY: `runs` has compared the two.
            if run.narrow.is_null() {
                unsafe { copy::<f64, N>(lane, own.wide, run.wide, run.floats) }
            } else {
                unsafe { copy::<f32, N>(lane, own.narrow, run.narrow, run.floats) }
            }
        }
    }

    /// Adds one lane to the gradient that `plan` was paired with.
    ///
    /// # Safety
    /// That gradient is still exclusively borrowed.
    pub unsafe fn add_to(&self, lane: usize, plan: Plan) {
        unsafe fn add<T: Copy + AddAssign, const N: usize>(lane: usize, batch: *mut T, run: *mut T, floats: usize) {
            for index in 0..floats {
                unsafe { *run.add(index) += *batch.add(index * N + lane) };
            }
        }
        for (own, run) in self.runs(lane, &plan) {
            // SAFETY: `runs` has compared the two.
            if run.narrow.is_null() {
                unsafe { add::<f64, N>(lane, own.wide, run.wide, run.floats) }
            } else {
                unsafe { add::<f32, N>(lane, own.narrow, run.narrow, run.floats) }
            }
        }
        unsafe { plan.finish() }
    }

    /// Each entry beside `plan`'s. Only a `Wrapper` that changes its answer can make them differ.
    #[inline]
    fn runs<'a>(&'a self, lane: usize, plan: &'a Plan) -> impl Iterator<Item = (&'a Entry, &'a Entry)> {
        let outline = |entry: &Entry| (entry.floats, entry.origin, entry.narrow.is_null());
        let alike = self.entries.iter().map(outline).eq(plan.entries.iter().map(outline));
        assert!(lane < N && alike, "`Wrapper::inner` must return the same field every time");
        self.entries.iter().zip(&plan.entries)
    }
}

/// `count` groups of zeros.
#[inline]
pub fn zeros<T: Float, const N: usize>(count: usize) -> Vec<[T; N]> {
    // SAFETY: all-zero bits are a float.
    unsafe { Box::new_zeroed_slice(count).assume_init() }.into_vec()
}
