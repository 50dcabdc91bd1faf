//! Adds floats to [`Bins`], and reads their totals.

use crate::sums::Float;
use crate::{__zymase_device_block, __zymase_device_global, __zymase_device_thread};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use zymase_abi::gpu::{BLOCK, Bins, Stage};

const MASK: u64 = (1 << Bins::DIGIT_BITS) - 1;

unsafe extern "C" {
    safe fn zymase_warp_add_i64(address: usize, amount: i64);
    safe fn __zymase_device_blocks() -> usize;
}

/// `amount` is not zero.
pub fn add<T: Float>(shadow: usize, amount: T) {
    let (bins, bits) = (Bins { width: size_of::<T>() }, amount.bits());
    let (lowest, is_negative) = (bins.lowest(shadow), bits >> (8 * bins.width - 1) != 0);
    let add = |bin: usize, amount: i64| {
        if amount != 0 {
            zymase_warp_add_i64(lowest + bin * Bins::STEP, amount);
        }
    };
    let all_ones = (1 << (8 * bins.width as u32 - 1 - T::FRACTION_BITS)) - 1;
    let (exponent, fraction) = ((bits >> T::FRACTION_BITS) as u32 & all_ones, bits & ((1 << T::FRACTION_BITS) - 1));
    if exponent == all_ones {
        add(bins.digits(), (fraction != 0 || !is_negative) as i64);
        return add(bins.digits() + 1, (fraction != 0 || is_negative) as i64);
    }
    // The amount is `whole` times the least subnormal, shifted left by `place`.
    let (whole, place) = if exponent == 0 { (fraction, 0) } else { (fraction | 1 << T::FRACTION_BITS, exponent - 1) };
    let (bin, shift) = ((place / Bins::DIGIT_BITS as u32) as usize, place % Bins::DIGIT_BITS as u32);
    let add_digit = |above: usize, digit: u64| {
        let digit = (digit & MASK) as i64;
        add(bin + above, if is_negative { -digit } else { digit })
    };
    let rest = whole >> (Bins::DIGIT_BITS as u32 - shift);
    add_digit(0, whole << shift);
    add_digit(1, rest);
    if bins.width == 8 {
        add_digit(2, rest >> Bins::DIGIT_BITS);
        add_digit(3, rest >> (2 * Bins::DIGIT_BITS));
    }
}

/// The sum over `copies` of one float's bins, whose shadows are `apart`.
fn total<T: Float>(shadow: usize, copies: usize, apart: usize) -> f64 {
    /// Loads that are in flight together. An `f32` has fewer bins, and an `f64` a multiple.
    const LOT: usize = 15;
    let bins = Bins { width: size_of::<T>() };
    let (mut total, mut unit, mut first) = (0.0, T::LEAST, 0);
    while first < bins.digits() {
        let (mut sums, mut copy) = ([0_i64; LOT], 0);
        let count = if bins.width == 4 { bins.digits() + 2 } else { LOT };
        while copy < copies {
            let lowest = bins.lowest(shadow + copy * apart) + first * Bins::STEP;
            for (bin, sum) in sums.iter_mut().enumerate().take(count) {
                *sum += unsafe { *__zymase_device_global(lowest + bin * Bins::STEP).cast::<i64>() };
            }
            copy += 1;
        }
        for (bin, &sum) in sums.iter().enumerate().take(count) {
            let infinity = if first + bin == bins.digits() { f64::INFINITY } else { -f64::INFINITY };
            let part = if first + bin < bins.digits() { sum as f64 * unit } else { infinity };
            total += if sum == 0 { 0.0 } else { part };
            unit *= (1 << Bins::DIGIT_BITS) as f64;
        }
        first += LOT;
    }
    total
}

/// A stage after the terms, for one operand. The parameters are fields of the runtime's `Arguments` and `Slot`.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __zymase_device_finish(
    stage: Stage,
    copies: usize,
    factor: f64,
    is_not_finite: *mut u32,
    shadow: usize,
    copy_step: usize,
    floats: usize,
    width: usize,
    target: *mut u8,
    totals: *mut f64,
) {
    let takes_part = if matches!(stage, Stage::Keep) { !totals.is_null() } else { !target.is_null() };
    let mut index = __zymase_device_block() * BLOCK + __zymase_device_thread();
    while takes_part && index < floats {
        unsafe {
            let total = match stage {
                Stage::AddKept => factor * *totals.add(index),
                _ if width == 4 => total::<f32>(shadow + 4 * index, copies, copy_step),
                _ => total::<f64>(shadow + 8 * index, copies, copy_step),
            };
            if matches!(stage, Stage::Keep) {
                *totals.add(index) = total;
                if !total.is_finite() {
                    AtomicU32::from_ptr(is_not_finite).fetch_or(1, Relaxed);
                }
            } else if width == 4 {
                let target = target.cast::<f32>().add(index);
                *target = (f64::from(*target) + total) as f32;
            } else {
                *target.cast::<f64>().add(index) += total;
            }
        }
        index += __zymase_device_blocks() * BLOCK;
    }
}
