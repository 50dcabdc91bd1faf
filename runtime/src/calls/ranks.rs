//! Counts the MPI collectives that this thread has made, so that a mode can tell whether a loss spans ranks.
//!
//! The pass knows this module by name and reads none of it, so nothing here may be inlined.

use std::cell::Cell;

thread_local! {
    static COLLECTIVES: Cell<u64> = const { Cell::new(0) };
    static SIZE: Cell<usize> = const { Cell::new(1) };
}

/// Counts one collective among `size` ranks.
#[inline(never)]
pub fn note_collective(size: usize) {
    COLLECTIVES.set(COLLECTIVES.get() + 1);
    SIZE.set(size);
}

/// How many this thread has made.
#[inline(never)]
pub fn collectives() -> u64 {
    COLLECTIVES.get()
}

/// The number of ranks that took part in the last one.
#[inline(never)]
pub fn size() -> usize {
    SIZE.get()
}
