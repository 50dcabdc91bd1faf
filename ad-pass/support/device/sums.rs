//! Sums across the threads of a warp and a block, and additions to the shadows that threads share.

use crate::{__zymase_device_block, __zymase_device_global, __zymase_device_thread, bins};
use core::ops::Add;
use zymase_abi::gpu::{Bins, IS_NO_ADDRESS, RUNS, Run, WARP, widened};
use zymase_abi::support::may_own::{IS_LONG, SURELY};

const WHOLE_WARP: u32 = u32::MAX;
/// This many roundings leave an `f32` five digits.
pub const FEW: f32 = 256.0;

unsafe extern "C" {
    safe fn zymase_warp_active_lanes() -> u32;
    safe fn zymase_warp_agrees(number: usize) -> u32;
    /// What the lane whose number differs by `bits` holds.
    safe fn zymase_warp_swap(word: u32, bits: u32) -> u32;
    safe fn zymase_warp_is_local(address: *mut u8) -> u32;
    /// Returns what was there.
    safe fn zymase_warp_add_f32(address: *mut f32, amount: f32) -> f32;
    safe fn zymase_warp_add_f64(address: *mut f64, amount: f64);
    safe fn __zymase_device_threads() -> usize;
    safe fn __zymase_device_lane() -> usize;
    safe fn __zymase_device_shared() -> *mut u8;
    safe fn __zymase_device_barrier();
}

pub trait Float: Copy + Into<f64> + Add<Output = Self> + PartialEq + Default {
    const FRACTION_BITS: u32;
    /// The least subnormal.
    const LEAST: f64;

    fn bits(self) -> u64;
    fn swap(self, bits: u32) -> Self;
    fn add_atomically(self, address: *mut Self);
}

impl Float for f32 {
    const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    const LEAST: f64 = f32::from_bits(1) as f64;

    fn bits(self) -> u64 {
        self.to_bits().into()
    }

    fn swap(self, bits: u32) -> Self {
        f32::from_bits(zymase_warp_swap(self.to_bits(), bits))
    }

    /// Only someone else's kernel adds to `f32`s. There a term that is small beside its sum is rounded at random. The
    /// sum may grow before the correction reaches it, so that is a term like any other.
    fn add_atomically(mut self, address: *mut Self) {
        if widened::holds(address.addr()) {
            return zymase_warp_add_f64(
                __zymase_device_global(widened::address_of(address.addr())).cast(),
                self.into(),
            );
        }
        loop {
            let held = zymase_warp_add_f32(address, self);
            if self.abs() * FEW >= held.abs() {
                return;
            }
            let nearest = held + self;
            let (remainder, unit) = (self - (nearest - held), unit_of(nearest));
            let thread = (__zymase_device_block() << 10 | __zymase_device_thread()) as u64;
            let chance = (scramble(thread << 32 | u64::from(held.to_bits())) >> 40) as u32 as f32 / (1 << 24) as f32;
            // A card's atomic drops a subnormal, and nothing is less than NaN.
            if !(unit >= f32::MIN_POSITIVE && chance * unit < remainder.abs()) {
                return;
            }
            self = unit.copysign(remainder);
        }
    }
}

impl Float for f64 {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    const LEAST: f64 = f64::from_bits(1);

    fn bits(self) -> u64 {
        self.to_bits()
    }

    fn swap(self, bits: u32) -> Self {
        let half = |shift: u32| u64::from(zymase_warp_swap((self.to_bits() >> shift) as u32, bits)) << shift;
        f64::from_bits(half(0) | half(32))
    }

    fn add_atomically(self, address: *mut Self) {
        zymase_warp_add_f64(address, self);
    }
}

/// The unit in the last place.
pub fn unit_of(float: f32) -> f32 {
    f32::from_bits(float.to_bits() & 0x7f80_0000) * f32::EPSILON
}

/// Its high bits are as good as random.
pub fn scramble(number: u64) -> u64 {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = number.wrapping_mul(GOLDEN);
    (mixed ^ mixed >> 32).wrapping_mul(GOLDEN)
}

fn warp_total<T: Float>(mut value: T) -> T {
    value = value + value.swap(1);
    value = value + value.swap(2);
    value = value + value.swap(4);
    value = value + value.swap(8);
    value + value.swap(16)
}

fn is_address<T>(shadow: *mut T) -> bool {
    shadow.addr() as u64 & IS_NO_ADDRESS == 0
}

fn is_dropped<T>(shadow: *mut T) -> bool {
    !is_address(shadow) & !Bins::holds(shadow.addr()) & !widened::holds(shadow.addr())
}

fn deposit<T: Float>(shadow: *mut T, amount: T) {
    if amount == T::default() {
    } else if Bins::holds(shadow.addr()) {
        bins::add(shadow.addr(), amount);
    } else {
        amount.add_atomically(shadow);
    }
}

/// Adds to a long sum of the thread's own. A derivative that needs the host's library has that library's context, and
/// so passes that library's function.
type AddWithDigits = extern "C" fn(context: *mut u8, address: *mut u8, amount: f64);

/// A warp that adds to one address does so once.
fn add_shared<T: Float>(address: *mut T, may_own: usize, mut amount: T, add_to_long_sum: impl FnOnce(f64)) {
    if may_own & SURELY == 0 && is_dropped(address) {
        return;
    }
    // Local memory has the same addresses in every thread, and no atomics.
    if may_own & SURELY != 0 || (may_own != 0 && is_address(address) && zymase_warp_is_local(address.cast()) != 0) {
        return if may_own & IS_LONG == 0 {
            unsafe { *address = *address + amount }
        } else {
            add_to_long_sum(amount.into())
        };
    }
    if zymase_warp_active_lanes() == WHOLE_WARP && zymase_warp_agrees(address.addr()) != 0 {
        let total = warp_total(amount);
        amount = if __zymase_device_lane() == 0 { total } else { T::default() };
    }
    deposit(address, amount);
}

