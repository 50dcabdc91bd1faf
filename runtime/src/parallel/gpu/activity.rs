//! Asks the pass what varies, so that constant work on a GPU records no step.

use std::ptr;

use crate::calls::primitives::__zymase_varies;

/// Whether the value's own bytes may vary in a derivative that is being taken.
#[inline]
pub fn varies<T: ?Sized>(value: &T) -> bool {
    __zymase_varies(ptr::from_ref(value).cast(), size_of_val(value), 0) != 0
}

/// The answer of [`varies`], for the host's side.
#[derive(Clone, Copy)]
pub enum Activity {
    Constant,
    Varying,
}

impl Activity {
    #[inline]
    pub fn of<T: ?Sized>(value: &T) -> Self {
        if varies(value) { Self::Varying } else { Self::Constant }
    }

    #[inline]
    pub fn varies(self) -> bool {
        matches!(self, Self::Varying)
    }
}
