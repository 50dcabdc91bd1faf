//! The pass knows these by their names, and neither imports nor reads the code that they run.

/// `f` may read anything, but writes only memory that no other code reads.
#[inline(never)]
pub fn reading<F: FnOnce() -> usize>(f: F) -> usize {
    f()
}

/// `f` also writes where its captures lead. It overwrites only constants, and with no pointers.
#[inline(never)]
pub fn writing<F: FnOnce()>(f: F) {
    f();
}
