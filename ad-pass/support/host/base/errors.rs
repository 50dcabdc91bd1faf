//! The first error of a call, and whether a panic may report it.

use crate::base::libc;
use core::cell::Cell;
use core::ffi::{CStr, c_char};
use core::ptr::null;

/// Reports an error and does not return.
pub type Sink = Option<extern "C-unwind" fn(*const c_char, usize) -> !>;

pub const OUT_OF_MEMORY: &CStr = c"out of memory for the values that the derivative saves\n  help: `cargo ad explain` names the loops and arrays that keep it; write the loss as a sum over blocks, or use `zymase::checkpoint`";

/// All zeros is no error, and no sink.
pub struct Errors {
    pub sink: Sink,
    /// It is reported when the call ends.
    first: Cell<*const c_char>,
    /// The error for a result whose tangent is NaN, once a tangent was made NaN for being unknown.
    pub unknown: *const c_char,
    /// A panic from a place where the loss expects none might leave a container broken.
    pub is_fragile: bool,
    /// The program's memory is on loan to a checkpoint, so an error must not run its clean-up code.
    pub is_replaying: bool,
}

impl Errors {
    pub fn new(sink: Sink) -> Self {
        Errors { sink, first: Cell::new(null()), unknown: null(), is_fragile: false, is_replaying: false }
    }

    pub fn reset(&mut self) {
        (self.unknown, self.is_fragile) = (null(), false);
        self.first.set(null());
    }

    pub fn inherit(&mut self, parent: &Errors) {
        self.sink = parent.sink.filter(|_| !parent.is_replaying);
        (self.unknown, self.is_fragile) = (parent.unknown, parent.is_fragile);
    }

    pub fn take_over(&mut self, worker: &Errors) {
        self.record(worker.first());
        if self.unknown.is_null() {
            self.unknown = worker.unknown;
        }
    }

    /// Null if there is none.
    pub fn first(&self) -> *const c_char {
        self.first.get()
    }

    pub fn record(&self, text: *const c_char) {
        if self.first().is_null() {
            self.first.set(text);
        }
    }

    fn can_panic(&self) -> bool {
        self.sink.is_some() && !self.is_replaying
    }

    /// Panics with the first error, from a place where the loss is ready for that. `text` may be null if there is one.
    pub fn raise(&self, text: *const c_char) -> ! {
        self.record(text);
        report(self.sink.filter(|_| self.can_panic()), self.first())
    }

    /// Likewise from any other place, where the loss cannot run on. It aborts if a panic would not be safe.
    pub fn fail(&self, text: *const c_char) -> ! {
        self.record(text);
        report(self.sink.filter(|_| self.can_panic() && !self.is_fragile), self.first())
    }

    /// Records an error, and lets the loss run on if a panic can report it later.
    #[cold]
    #[inline(never)]
    pub fn fail_later(&self, text: *const c_char) {
        self.record(text);
        if !self.can_panic() {
            report(None, self.first());
        }
    }

    /// For the reverse sweep, which has nothing of the program's to clean up.
    pub fn raise_if_failed(&self) {
        if !self.first().is_null() {
            self.raise(null());
        }
    }

    /// The result of an allocation, unless it failed.
    pub fn checked(&self, allocated: *mut u8) -> *mut u8 {
        if allocated.is_null() { self.out_of_memory() } else { allocated }
    }

    pub fn out_of_memory(&self) -> ! {
        self.fail(OUT_OF_MEMORY.as_ptr())
    }
}

#[cold]
#[inline(never)]
pub fn report(sink: Sink, text: *const c_char) -> ! {
    if let Some(sink) = sink {
        sink(text, unsafe { libc::strlen(text) });
    }
    print(c"error: ", text);
    libc::abort()
}

/// Writes a line to standard error.
pub fn print(label: &CStr, text: *const c_char) {
    for part in [label.as_ptr(), text, c"\n".as_ptr()] {
        unsafe { libc::write(2, part.cast(), libc::strlen(part)) };
    }
}
