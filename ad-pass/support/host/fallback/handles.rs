//! The fallback for untyped memory: a float's shadow bytes hold a handle to the slot of its tangent or adjoint.
//!
//! Zero bytes mean a constant. A handle has no zero byte, so no part of one looks constant. Its slot remembers the
//! float's bits, so a handle that was cut up, or whose float was changed behind our back, does not pass for a whole
//! one. Only the sign may differ, which is how sign tricks get their derivative.

use crate::base::libc;
use crate::context::Context;
use zymase_abi::support::handle::{IS_NEGATED, IS_POISONED, POISON_BYTE};

/// The bits of each handle's float. The slots themselves are in `tables`.
pub struct Slots {
    slots: *mut u64,
    count: usize,
    capacity: usize,
}

impl Slots {
    pub fn reset(&mut self) {
        self.count = 0;
    }

    pub fn destroy(&mut self) {
        unsafe { libc::free(self.slots.cast()) };
    }

    fn get(&mut self, index: usize) -> &mut u64 {
        unsafe { &mut *self.slots.add(index) }
    }
}

/// Spreads slot numbers over all four bytes.
const SCRAMBLE: u32 = 0x9E37_79B1;
const UNSCRAMBLE: u32 = 0x0E8B_2F51;
const _: () = assert!(SCRAMBLE.wrapping_mul(UNSCRAMBLE) == 1);

fn handle_for(index: usize, width: usize) -> u64 {
    let low = (index as u32).wrapping_mul(SCRAMBLE);
    u64::from(low) | if width == 8 { u64::from(low.swap_bytes()) << 32 } else { 0 }
}

pub fn index_of(handle: u64) -> usize {
    (handle as u32).wrapping_mul(UNSCRAMBLE) as usize
}

/// No handle may look like poison, or have a byte that looks constant.
fn is_usable(index: usize) -> bool {
    let handle = handle_for(index, 4) as u32;
    handle != u32::from_ne_bytes([POISON_BYTE; 4]) && !handle.to_ne_bytes().contains(&0)
}

/// Both widths in one word, with the sign on top.
fn remembered(bits: u64, width: usize) -> u64 {
    if width == 8 { bits } else { bits << 32 | 0x5A5A_5A5B }
}

#[cold]
fn grow(context: &mut Context) {
    if context.slots.capacity > u32::MAX as usize {
        context.errors.out_of_memory();
    }
    let capacity = (context.slots.capacity * 2).max(1 << 12);
    let slots = unsafe { libc::realloc(context.slots.slots.cast(), capacity * size_of::<u64>()) };
    (context.slots.slots, context.slots.capacity) = (context.errors.checked(slots).cast(), capacity);
}

/// A handle to a fresh slot for a float with these bits, `width` bytes wide.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_new_handle(context: &mut Context, bits: u64, width: usize) -> u64 {
    loop {
        if context.slots.count == context.slots.capacity {
            grow(context);
        }
        let index = context.slots.count;
        context.slots.count += 1;
        *context.slots.get(index) = remembered(bits, width);
        if is_usable(index) {
            return handle_for(index, width);
        }
    }
}

/// The handle's low half, and flags above it. Constants and poison get zero there, which is no float's slot.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_read_handle(context: &mut Context, handle: u64, bits: u64, width: usize) -> u64 {
    if handle == 0 {
        return 0;
    }
    let index = index_of(handle);
    if index >= context.slots.count || !is_usable(index) || handle != handle_for(index, width) {
        return IS_POISONED;
    }
    match *context.slots.get(index) ^ remembered(bits, width) {
        flipped @ (0 | IS_NEGATED) => u64::from(handle as u32) | flipped,
        _ => IS_POISONED,
    }
}
