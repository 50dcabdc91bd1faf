//! What generated code calls on a GPU. Unlike the host's library, it keeps nothing between calls.
//!
//! It is compiled for the host and retargeted, so whatever only a GPU has is in `warps.ll`.
#![no_std]

mod bins;
mod captures;
mod digits;
mod heap;
#[path = "../nudge.rs"]
mod nudge;
mod sums;
mod workspace;

use core::ffi::c_char;
use core::mem::offset_of;
use core::ptr::{null, null_mut};
use core::sync::atomic::Ordering::Relaxed;
use zymase_abi::gpu::Status;
use zymase_abi::support::{DEVICE_CONTEXT_SIZE, StandIn, TAPES, Tape};

/// It lies on the stack, and starts as zeros. Generated code addresses `tapes` directly.
#[repr(C)]
pub struct Context {
    /// Each is in local memory, in the workspace, or one of the blocks once it has grown.
    tapes: [Tape; TAPES],
    blocks: *mut heap::Header,
    unknown: *const c_char,
    digits: digits::Digits,
    watch: captures::Watch,
}

const _: () = assert!(size_of::<Context>() == DEVICE_CONTEXT_SIZE && offset_of!(Context, tapes) == 0);

/// The runtime sets it when it loads a module.
#[unsafe(export_name = zymase_abi::gpu_status_symbol!())]
static mut STATUS: *mut Status = null_mut();

static mut SCRATCH: StandIn = StandIn([0; _]);
static mut ZEROS: StandIn = StandIn([0; _]);

unsafe extern "C" {
    safe fn zymase_warp_exit() -> !;
    /// The pass makes it one of the two functions that follow.
    safe fn zymase_device_stop(text: *const c_char) -> !;
    /// Tells LLVM that an address is in the card's global memory.
    safe fn __zymase_device_global(address: usize) -> *mut u8;
    safe fn __zymase_device_block() -> usize;
    safe fn __zymase_device_thread() -> usize;
    safe fn abort() -> !;
    fn vprintf(format: *const c_char, arguments: *const *const c_char) -> i32;
}

/// Leaves the first message for the runtime. A trap would spoil the whole context.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn zymase_device_report(text: *const c_char) -> ! {
    unsafe {
        let status = STATUS;
        if (*status).has_failed.swap(1, Relaxed) == 0 {
            let mut length = 0;
            while length < (*status).text.len() && text.add(length).read_volatile() != 0 {
                (*status).text[length] = *text.add(length);
                length += 1;
            }
            (*status).length = length as u32;
        }
    }
    zymase_warp_exit()
}

/// For a kernel that someone else launches.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn zymase_device_trap(text: *const c_char) -> ! {
    unsafe { vprintf(c"error: %s\n".as_ptr(), &text) };
    abort()
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_fail(_: &Context, text: *const c_char) -> ! {
    zymase_device_stop(text)
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_fail_if(_: &Context, condition: u64, text: *const c_char) {
    if condition != 0 {
        zymase_device_stop(text);
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_fail_unless_zero(_: &Context, when: u64, text: *const c_char, adjoint: f64) {
    if when != 0 && adjoint != 0.0 {
        zymase_device_stop(text);
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_note_unknown(context: &mut Context, when: u64, text: *const c_char) {
    if when != 0 && context.unknown.is_null() {
        context.unknown = text;
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_fail_if_unknown(context: &Context, tangent: f64) {
    if tangent.is_nan() && !context.unknown.is_null() {
        zymase_device_stop(context.unknown);
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_nudge(_: &Context, bits: u64, width: usize, word: u64) -> u64 {
    nudge::nudge(bits, width, nudge::identity(word))
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_scratch(_: &Context) -> *mut u8 {
    (&raw mut SCRATCH).cast()
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_zeros(_: &Context) -> *mut u8 {
    (&raw mut ZEROS).cast()
}

#[unsafe(no_mangle)]
extern "C" fn __zymase_varies(_: *const u8, _: usize, known: usize) -> usize {
    known
}

// Nothing unwinds, so there is nothing to defer.
#[unsafe(no_mangle)]
extern "C" fn zymase_device_defer(_: &Context, _: *const u8, _: *const u8) -> *const u8 {
    null()
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_undefer(_: &Context, _: *const u8) {}
