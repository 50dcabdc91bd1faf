//! Notices a loss that reads its own argument through a capture, which makes those floats constants.
//!
//! Only a derivative's first few calls are watched, so a training loop pays one test for each check.

use crate::base::errors::print;
use crate::base::extent::Extent;
use crate::context::Head;
use core::ffi::c_char;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Each derivative has its own copy of this.
static CALLS_TO_WATCH: AtomicU8 = AtomicU8::new(3);
const WARNED: u8 = u8::MAX;

#[derive(Clone, Copy)]
pub struct Watch {
    is_on: bool,
    count: usize,
    /// The first buffers of the argument, of which `count` are set.
    ranges: [MaybeUninit<Extent>; 16],
}

impl Watch {
    pub fn start(&mut self) {
        let left = CALLS_TO_WATCH.load(Relaxed);
        (self.is_on, self.count) = (left > 0 && left != WARNED, 0);
        if self.is_on {
            CALLS_TO_WATCH.store(left - 1, Relaxed);
        }
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_note_argument(head: &mut Head, floats: *const u8, size: usize) {
    let watch = &mut head.watch;
    if let Some(range) = watch.ranges.get_mut(watch.count).filter(|_| watch.is_on) {
        range.write(Extent { start: floats.addr(), size });
        watch.count += 1;
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_warn_if_argument(head: &mut Head, address: *const u8, text: *const c_char) {
    if head.watch.count != 0 {
        check(&mut head.watch, address.addr(), text);
    }
}

#[cold]
#[inline(never)]
fn check(watch: &mut Watch, address: usize, text: *const c_char) {
    if watch.ranges.iter().take(watch.count).any(|range| unsafe { range.assume_init() }.contains(address)) {
        (watch.is_on, watch.count) = (false, 0);
        // Each thread of a parallel loop may find it.
        if CALLS_TO_WATCH.swap(WARNED, Relaxed) != WARNED {
            print(c"warning: ", text);
        }
    }
}
