//! The fallback for untyped memory: a float's shadow bytes hold a handle to the slot of its adjoint.
//!
//! Zero bytes mean a constant. A handle has no zero byte, so no part of one looks constant. Its slot remembers the
//! float's bits, so a handle that was cut up, or whose float was changed behind our back, does not pass for a whole
//! one. Only the sign may differ, which is how sign tricks get their derivative.

use crate::arena::zymase_shadow_allocate;
use crate::context::{Context, zymase_fail};
use crate::libc;
use core::ffi::c_char;

pub struct Slots {
    slots: *mut Slot,
    count: usize,
    capacity: usize,
}

struct Slot {
    bits: u64,
    adjoint: f64,
}

impl Slots {
    pub fn reset(&mut self) {
        self.count = 0;
    }

    pub fn destroy(&mut self) {
        unsafe { libc::free(self.slots.cast()) };
    }

    fn get(&mut self, index: usize) -> &mut Slot {
        unsafe { &mut *self.slots.add(index) }
    }
}

/// Spreads slot numbers over all four bytes.
const SCRAMBLE: u32 = 0x9E37_79B1;
const UNSCRAMBLE: u32 = 0x0E8B_2F51;
const _: () = assert!(SCRAMBLE.wrapping_mul(UNSCRAMBLE) == 1);

/// What `zymase_read_handle` returns for bytes that are neither a handle nor constant.
const POISON: i64 = i64::MIN;

fn handle_for(index: usize, width: usize) -> u64 {
    let low = (index as u32).wrapping_mul(SCRAMBLE);
    u64::from(low) | if width == 8 { u64::from(low.swap_bytes()) << 32 } else { 0 }
}

fn index_of(handle: u64) -> usize {
    (handle as u32).wrapping_mul(UNSCRAMBLE) as usize
}

/// All-ones bytes are kept for poison.
fn is_usable(index: usize) -> bool {
    let handle = handle_for(index, 4) as u32;
    handle != u32::MAX && !handle.to_ne_bytes().contains(&0)
}

/// Both widths in one word, with the sign on top.
fn remembered(bits: u64, width: usize) -> u64 {
    if width == 8 { bits } else { bits << 32 | 0x5A5A_5A5B }
}

#[cold]
fn grow(context: &mut Context) {
    if context.slots.capacity > u32::MAX as usize {
        context.out_of_memory();
    }
    let capacity = (context.slots.capacity * 2).max(1 << 12);
    let slots = unsafe { libc::realloc(context.slots.slots.cast(), capacity * size_of::<Slot>()) };
    (context.slots.slots, context.slots.capacity) = (context.checked(slots).cast(), capacity);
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
        *context.slots.get(index) = Slot { bits: remembered(bits, width), adjoint: 0.0 };
        if is_usable(index) {
            return handle_for(index, width);
        }
    }
}

/// The number of the slot, negated if the sign was flipped; zero for a constant; otherwise poison.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_read_handle(context: &mut Context, handle: u64, bits: u64, width: usize) -> i64 {
    if handle == 0 {
        return 0;
    }
    let index = index_of(handle);
    if index >= context.slots.count || !is_usable(index) || handle != handle_for(index, width) {
        return POISON;
    }
    match context.slots.get(index).bits ^ remembered(bits, width) {
        0 => index as i64,
        0x8000_0000_0000_0000 => -(index as i64),
        _ => POISON,
    }
}

/// The reverse of `zymase_read_handle`.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_add_to_slot(context: &mut Context, read: i64, text: *const c_char, adjoint: f64) {
    if read == 0 || adjoint == 0.0 {
        return;
    }
    if read == POISON {
        zymase_fail(context, text);
    }
    context.slots.get(read.unsigned_abs() as usize).adjoint += if read < 0 { -adjoint } else { adjoint };
}

/// The reverse of `zymase_new_handle`.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_take_slot(context: &mut Context, handle: u64) -> f64 {
    context.slots.get(index_of(handle)).adjoint
}

unsafe fn read_lane(lanes: *const u8, index: usize, width: usize) -> u64 {
    unsafe { if width == 8 { lanes.cast::<u64>().add(index).read() } else { lanes.cast::<u32>().add(index).read().into() } }
}

/// A shadow with a fresh handle for each of the floats.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_bind_handles(context: &mut Context, floats: *const u8, count: usize, width: usize) -> *mut u8 {
    let shadow = zymase_shadow_allocate(context, count * width, width);
    for index in 0..count {
        let handle = zymase_new_handle(context, unsafe { read_lane(floats, index, width) }, width);
        unsafe {
            if width == 8 { shadow.cast::<u64>().add(index).write(handle) } else { shadow.cast::<u32>().add(index).write(handle as u32) }
        }
    }
    shadow
}

/// The reverse of `zymase_bind_handles`: adds each slot to the caller's adjoint.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_gather_handles(context: &mut Context, shadow: *const u8, adjoints: *mut u8, count: usize, width: usize) {
    for index in 0..count {
        let adjoint = zymase_take_slot(context, unsafe { read_lane(shadow, index, width) });
        unsafe {
            if width == 8 { *adjoints.cast::<f64>().add(index) += adjoint } else { *adjoints.cast::<f32>().add(index) += adjoint as f32 }
        }
    }
}
