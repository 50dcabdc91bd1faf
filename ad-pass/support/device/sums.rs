//! Sums across the threads of a warp, a block and a grid.

use core::ops::Add;
use zymase_abi::gpu::IS_NOWHERE;

const WHOLE_WARP: u32 = u32::MAX;
/// This many roundings leave an `f32` five digits.
const FEW: f32 = 256.0;

unsafe extern "C" {
    safe fn zymase_warp_active_lanes() -> u32;
    safe fn zymase_warp_agrees(number: usize) -> u32;
    /// What the lane whose number differs by `bits` holds.
    safe fn zymase_warp_swap(word: u32, bits: u32) -> u32;
    safe fn zymase_warp_is_local(address: *mut u8) -> u32;
    /// Returns what was there.
    safe fn zymase_warp_add_f32(address: *mut f32, amount: f32) -> f32;
    safe fn __zymase_device_block() -> usize;
    safe fn __zymase_device_thread() -> usize;
    safe fn __zymase_device_threads() -> usize;
    safe fn __zymase_device_lane() -> usize;
    safe fn __zymase_device_shared() -> *mut u8;
    safe fn __zymase_device_barrier();
    safe fn __zymase_device_add_f64(address: *mut f64, amount: f64);
}

trait Float: Copy + Add<Output = Self> + PartialEq + Default {
    fn swap(self, bits: u32) -> Self;
    fn add_atomically(self, address: *mut Self);
}

impl Float for f32 {
    fn swap(self, bits: u32) -> Self {
        f32::from_bits(zymase_warp_swap(self.to_bits(), bits))
    }

    fn add_atomically(self, address: *mut Self) {
        __zymase_device_add_f32(address, self);
    }
}

impl Float for f64 {
    fn swap(self, bits: u32) -> Self {
        let half = |shift: u32| u64::from(zymase_warp_swap((self.to_bits() >> shift) as u32, bits)) << shift;
        f64::from_bits(half(0) | half(32))
    }

    fn add_atomically(self, address: *mut Self) {
        __zymase_device_add_f64(address, self);
    }
}

/// Its high bits are as good as random.
pub fn scramble(number: u64) -> u64 {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = number.wrapping_mul(GOLDEN);
    (mixed ^ mixed >> 32).wrapping_mul(GOLDEN)
}

/// Adds atomically. A term that is small beside its sum is rounded at random.
#[unsafe(no_mangle)]
extern "C" fn __zymase_device_add_f32(address: *mut f32, amount: f32) {
    let held = zymase_warp_add_f32(address, amount);
    if amount.abs() * FEW < held.abs() {
        let nearest = held + amount;
        let (remainder, unit) =
            (amount - (nearest - held), f32::from_bits(nearest.to_bits() & 0x7f80_0000) * f32::EPSILON);
        let thread = (__zymase_device_block() << 10 | __zymase_device_thread()) as u64;
        let chance = (scramble(thread << 32 | u64::from(held.to_bits())) >> 40) as u32 as f32 / (1 << 24) as f32;
        if chance * unit < remainder.abs() {
            zymase_warp_add_f32(address, unit.copysign(remainder));
        }
    }
}

fn warp_total<T: Float>(mut value: T) -> T {
    value = value + value.swap(16);
    value = value + value.swap(8);
    value = value + value.swap(4);
    value = value + value.swap(2);
    value + value.swap(1)
}

/// A warp that adds to one address does so once.
fn add_shared<T: Float>(address: *mut T, may_own: usize, mut amount: T) {
    if address.addr() as u64 & IS_NOWHERE != 0 {
        return;
    }
    // Local memory has the same addresses in every thread, and no atomics.
    if may_own != 0 && zymase_warp_is_local(address.cast()) != 0 {
        return unsafe { *address = *address + amount };
    }
    let mut adds = true;
    if zymase_warp_active_lanes() == WHOLE_WARP && zymase_warp_agrees(address.addr()) != 0 {
        (amount, adds) = (warp_total(amount), __zymase_device_lane() == 0);
    }
    if adds & (amount != T::default()) {
        amount.add_atomically(address);
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_add_shared(_: *const u8, address: *mut u8, width: usize, may_own: usize, amount: f64) {
    if width == 4 {
        add_shared(address.cast(), may_own, amount as f32);
    } else {
        add_shared(address.cast(), may_own, amount);
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_move_to_shared(
    _: *const u8,
    to: *mut u8,
    from: *mut u8,
    count: usize,
    stride: usize,
    width: usize,
    may_own: usize,
) {
    for index in 0..count {
        // An adjoint must leave its place before another arrives there.
        let offset = stride * if may_own == 0 || from <= to { index } else { count - 1 - index };
        let (to, from) = (to.wrapping_add(offset), from.wrapping_add(offset));
        if width == 4 {
            add_shared(from.cast(), may_own, unsafe { to.cast::<f32>().replace(0.0) });
        } else {
            add_shared(from.cast(), may_own, unsafe { to.cast::<f64>().replace(0.0) });
        }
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
