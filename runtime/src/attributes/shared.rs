//! Arguments that the function only reads. One passed by value is cloned from such a reference.

use std::marker::PhantomData;
use std::ptr;

use super::shadows::Paired;
use super::{Forward, Parameter, Reverse};
use crate::{Accumulator, Argument};

/// A `Dual` shared reference.
pub struct SharedTangents<'a, 'd, X: ?Sized, const N: usize> {
    x: &'a X,
    shadows: Paired<N>,
    dx: PhantomData<&'d X>,
}

impl<'a, 'd, X: Argument + ?Sized, const N: usize> SharedTangents<'a, 'd, X, N> {
    /// Panics unless each shadow has the shape of `x`, which errors call `name`.
    #[inline]
    #[track_caller]
    pub fn new(name: &'static str, x: &'a X, dx: [&'d X; N]) -> Self {
        Self { x, shadows: Paired::tangents(name, x, dx), dx: PhantomData }
    }
}

// SAFETY: the shadows stay borrowed, and forward mode only reads them.
unsafe impl<'a, X: Argument + ?Sized, const N: usize> Parameter<Forward<N>> for SharedTangents<'a, '_, X, N> {
    type Value = &'a X;
    type Lent = ();
    type Exit = ();

    #[inline]
    unsafe fn enter<R>(&self, call: impl FnOnce(&'a X, ()) -> R) -> R {
        unsafe { self.shadows.enter(self.x, |x| call(x, ())) }
    }

    #[inline]
    unsafe fn leave(&self, (): ()) {}

    #[inline]
    unsafe fn finish(self, (): ()) {}
}

/// A `Duplicated` shared reference.
pub struct SharedAdjoints<'a, 'd, X: ?Sized, const N: usize> {
    name: &'static str,
    x: &'a X,
    shadows: Paired<N>,
    /// Raw, since the plan points into the same memory.
    dx: [*mut X; N],
    borrow: PhantomData<&'d mut X>,
}

impl<'a, 'd, X: Argument + Accumulator<X> + ?Sized, const N: usize> SharedAdjoints<'a, 'd, X, N> {
    /// Panics unless each shadow has the shape of `x`, which errors call `name`.
    #[inline]
    #[track_caller]
    pub fn new(name: &'static str, x: &'a X, dx: [&'d mut X; N]) -> Self {
        let dx = dx.map(ptr::from_mut);
        // SAFETY: the pointers were just made from exclusive references.
        let shadows = Paired::adjoints(name, x, dx.map(|dx| unsafe { &mut *dx }), N > 1);
        Self { name, x, shadows, dx, borrow: PhantomData }
    }
}

// SAFETY: the shadows stay exclusively borrowed.
unsafe impl<'a, X, const N: usize> Parameter<Reverse<N>> for SharedAdjoints<'a, '_, X, N>
where
    X: Argument + Accumulator<X> + ?Sized,
{
    type Value = &'a X;
    type Lent = ();
    type Exit = ();

    #[inline]
    unsafe fn enter<R>(&self, call: impl FnOnce(&'a X, ()) -> R) -> R {
        unsafe { self.shadows.enter(self.x, |x| call(x, ())) }
    }

    #[inline]
    unsafe fn leave(&self, (): ()) {}

    #[inline]
    unsafe fn finish(self, (): ()) {
        unsafe { self.shadows.add_to(self.name, self.x, self.dx) }
    }
}
