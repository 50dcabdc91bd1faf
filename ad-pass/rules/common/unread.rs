//! Runs a library's code as the program's own, so that the pass neither imports nor reads it.
//!
//! The pass knows the first three functions by their names (`libraries/unread.rs`). None may be given code of the user's.

extern crate alloc;

use alloc::boxed::Box;
use core::mem::MaybeUninit;

/// The pass refuses an active value that reaches this.
#[inline(never)]
pub fn no_rule<F: FnOnce() -> R, R>(f: F) -> R {
    f()
}

/// `f` may read anything, but writes only memory that no other code reads.
#[inline(never)]
fn reading<F: FnOnce() -> *mut ()>(f: F) -> *mut () {
    f()
}

/// `f` also writes where its captures lead. It overwrites only constants, and with no pointers.
#[inline(never)]
pub fn writing<F: FnOnce()>(f: F) {
    f();
}

/// For a count, or the address of memory that only unread code uses. `f` writes nothing else.
#[inline]
pub fn number(f: impl FnOnce() -> usize) -> usize {
    // By way of a float, it no longer counts as a pointer to all that the loss has captured.
    reading(|| f() as *mut ()) as usize as f64 as usize
}

/// For a result that holds no pointer that the loss follows.
#[inline]
pub fn plain<R>(f: impl FnOnce() -> R) -> R {
    let (address, mut result) = (number(|| Box::into_raw(Box::new(f())) as usize), MaybeUninit::uninit());
    let place = &mut result;
    // SAFETY: the address is that of the box, whose content is then in `result`.
    unsafe {
        writing(move || _ = place.write(*Box::from_raw(address as *mut R)));
        result.assume_init()
    }
}

/// For a result that owns memory, which counts as being from outside the loss.
#[inline]
pub fn owned<R>(f: impl FnOnce() -> R) -> R {
    // SAFETY: the pointer is that of the box.
    unsafe { *Box::from_raw(reading(|| Box::into_raw(Box::new(f())).cast()).cast()) }
}
