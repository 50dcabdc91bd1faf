//! How work on a GPU takes part in the host's derivative.
//!
//! The pass sees a rule from tokens and scalars to tokens and scalars. Its reverse launches the derivative's kernel.

use super::host::adjoints;
use crate::calls::primitives::__zymase_levels;
use crate::rules::call::{Call, Rule};
use crate::rules::flat::{gather, scatter};
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::parameters::count_floats;

/// A share of the record of one step, or zero if nothing varied in it.
pub struct Ticket(usize);

impl Ticket {
    #[inline]
    pub fn new(step: usize) -> Self {
        Self(step)
    }

    /// Makes the constant `y` depend on `x` through the step.
    #[inline]
    #[track_caller]
    pub fn attach<X: Differentiable<Gradient: 'static> + ?Sized, Y: Owned + 'static>(self, x: &X, y: Y) -> Y {
        if self.0 == 0 {
            return y;
        }
        assert!(__zymase_levels(0) == 1, "work on a GPU has no second derivatives; take them on `Device::cpu()`");
        Call::begin(x).finish(y, &self)
    }
}

// SAFETY: it borrows nothing.
unsafe impl<X: Owned, Y: Owned> Rule<X, Y> for Ticket {
    fn forward(&self, _: &X, _: &Y, _: &X, _: usize) -> Y {
        panic!("work on a GPU has no forward mode; use `grad` or `vjp`, or `Device::cpu()`")
    }

    fn reverse(&self, x: &X, _: &Y, dy: &Y) -> X {
        let mut dx = vec![0.0; count_floats(x)];
        adjoints::pull(self.0, &gather(dy), &mut dx);
        scatter(x, &dx)
    }

    #[inline]
    fn has_other_inputs(&self) -> bool {
        true
    }
}

impl Clone for Ticket {
    #[inline]
    fn clone(&self) -> Self {
        Self(adjoints::retain(self.0))
    }
}

impl Drop for Ticket {
    #[inline]
    fn drop(&mut self) {
        if self.0 != 0 {
            adjoints::release(self.0);
        }
    }
}
