//! Rust's allocator, shadows of heap memory, and the long tapes of someone else's kernel.
//!
//! In the runtime's kernels, `malloc` and `free` are those of `workspace.rs`.

use crate::{Context, zymase_device_stop};
use core::ffi::{CStr, c_char};
use zymase_abi::support::{TAPES, Tape};

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut u8;
    fn free(block: *mut u8);
}

const FULL: &CStr = c"a kernel's heap is full\n  help: keep its arrays and loops at lengths that are constants, or raise cudaLimitMallocHeapSize";

/// Lies just before a block.
#[repr(C)]
pub struct Header {
    /// In its context's list.
    previous: *mut Header,
    allocation: *mut u8,
    is_tape: usize,
    size: usize,
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn zymase_device_allocate(size: usize, align: usize) -> *mut u8 {
    let align = align.max(16);
    let allocation = malloc(size.saturating_add(size_of::<Header>() + align - 16));
    if allocation.is_null() {
        zymase_device_stop(FULL.as_ptr());
    }
    let block = allocation.map_addr(|start| (start + size_of::<Header>() + align - 1) & !(align - 1));
    unsafe {
        header(block).write(Header { previous: core::ptr::null_mut(), allocation, is_tape: 0, size });
        block.write_bytes(0, size);
    }
    block
}

fn header(block: *mut u8) -> *mut Header {
    block.cast::<Header>().wrapping_sub(1)
}

#[unsafe(no_mangle)]
pub extern "C" fn zymase_device_free(block: *mut u8, _size: usize, _align: usize) {
    unsafe { free((*header(block)).allocation) }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_reallocate(old: *mut u8, old_size: usize, align: usize, size: usize) -> *mut u8 {
    let block = zymase_device_allocate(size, align);
    unsafe { block.copy_from_nonoverlapping(old, old_size.min(size)) };
    zymase_device_free(old, old_size, align);
    block
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_shadow_allocate(context: &mut Context, size: usize, align: usize) -> *mut u8 {
    let block = zymase_device_allocate(size, align);
    unsafe { (*header(block)).previous = core::mem::replace(&mut context.blocks, header(block)) };
    block
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_shadow_size(_: &Context, block: *mut u8) -> usize {
    if block.is_null() { 0 } else { unsafe { (*header(block)).size } }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_transient_allocate(context: &mut Context, size: usize, align: usize) -> *mut u8 {
    zymase_device_shadow_allocate(context, size, align)
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_transient_release(context: &mut Context, block: *mut u8) {
    free_while(context, |_| true, |found| found == header(block));
}

/// Looks at blocks from the newest on.
fn free_while(context: &mut Context, goes_on: impl Fn(*mut Header) -> bool, is_freed: impl Fn(*mut Header) -> bool) {
    let mut link = &raw mut context.blocks;
    unsafe {
        while let found = *link
            && !found.is_null()
            && goes_on(found)
        {
            if is_freed(found) {
                *link = (*found).previous;
                free((*found).allocation);
            } else {
                link = &raw mut (*found).previous;
            }
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_arena_mark(context: &Context) -> *mut Header {
    context.blocks
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_arena_rewind(context: &mut Context, mark: *mut Header) {
    free_while(context, |found| found != mark, |found| unsafe { (*found).is_tape == 0 });
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_release(context: &mut Context) {
    free_while(context, |_| true, |_| true);
    context.digits.release();
}

/// The old block stays until the end, since it may be a mark.
#[unsafe(no_mangle)]
extern "C" fn zymase_device_grow_tape(
    context: &mut Context,
    number: usize,
    top: *mut u8,
    needed: usize,
    _: *const c_char,
) {
    let old = context.tapes[number % TAPES].base;
    let used = top.addr() - old.addr();
    let capacity = 2 * (used + needed);
    let base = zymase_device_shadow_allocate(context, capacity, 16);
    unsafe {
        (*header(base)).is_tape = 1;
        base.cast::<u32>().copy_from_nonoverlapping(old.cast(), used / 4);
    }
    context.tapes[number % TAPES] = Tape { base, top: base.wrapping_add(used), end: base.wrapping_add(capacity) };
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_overflow_tape(_: &Context, _: usize, _: *mut u8, _: usize, _: *const c_char) {
    zymase_device_stop(c"a bug in Zymase: a kernel's tape is longer than its bound".as_ptr());
}
