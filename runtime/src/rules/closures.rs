//! Rules that are made of closures. A missing one is the transpose of the other, which is linear.

use super::call::{Call, FORWARD_MISMATCH, REVERSE_MISMATCH, Rule};
use super::flat::{for_each_in_order, from_fn, gather};
use crate::Owned;

#[derive(Clone)]
struct Closures<C, F, R>(C, F, R);

// SAFETY: the constants borrow nothing, and `with_both` sees that the closures capture nothing.
unsafe impl<X, Y, C, F, R> Rule<X, Y> for Closures<C, F, R>
where
    C: Clone + 'static,
    F: Fn(&C, &X, &Y, &X) -> Y + Copy,
    R: Fn(&C, &X, &Y, &Y) -> X + Copy,
{
    #[inline]
    fn forward(&self, x: &X, y: &Y, dx: &X, _: usize) -> Y {
        self.1(&self.0, x, y, dx)
    }

    #[inline]
    fn reverse(&self, x: &X, y: &Y, dy: &Y) -> X {
        self.2(&self.0, x, y, dy)
    }
}

/// Applies the transpose of `map` to `given`, by applying `map` to each unit vector shaped like `wanted`.
#[inline]
fn transpose<A: Owned, B: Owned>(map: impl Fn(&A) -> B, wanted: &A, given: &B, mismatch: &str) -> A {
    let weights = gather(given);
    from_fn(wanted, |axis| {
        let (slopes, mut sum) = (map(&from_fn(wanted, |index| f64::from(index == axis))), 0.0);
        for_each_in_order(given, &slopes, mismatch, |index, slope| {
            sum += weights[index] * if (weights[index] == 0.0) & !slope.is_finite() { 0.0 } else { slope };
        });
        sum
    })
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
            Some(constants) => self.finish(y, &Closures(constants, forward, reverse)),
            None => y,
        }
    }

    /// Finishes the call with a forward rule.
    #[inline]
    pub fn with_forward<C, Y, F>(self, constants: Option<C>, y: Y, forward: F) -> Y
    where
        C: Clone + 'static,
        Y: Owned + 'static,
        F: Fn(&C, &X, &Y, &X) -> Y + Copy,
    {
        self.with_both(constants, y, forward, move |c, x, y, dy| {
            transpose(|dx| forward(c, x, y, dx), x, dy, FORWARD_MISMATCH)
        })
    }

    /// Finishes the call with a reverse rule.
    #[inline]
    pub fn with_reverse<C, Y, R>(self, constants: Option<C>, y: Y, reverse: R) -> Y
    where
        C: Clone + 'static,
        Y: Owned + 'static,
        R: Fn(&C, &X, &Y, &Y) -> X + Copy,
    {
        let forward = move |c: &C, x: &X, y: &Y, dx: &X| transpose(|dy| reverse(c, x, y, dy), y, dx, REVERSE_MISMATCH);
        self.with_both(constants, y, forward, reverse)
    }
}
