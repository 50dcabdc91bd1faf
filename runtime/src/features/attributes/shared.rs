//! Arguments that the function only reads. One passed by value is cloned from such a reference.

use std::marker::PhantomData;
use std::ptr;

use super::shadows::{Destination, Paired};
use super::{Forward, Parameter, Reverse};
use crate::values::argument::{Accumulator, Argument};

/// A shared reference that varies. `D` is the caller's `Tangents` or `Adjoints`.
pub struct Shared<'a, X: ?Sized, D, const N: usize> {
    x: &'a X,
    shadows: Paired<N>,
    dx: D,
}

/// Shadows that are only read.
pub struct Tangents<'d, X: ?Sized>(PhantomData<&'d X>);

/// Shadows that the gradient is added to.
pub struct Adjoints<'d, X: ?Sized, const N: usize> {
    name: &'static str,
    /// Raw, since the pairing points into the same memory.
    places: [*mut X; N],
    borrow: PhantomData<&'d mut X>,
}

impl<'a, 'd, X: Argument + ?Sized, const N: usize> Shared<'a, X, Tangents<'d, X>, N> {
    /// `Dual`. Panics unless each shadow has the shape of `x`, which errors call `name`.
    #[inline]
    #[track_caller]
    pub fn tangents(name: &'static str, x: &'a X, dx: [&'d X; N]) -> Self {
        Self { x, shadows: Paired::tangents(name, x, dx), dx: Tangents(PhantomData) }
    }
}

impl<'a, 'd, X: Argument + Accumulator<X> + ?Sized, const N: usize> Shared<'a, X, Adjoints<'d, X, N>, N> {
    /// `Duplicated`. Panics unless each shadow has the shape of `x`, which errors call `name`.
    #[inline]
    #[track_caller]
    pub fn adjoints(name: &'static str, x: &'a X, dx: [&'d mut X; N]) -> Self {
        let places = dx.map(ptr::from_mut);
        let destination = if N > 1 { Destination::Buffer } else { Destination::Caller };
        // SAFETY: the pointers were just made from exclusive references.
        let shadows = Paired::adjoints(name, x, places.map(|dx| unsafe { &mut *dx }), destination);
        Self { x, shadows, dx: Adjoints { name, places, borrow: PhantomData } }
    }
}

/// The caller's shadows, borrowed for a request in mode `M`.
pub trait CallerShadows<M, X: ?Sized, const N: usize> {
    /// # Safety
    /// `shadows` were made from `x` and `self`, and the request has ended.
    unsafe fn finish(self, x: &X, shadows: Paired<N>);
}

impl<X: ?Sized, const N: usize> CallerShadows<Forward<N>, X, N> for Tangents<'_, X> {
    #[inline]
    unsafe fn finish(self, _: &X, _: Paired<N>) {}
}

impl<X: Accumulator<X> + ?Sized, const N: usize> CallerShadows<Reverse<N>, X, N> for Adjoints<'_, X, N> {
    #[inline]
    unsafe fn finish(self, x: &X, shadows: Paired<N>) {
        unsafe { shadows.add_to(self.name, x, self.places) }
    }
}

// SAFETY: `D` keeps the shadows borrowed as `M` needs them.
unsafe impl<'a, M, X: Argument + ?Sized, D: CallerShadows<M, X, N>, const N: usize> Parameter<M>
    for Shared<'a, X, D, N>
{
    type Value = &'a X;
    type Borrowed = ();
    type Exit = ();
    const MAY_BE_DEEP: bool = X::MAY_BE_DEEP;

    #[inline]
    unsafe fn enter<R>(&self, call: impl FnOnce(&'a X, ()) -> R) -> R {
        unsafe { self.shadows.enter(self.x, |x| call(x, ())) }
    }

    #[inline]
    unsafe fn leave(&self, (): ()) {}

    #[inline]
    unsafe fn finish(self, (): ()) {
        unsafe { self.dx.finish(self.x, self.shadows) }
    }
}
