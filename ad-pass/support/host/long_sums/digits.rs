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

/// For a float of an iteration's own, which has no `f64` that the next run of its loop would find.
///
/// A small `amount` rounds up as often as its remainder calls for, so that the errors of like terms cancel.
#[inline(always)]
pub fn add_at_random(address: *mut u8, amount: f64, random_bits: u64) {
    const EXPONENT: u64 = 0x7ff << 52;
    let held = read_float(address, 4);
    let mut sum = held + amount;
    if amount.abs() * (FEW as f64) < held.abs() && f64::from(sum as f32) != sum {
        let unit = f64::from_bits(sum.to_bits() & EXPONENT) * f64::from(f32::EPSILON);
        sum += unit * (random_bits as i64 as f64 / u64::MAX as f64);
    }
    write_float(address, 4, sum);
}
