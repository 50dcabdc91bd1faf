//! State that a rule computes along with the function's value, such as a factorisation.

use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::kept::{Kept, NotLent};
use crate::calls::primitives::__zymase_levels;

/// The rule's copies of the parameters, which its state may borrow.
pub struct Operands<K, X> {
    /// Those that do not vary.
    pub kept: K,
    /// The others, as constants.
    pub x: X,
}

/// A rule's state, with all that it may borrow.
pub struct Stateful<K: Kept, X, S> {
    state: ManuallyDrop<Rc<S>>,
    operands: Rc<Operands<K, X>>,
    /// Only a clone outlives the call.
    is_clone: bool,
}

impl<K: Kept, X, S> Stateful<K, X, S> {
    /// # Safety
    /// `state` borrows nothing but `operands`, and what those borrow.
    #[inline]
    pub unsafe fn new(operands: &Rc<Operands<K, X>>, state: S) -> Self {
        Self { state: ManuallyDrop::new(Rc::new(state)), operands: Rc::clone(operands), is_clone: false }
    }

    /// The parameters that do not vary.
    #[inline]
    pub fn kept(&self) -> &K {
        &self.operands.kept
    }

    /// `None` in a rule that is itself being differentiated. The state is a constant, so there it has to be computed
    /// again from the parameters that vary.
    #[inline]
    pub fn state(&self) -> Option<&S> {
        if __zymase_levels(0) == 0 { Some(&self.state) } else { None }
    }
}

impl<K: Kept, X, S> Clone for Stateful<K, X, S> {
    #[inline]
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), operands: Rc::clone(&self.operands), is_clone: true }
    }
}

impl<K: Kept, X, S> Drop for Stateful<K, X, S> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        let mut drop_state = || unsafe { ManuallyDrop::drop(&mut self.state) };
        if self.is_clone {
            // Its destructor may read what it borrows, so it is leaked if that may be gone.
            _ = self.operands.kept.afterwards(drop_state);
        } else {
            drop_state();
        }
    }
}

// SAFETY: the operands neither move nor change, and outlive the state.
unsafe impl<K: Kept, X: 'static, S> Kept for Stateful<K, X, S> {
    #[inline]
    fn afterwards<R>(&self, run: impl FnOnce() -> R) -> Result<R, NotLent> {
        self.operands.kept.afterwards(run)
    }
}
