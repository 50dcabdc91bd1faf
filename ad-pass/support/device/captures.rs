//! Notices a loss that reads its own argument through a capture, which makes those floats constants.

use crate::{Context, vprintf};
use core::ffi::c_char;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Each derivative has its own copy of this.
static HAS_WARNED: AtomicU32 = AtomicU32::new(0);

/// Where the first few parts of the argument start and end. Every thread has one, so it is smaller than the host's.
pub struct Watch {
    count: usize,
    ranges: [(usize, usize); 4],
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_note_argument(context: &mut Context, floats: *const u8, size: usize) {
    let Watch { count, ranges } = &mut context.watch;
    if let Some(range) = ranges.get_mut(*count) {
        (*range, *count) = ((floats.addr(), floats.addr().wrapping_add(size)), *count + 1);
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_warn_if_argument(context: &Context, address: *const u8, text: *const c_char) {
    if context.watch.ranges.iter().any(|&(start, end)| (start..end).contains(&address.addr())) {
        warn(text);
    }
}

#[cold]
#[inline(never)]
fn warn(text: *const c_char) {
    if HAS_WARNED.load(Relaxed) == 0 && HAS_WARNED.swap(1, Relaxed) == 0 {
        unsafe { vprintf(c"warning: %s\n".as_ptr(), &text) };
    }
}
