//! The digits that an `f32` shadow loses when a repeated parallel loop adds its small total to a large sum.
//!
//! The shadow always holds the rounded sum, so nothing has to be put back. The `f64` beside it counts only while it
//! still rounds to that.

use crate::base::floats::{read_float, write_float};
use crate::base::pages::Pages;
use crate::context::Context;

/// This many roundings leave an `f32` five digits.
const FEW: usize = 128;

/// All zeros is empty.
pub struct Digits {
    /// How many totals the call has added.
    totals: usize,
    sums: Pages,
}

impl Digits {
    /// Counts one more total, and returns whether there have been so many that their digits must be kept.
    pub fn count_total(&mut self) -> bool {
        self.totals += 1;
        self.totals > FEW
    }

    pub fn reset(&mut self) {
        if core::mem::take(&mut self.totals) > FEW {
            self.sums.clear();
        }
    }
}

#[inline(always)]
pub fn add_narrow(context: *mut Context, address: *mut u8, amount: f64) {
    let held = read_float(address, 4);
    let mut sum = held + amount;
    if amount.abs() * (FEW as f64) < held.abs() {
        let kept = unsafe { (*context).digits.sums.cell(&(*context).errors, address, 4) };
        if f64::from(*kept as f32) == held {
            sum = *kept + amount;
        }
        *kept = sum;
    }
    write_float(address, 4, sum);
}
