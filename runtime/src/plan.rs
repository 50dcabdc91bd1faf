//! Where the adjoint of each float of an argument goes.
//!
//! All checking and matching of `x` with `dx` happens here, outside the differentiated code, which only reads the
//! resulting list in order.

use std::ptr;

use smallvec::SmallVec;

use crate::Differentiable;
#[cfg(feature = "ndarray")]
use crate::types::Scratch;
use crate::walk::Walk;

/// One run of floats of the argument.
#[derive(Clone, Copy)]
pub struct Entry {
    /// The start of the run's adjoints, which are laid out like the run.
    pub(crate) adjoint: *mut u8,
    /// For a strided array, the index in the run of its first logical element. For a wrapper, its content's offset.
    pub(crate) origin: usize,
    /// For a strided array, the number of elements in the run.
    #[cfg_attr(not(feature = "ndarray"), expect(dead_code))]
    pub(crate) length: usize,
}

impl Entry {
    #[inline]
    pub(crate) fn flat<T: ?Sized>(adjoint: &mut T) -> Self {
        Self { adjoint: ptr::from_mut(adjoint).cast(), origin: 0, length: 0 }
    }
}

/// The entries of one argument, in the order that its witness is built.
#[derive(Default)]
pub struct Plan {
    pub(crate) entries: SmallVec<[Entry; 16]>,
    #[cfg(feature = "ndarray")]
    pub(crate) scratch: Scratch,
}

impl Plan {
    #[inline]
    pub(crate) fn push_flat<T: ?Sized>(&mut self, adjoint: &mut T) {
        self.entries.push(Entry::flat(adjoint));
    }

    /// Moves the adjoints that could not go straight to the gradient.
    ///
    /// # Safety
    /// The paired gradient is still exclusively borrowed, and has not been touched except through the entries.
    #[inline]
    pub(crate) unsafe fn finish(self) {
        #[cfg(feature = "ndarray")]
        unsafe {
            self.scratch.add_to_gradient();
        }
    }
}

/// Pairs `x` with its gradient. A flat value takes one entry, whatever its fields are.
#[inline]
pub fn pair<T: Differentiable + ?Sized>(x: &T, gradient: &mut T::Gradient, plan: &mut Plan) -> Walk {
    if const { T::CONTENT.is_mixed() } {
        return x.pair(gradient, plan);
    }
    if const { T::CONTENT.is_flat() } {
        plan.push_flat(gradient);
    }
    Ok(())
}

/// The entries that a witness has not used yet.
pub struct Adjoints(*const Entry);

impl Adjoints {
    #[inline]
    pub(crate) fn new(entries: *const Entry) -> Self {
        Self(entries)
    }

    /// # Safety
    /// An entry is left.
    #[inline]
    pub(crate) unsafe fn take(&mut self) -> Entry {
        unsafe {
            let entry = *self.0;
            self.0 = self.0.add(1);
            entry
        }
    }
}
