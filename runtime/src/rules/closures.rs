//! Rules that are made of closures. A missing one is the transpose of the other, which must be linear.

use std::panic::Location;

use super::call::{Call, FORWARD_MISMATCH, REVERSE_MISMATCH, Rule};
use super::kept::{Copied, Kept};
use super::returned::Returned;
use super::transpose::{Written, transpose};
use crate::values::differentiable::Owned;

#[derive(Clone)]
struct Closures<K, F, R> {
    kept: K,
    forward: F,
    reverse: R,
}

// SAFETY: `reverse` uses what is kept only as that allows, and `with_both` sees that the closures capture nothing.
unsafe impl<X, Y, K, F, R> Rule<X, Y> for Closures<K, F, R>
where
    K: Kept,
    F: Fn(&K, &X, &Y, &X) -> Y + Copy,
    R: Fn(&K, &X, &Y, &Y) -> X + Copy,
{
    #[inline]
    fn forward(&self, x: &X, y: &Y, dx: &X, _: usize) -> Y {
        (self.forward)(&self.kept, x, y, dx)
    }

    #[inline]
    fn reverse(&self, x: &X, y: &Y, dy: &Y) -> X {
        match self.kept.afterwards(|| (self.reverse)(&self.kept, x, y, dy)) {
            Ok(dx) => dx,
            Err(not_lent) => not_lent.refuse(),
        }
    }
}

/// `kept` may be missing only if no derivative is being taken.
impl<X: Owned + 'static> Call<X> {
    /// Finishes the call with both rules.
    #[inline]
    pub fn with_both<K, Y, F, R>(self, kept: Option<K>, y: Y, forward: F, reverse: R) -> Y
    where
        K: Kept,
        Y: Returned,
        F: Fn(&K, &X, &Y::Value, &X) -> Y::Value + Copy,
        R: Fn(&K, &X, &Y::Value, &Y::Value) -> X + Copy,
    {
        const { assert!(size_of::<(F, R)>() == 0, "what a rule captures belongs in its constants") };
        match kept {
            Some(kept) => y.map_value(|y| self.finish(y, &Closures { kept, forward, reverse })),
            None => y,
        }
    }

    /// Finishes the call with a forward rule.
    #[inline]
    #[track_caller]
    pub fn with_forward<K, Y, F>(self, kept: Option<K>, y: Y, forward: F) -> Y
    where
        K: Kept,
        Y: Returned,
        F: Fn(&K, &X, &Y::Value, &X) -> Y::Value + Copy,
    {
        let at = Location::caller();
        self.with_both(
            kept.map(|kept| (kept, Copied(at))),
            y,
            move |(c, _), x, y, dx| forward(c, x, y, dx),
            move |(c, Copied(at)), x, y, dy| {
                transpose(|dx| forward(c, x, y, dx), x, dy, FORWARD_MISMATCH, Written { is_reverse: false, at })
            },
        )
    }

    /// Finishes the call with a reverse rule.
    #[inline]
    #[track_caller]
    pub fn with_reverse<K, Y, R>(self, kept: Option<K>, y: Y, reverse: R) -> Y
    where
        K: Kept,
        Y: Returned,
        R: Fn(&K, &X, &Y::Value, &Y::Value) -> X + Copy,
    {
        let at = Location::caller();
        self.with_both(
            kept.map(|kept| (kept, Copied(at))),
            y,
            move |(c, Copied(at)), x, y, dx| {
                transpose(|dy| reverse(c, x, y, dy), y, dx, REVERSE_MISMATCH, Written { is_reverse: true, at })
            },
            move |(c, _), x, y, dy| reverse(c, x, y, dy),
        )
    }
}