/// Repeats a statement for each of the numbers, so that LLVM need not unroll a loop to keep an array in registers.
macro_rules! for_each {
    ($name:ident in [$($number:literal)*] $body:block) => {$({
        let $name: usize = $number;
        $body
    })*};
}

/// Each lane hands half of its sums to its partner, and adds the partner's share of those that it keeps.
#[inline(always)]
fn halve<T: Float>(sums: &mut [T; WARP], count: usize, bit: u32) {
    let keeps_odd = __zymase_device_lane() as u32 & bit != 0;
    for_each!(pair in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] {
        let (even, odd) = (sums[2 * pair], sums[2 * pair + 1]);
        if 2 * pair + 1 < count {
            let (kept, handed) = if keeps_odd { (odd, even) } else { (even, odd) };
            sums[pair] = kept + handed.swap(bit);
        } else if 2 * pair < count {
            sums[pair] = even + even.swap(bit);
        }
    });
}

/// The shadow of the float that has this number among those of all the runs.
#[inline(always)]
fn shadow_in<T>(runs: &[Run; RUNS], number: usize) -> *mut T {
    let (mut shadow, mut end) = (runs[0].start, 0);
    for_each!(run in [0 1 2 3] {
        let Run { start, stride, count } = runs[run];
        end += count;
        if count != 0 && number + count >= end {
            shadow = start.wrapping_offset(stride * (number + count - end) as isize);
        }
    });
    shadow.cast()
}

/// Adds to floats that no thread owns. The runs' counts are constants, so most of this code folds away.
///
/// A warp that agrees on the addresses takes about one shuffle for each amount, and lane `k` ends with total `k`.
#[inline(always)]
fn add_runs<T: Float>(runs: &[Run; RUNS], amounts: &mut [T; WARP]) {
    let (mut count, mut is_wanted) = (0, false);
    for_each!(run in [0 1 2 3] {
        count += runs[run].count;
        is_wanted |= (runs[run].count != 0) & !is_dropped(runs[run].start);
    });
    if !is_wanted {
        return;
    }
    let mut agrees = zymase_warp_active_lanes() == WHOLE_WARP;
    if agrees {
        for_each!(run in [0 1 2 3] { agrees &= runs[run].count == 0 || zymase_warp_agrees(runs[run].start.addr()) != 0 });
    }
    let add = |number: usize, amount: T| {
        let shadow = shadow_in::<T>(runs, number);
        deposit(shadow, if is_dropped(shadow) { T::default() } else { amount });
    };
    if agrees {
        for_each!(level in [0 1 2 3 4] { halve(amounts, count.div_ceil(1 << level), 1 << level) });
        let lane = __zymase_device_lane();
        return add(lane, if lane < count { amounts[0] } else { T::default() });
    }
    let mut number = 0;
    while number < count {
        add(number, amounts[0]);
        for_each!(at in [1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31] {
            if at < count {
                amounts[at - 1] = amounts[at];
            }
        });
        number += 1;
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_add_runs_f32(runs: &[Run; RUNS], amounts: &mut [f32; WARP]) {
    add_runs(runs, amounts);
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_add_runs_f64(runs: &[Run; RUNS], amounts: &mut [f64; WARP]) {
    add_runs(runs, amounts);
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_add_shared(
    context: *mut u8,
    address: *mut u8,
    width: usize,
    may_own: usize,
    amount: f64,
    add_with_digits: AddWithDigits,
) {
    let add_to_long_sum = |amount| add_with_digits(context, address, amount);
    if width == 4 {
        add_shared(address.cast(), may_own, amount as f32, add_to_long_sum);
    } else {
        add_shared(address.cast(), may_own, amount, add_to_long_sum);
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_move_to_shared(
    context: *mut u8,
    to: *mut u8,
    from: *mut u8,
    count: usize,
    stride: usize,
    width: usize,
    may_own: usize,
    add_with_digits: AddWithDigits,
) {
    for index in 0..count {
        // An adjoint must leave its place before another arrives there.
        let offset = stride * if may_own == 0 || from <= to { index } else { count - 1 - index };
        let (to, from) = (to.wrapping_add(offset), from.wrapping_add(offset));
        let amount =
            unsafe { if width == 4 { to.cast::<f32>().replace(0.0).into() } else { to.cast::<f64>().replace(0.0) } };
        zymase_device_add_shared(context, from, width, may_own, amount, add_with_digits);
    }
}

/// Thread 0 gets the sum over the block, in a fixed order. It takes a float of shared memory for each warp.
#[unsafe(no_mangle)]
extern "C" fn __zymase_device_block_total(value: f64) -> f64 {
    let (thread, totals) = (__zymase_device_thread(), __zymase_device_shared().cast::<f64>());
    let total = warp_total(value);
    if __zymase_device_lane() == 0 {
        unsafe { *totals.add(thread / 32) = total };
    }
    __zymase_device_barrier();
    let total = warp_total(if thread < __zymase_device_threads() / 32 { unsafe { *totals.add(thread) } } else { 0.0 });
    __zymase_device_barrier();
    total
}
