//! Rules that are made of closures. A missing one is the transpose of the other, which must be linear.

use std::panic::Location;

use super::call::{Call, FORWARD_MISMATCH, REVERSE_MISMATCH, Rule};
use super::transpose::{Written, transpose};
use crate::values::differentiable::Owned;

#[derive(Clone)]
struct Closures<C, F, R> {
    constants: C,
    forward: F,
    reverse: R,
}

// SAFETY: the constants borrow nothing, and `with_both` sees that the closures capture nothing.
unsafe impl<X, Y, C, F, R> Rule<X, Y> for Closures<C, F, R>
where
    C: Clone + 'static,
    F: Fn(&C, &X, &Y, &X) -> Y + Copy,
    R: Fn(&C, &X, &Y, &Y) -> X + Copy,
{
    #[inline]
    fn forward(&self, x: &X, y: &Y, dx: &X, _: usize) -> Y {
        (self.forward)(&self.constants, x, y, dx)
    }

    #[inline]
    fn reverse(&self, x: &X, y: &Y, dy: &Y) -> X {
        (self.reverse)(&self.constants, x, y, dy)
    }
}

/// `constants` may be missing only if no derivative is being taken.
impl<X: Owned + 'static> Call<X> {
    /// Finishes the call with both rules.
    #[inline]
    pub fn with_both<C, Y, F, R>(self, constants: Option<C>, y: Y, forward: F, reverse: R) -> Y
    where
        C: Clone + 'static,
        Y: Owned + 'static,
        F: Fn(&C, &X, &Y, &X) -> Y + Copy,
        R: Fn(&C, &X, &Y, &Y) -> X + Copy,
    {
        const { assert!(size_of::<(F, R)>() == 0, "what a rule captures belongs in its constants") };
        match constants {
            Some(constants) => self.finish(y, &Closures { constants, forward, reverse }),
            None => y,
        }
    }

    /// Finishes the call with a forward rule.
    #[inline]
    #[track_caller]
    pub fn with_forward<C, Y, F>(self, constants: Option<C>, y: Y, forward: F) -> Y
    where
        C: Clone + 'static,
        Y: Owned + 'static,
        F: Fn(&C, &X, &Y, &X) -> Y + Copy,
    {
        let at = Location::caller();
        self.with_both(
            constants.map(|constants| (constants, at)),
            y,
            move |(c, _), x, y, dx| forward(c, x, y, dx),
            move |(c, at), x, y, dy| {
                transpose(|dx| forward(c, x, y, dx), x, dy, FORWARD_MISMATCH, Written { is_reverse: false, at })
            },
        )
    }

    /// Finishes the call with a reverse rule.
    #[inline]
    #[track_caller]
    pub fn with_reverse<C, Y, R>(self, constants: Option<C>, y: Y, reverse: R) -> Y
    where
        C: Clone + 'static,
        Y: Owned + 'static,
        R: Fn(&C, &X, &Y, &Y) -> X + Copy,
    {
        let at = Location::caller();
        self.with_both(
            constants.map(|constants| (constants, at)),
            y,
            move |(c, at), x, y, dx| {
                transpose(|dy| reverse(c, x, y, dy), y, dx, REVERSE_MISMATCH, Written { is_reverse: true, at })
            },
            move |(c, _), x, y, dy| reverse(c, x, y, dy),
        )
    }
}
