//! The digits that an `f32` shadow loses when a small amount is added to a large sum that cannot be spilled.
//!
//! The shadow always holds the rounded sum, so nothing has to be put back. Beside it stands the unrounded sum, and the
//! next addition makes up the difference. That is under half a unit in the last place, so a stale one does no harm.

use crate::base::errors::Errors;
use crate::base::floats::{read_float, write_float};
use crate::base::pages::Pages;
use crate::context::Context;

/// This many roundings leave an `f32` five digits.
const FEW: usize = 128;
/// Other code may add to the shadow too. If it has moved by more than this share, the adjoint is another float's.
const MOST_MOVED: f64 = 1.0 / 16.0;

/// All zeros is empty.
pub struct Digits {
    /// How many totals of parallel loops the call has added.
    totals: usize,
    pub(super) sums: Pages,
    /// In an iteration of a parallel loop, those of the context that waits for the loop.
    outer: *const Digits,
}

impl Digits {
    /// Counts one more total, and returns whether there have been so many that their digits must be kept.
    pub fn count_total(&mut self) -> bool {
        self.totals += 1;
        self.totals > FEW
    }

    pub fn reset(&mut self) {
        (self.totals, self.outer) = (0, core::ptr::null());
        if !self.sums.is_empty() {
            self.sums.clear();
        }
    }

    /// Its rounding must not depend on which iterations the worker has run before.
    pub fn begin_iteration(&mut self, outer: &Digits) {
        self.reset();
        (self.totals, self.outer) = (outer.totals, outer);
    }

    /// Stores the sum of what a shadow `held` and a smaller `amount`.
    #[inline(always)]
    pub fn settle(&mut self, errors: &Errors, address: *mut u8, held: f64, amount: f64) {
        let mut sum = held + amount;
        if amount != 0.0 && amount.abs() * (FEW as f64) < held.abs() {
            let mut all = core::iter::successors(Some(&*self), |digits| unsafe { digits.outer.as_ref() });
            let kept = all.find_map(|digits| digits.sums.get_narrow(address)).unwrap_or(0.0);
            if (kept - held).abs() < MOST_MOVED * held.abs() {
                sum += kept - f64::from(kept as f32);
            }
            *self.sums.cell(errors, address, 4) = sum;
        }
        write_float(address, 4, sum);
    }
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C-unwind" fn zymase_add_with_digits(context: &mut Context, address: *mut u8, amount: f64) {
    context.digits.settle(&context.errors, address, read_float(address, 4), amount);
}
