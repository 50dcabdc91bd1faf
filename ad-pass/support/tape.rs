//! The stack of values saved for the reverse sweep. Generated code pushes and pops by itself.

use crate::context::{Context, zymase_fail};
use crate::{libc, limits};
use core::ffi::c_char;

#[repr(C)]
pub struct Tape {
    top: *mut u8,
    end: *mut u8,
    base: *mut u8,
}

impl Tape {
    pub fn reset(&mut self) {
        self.top = self.base;
    }

    pub fn used(&self) -> usize {
        self.top.addr() - self.base.addr()
    }

    /// Until it is reset, pops take the first `used` bytes of `other`, and nothing may be pushed.
    pub fn read_from(&mut self, other: &Tape, used: usize) {
        self.top = other.base.wrapping_add(used);
    }

    pub fn destroy(&mut self) {
        unsafe { libc::free(self.base) };
    }
}

/// Makes room for `needed` bytes above `top`, which may move. `if_full` is an error message, or null.
#[unsafe(no_mangle)]
#[cold]
#[inline(never)]
extern "C-unwind" fn zymase_grow_tape(
    context: &mut Context,
    number: usize,
    top: *mut u8,
    needed: usize,
    if_full: *const c_char,
) {
    let number = number % context.tapes.len();
    let base = context.tapes[number].base;
    let used = top.addr() - base.addr();
    let capacity =
        limits::afford(needed, needed.saturating_add(used / 2).max(1 << 16)).map(|more| used.saturating_add(more));
    let grown = capacity.map(|capacity| (unsafe { libc::realloc(base, capacity) }, capacity));
    let Some((base, capacity)) = grown.filter(|grown| !grown.0.is_null()) else {
        if if_full.is_null() { context.out_of_memory() } else { zymase_fail(context, if_full) }
    };
    context.tapes[number] = Tape { base, top: base.wrapping_add(used), end: base.wrapping_add(capacity) };
}
