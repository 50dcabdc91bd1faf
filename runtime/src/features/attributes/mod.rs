//! What `#[autodiff_forward]` and `#[autodiff_reverse]` expand to.
//!
//! The macro makes a [`Parameter`] of each argument that varies, which checks its shadows, and passes them as a list
//! `(a, (b, ()))` to one of the functions here.

mod duplicated;
mod mutable;
mod shadows;
mod shared;
mod vectors;

use std::array;
use std::mem::MaybeUninit;

pub use self::duplicated::{Duplicated, Plain};
pub use self::mutable::{Mutable, Place};
pub use self::shared::Shared;
pub use self::vectors::{blocks, blocks_mut, concatenate};
pub use crate::calls::request::{Forward, Reverse};
use crate::calls::request::{Mode, differentiate};
use crate::calls::stack::with_room_if;
use crate::modes::outputs::Recorder;
use crate::modes::reverse::seed_all;
use crate::values::differentiable::Owned;
use crate::values::float::Float;

/// An argument with its shadows, for a request in mode `M`.
///
/// # Safety
/// Every shadow that the methods name suits `M`, and lives until `finish`.
pub unsafe trait Parameter<M> {
    /// What the function is given.
    type Value;
    /// What the function borrows, and may change.
    type Borrowed;
    /// What leaves the request.
    type Exit;
    /// Whether the argument may be recursive.
    const MAY_BE_DEEP: bool = false;

    /// Calls `call` on the varying argument.
    ///
    /// # Safety
    /// It runs once, inside the request.
    unsafe fn enter<R>(&self, call: impl FnOnce(Self::Value, Self::Borrowed) -> R) -> R;

    /// Marks what the function has borrowed as a result.
    ///
    /// # Safety
    /// It runs inside the request, which returns the exit.
    unsafe fn leave(&self, borrowed: Self::Borrowed) -> Self::Exit;

    /// Writes the caller's values.
    ///
    /// # Safety
    /// The request has ended.
    unsafe fn finish(self, exit: Self::Exit);
}

// SAFETY: there are no shadows.
unsafe impl<M> Parameter<M> for () {
    type Value = ();
    type Borrowed = ();
    type Exit = ();

    #[inline]
    unsafe fn enter<R>(&self, call: impl FnOnce((), ()) -> R) -> R {
        call((), ())
    }

    #[inline]
    unsafe fn leave(&self, (): ()) {}

    #[inline]
    unsafe fn finish(self, (): ()) {}
}

// SAFETY: every call is passed on to both parts.
unsafe impl<M, A: Parameter<M>, B: Parameter<M>> Parameter<M> for (A, B) {
    type Value = (A::Value, B::Value);
    type Borrowed = (A::Borrowed, B::Borrowed);
    type Exit = (A::Exit, B::Exit);
    const MAY_BE_DEEP: bool = A::MAY_BE_DEEP || B::MAY_BE_DEEP;

    #[inline]
    unsafe fn enter<R>(&self, call: impl FnOnce(Self::Value, Self::Borrowed) -> R) -> R {
        unsafe { self.0.enter(|a, borrowed_a| self.1.enter(|b, borrowed_b| call((a, b), (borrowed_a, borrowed_b)))) }
    }

    #[inline]
    unsafe fn leave(&self, (a, b): Self::Borrowed) -> Self::Exit {
        unsafe { (self.0.leave(a), self.1.leave(b)) }
    }

    #[inline]
    unsafe fn finish(self, (a, b): Self::Exit) {
        unsafe {
            self.0.finish(a);
            self.1.finish(b);
        }
    }
}

/// Runs `call` with its derivative. The result is not differentiated.
#[inline]
pub fn with_constant_result<M: Mode, P: Parameter<M>, R>(
    _: M,
    parameters: P,
    call: impl FnOnce(P::Value, &mut P::Borrowed) -> R,
) -> R {
    // SAFETY: this is the order that `Parameter` asks for.
    unsafe {
        let varied =
            || parameters.enter(|value, mut borrowed| (call(value, &mut borrowed), parameters.leave(borrowed)));
        let (result, exit) = with_room_if!(P::MAY_BE_DEEP, differentiate::<M, _, _>(varied));
        parameters.finish(exit);
        result
    }
}

/// The result of `call`, whose adjoint is `seed` in every direction.
#[inline]
pub fn with_seed<const N: usize, const APART: bool, P: Parameter<Reverse<N, APART>>, Y: Owned>(
    mode: Reverse<N, APART>,
    parameters: P,
    seed: &Y,
    call: impl FnOnce(P::Value, &mut P::Borrowed) -> Y,
) -> Y {
    let seeded = |value, borrowed: &mut P::Borrowed| {
        let y = call(value, borrowed);
        seed_all(&y, seed);
        y
    };
    with_room_if!(Y::MAY_BE_DEEP, with_constant_result(mode, parameters, seeded))
}

/// The result of `call`, and its tangents.
#[inline]
pub fn with_tangents<const N: usize, P: Parameter<Forward<N>>, Y: Owned>(
    mode: Forward<N>,
    parameters: P,
    call: impl FnOnce(P::Value, &mut P::Borrowed) -> Y,
) -> (Y, [Y; N]) {
    let mut room = MaybeUninit::uninit();
    let recorder = Recorder::new(&mut room);
    let marked = |value, borrowed: &mut P::Borrowed| {
        let y = call(value, borrowed);
        // SAFETY: the tangents are returned from the request.
        (unsafe { recorder.mark(&y) }, y)
    };
    let (tangents, y) = with_room_if!(Y::MAY_BE_DEEP, with_constant_result(mode, parameters, marked));
    // SAFETY: the request has ended.
    let dy = unsafe { recorder.split(&y, &tangents) };
    (y, dy)
}

/// [`with_tangents`] where each direction has shadows of its own.
#[inline]
pub fn with_tangents_apart<const N: usize, P: Parameter<Forward<N, true>>, T: Float>(
    mode: Forward<N, true>,
    parameters: P,
    call: impl FnOnce(P::Value, &mut P::Borrowed) -> T,
) -> (T, [T; N]) {
    let mut tangents = [T::narrow(0.0); N];
    let first = tangents.as_mut_ptr();
    let places: [*mut T; N] = array::from_fn(|direction| first.wrapping_add(direction));
    let y = with_constant_result(mode, parameters, |value, borrowed| {
        let y = call(value, borrowed);
        // SAFETY: the places outlive the request.
        unsafe { y.output(places.as_ptr().cast_mut().cast()) };
        y
    });
    (y, tangents)
}
