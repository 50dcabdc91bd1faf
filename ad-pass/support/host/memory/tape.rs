//! The stack of values saved for the reverse sweep. Generated code pushes and pops by itself.

use crate::base::{libc, limits};
use crate::context::Context;
use core::ffi::c_char;
use zymase_abi::support as abi;

#[repr(transparent)]
pub struct Tape(abi::Tape);

impl Tape {
    pub fn reset(&mut self) {
        self.0.top = self.0.base;
    }

    pub fn used(&self) -> usize {
        self.0.top.addr() - self.0.base.addr()
    }

    /// Until it is reset, pops take the first `used` bytes of `other`, and nothing may be pushed.
    pub fn read_from(&mut self, other: &Tape, used: usize) {
        self.0.top = other.0.base.wrapping_add(used);
    }

    pub fn destroy(&mut self) {
        unsafe { libc::free(self.0.base) };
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
    let base = context.tape(number).0.base;
    let used = top.addr() - base.addr();
    let capacity =
        limits::afford(needed, needed.saturating_add(used / 2).max(1 << 16)).map(|more| used.saturating_add(more));
    let grown = capacity.map(|capacity| (unsafe { libc::realloc(base, capacity) }, capacity));
    let Some((base, capacity)) = grown.filter(|grown| !grown.0.is_null()) else {
        if if_full.is_null() { context.errors.out_of_memory() } else { context.errors.fail(if_full) }
    };
    context.tape(number).0 = abi::Tape { base, top: base.wrapping_add(used), end: base.wrapping_add(capacity) };
}
