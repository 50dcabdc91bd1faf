//! Lets the modes end what pairing has begun on a GPU, without knowing about GPUs.

use std::cell::Cell;

thread_local! {
    static UNLINK: Cell<Option<fn(usize)>> = const { Cell::new(None) };
}

/// The buffers of one argument whose adjoints go to a gradient on a GPU, for as long as this lives.
#[derive(Default)]
pub struct Links {
    /// Only a plain gradient has a place for such adjoints.
    pub are_allowed: bool,
    pub count: usize,
}

impl Links {
    #[inline]
    pub fn allow(&mut self) {
        self.are_allowed = true;
    }
}

impl Drop for Links {
    #[inline]
    fn drop(&mut self) {
        if self.count != 0 {
            unlink(self.count);
        }
    }
}

/// Names the function that ends the newest `count` links of this thread. Whoever makes a link calls this.
pub fn unlink_with(function: fn(count: usize)) {
    UNLINK.set(Some(function));
}

/// The pass knows it by name and does not read it, so a derivative sees no call through a pointer.
#[inline(never)]
fn unlink(count: usize) {
    UNLINK.get().expect("a link has been made")(count);
}
