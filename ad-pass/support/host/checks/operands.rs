//! The memory that is handed to a C rule or an inactive function.

use crate::context::Context;
use crate::memory::arena::zymase_shadow_allocate;
use core::ffi::c_char;

/// The bits of the first float that a pointer may point to, at the top of a word. It is `width` bytes wide at most.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_peek(_: &Context, pointer: *const u8, width: usize) -> u64 {
    match pointer.addr() {
        0 => 0,
        address if address % 8 == 0 && width == 8 => unsafe { pointer.cast::<u64>().read_volatile() },
        address if address % 4 == 0 => u64::from(unsafe { pointer.cast::<u32>().read_volatile() }) << 32,
        _ => 0,
    }
}

/// A counter or a pointer may change. Its bits are those of a subnormal float, before and after.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_fail_if_changed(
    context: &Context,
    pointer: *const u8,
    width: usize,
    before: u64,
    text: *const c_char,
) {
    let now = zymase_peek(context, pointer, width);
    let is_float = |bits: u64| {
        if width == 8 { f64::from_bits(bits).is_normal() } else { f32::from_bits((bits >> 32) as u32).is_normal() }
    };
    if now != before && (is_float(now) || is_float(before)) {
        context.errors.fail_later(text);
    }
}

/// The same place in a copy of a local, which lasts until the reverse sweep ends. Null stays null.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_copy_local(context: &mut Context, pointer: *mut u8, offset: usize, size: usize) -> *mut u8 {
    if pointer.is_null() {
        return pointer;
    }
    let start = pointer.wrapping_sub(offset);
    let copy = zymase_shadow_allocate(context, size, 1 << (start.addr() | 64).trailing_zeros());
    unsafe { start.copy_to_nonoverlapping(copy, size) };
    copy.wrapping_add(offset)
}
