//! The stack of values saved for the reverse sweep. Generated code pushes and pops by itself.

use crate::{context::Context, libc};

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

    pub fn destroy(&mut self) {
        unsafe { libc::free(self.base) };
    }
}

/// Makes room for `needed` bytes above `top`, which may move.
#[unsafe(no_mangle)]
#[cold]
#[inline(never)]
extern "C-unwind" fn zymase_grow_tape(context: &mut Context, number: usize, top: *mut u8, needed: usize) {
    let number = number % context.tapes.len();
    let base = context.tapes[number].base;
    let used = top.addr() - base.addr();
    let capacity = used.saturating_add(needed).saturating_add(used / 2).max(1 << 16);
    let base = context.checked(unsafe { libc::realloc(base, capacity) });
    context.tapes[number] = Tape { base, top: base.wrapping_add(used), end: base.wrapping_add(capacity) };
}
