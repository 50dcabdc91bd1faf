//! Arguments that the function may write, which are inputs and results at once.
//!
//! The function borrows a varying copy, which replaces the caller's value afterwards. So it may resize or replace any
//! part, and the shadow never has to follow.

use std::borrow::BorrowMut;
use std::marker::PhantomData;
use std::ptr;

use super::shadows::{Destination, Paired, mismatch};
use super::{Forward, Parameter, Reverse};
use crate::calls::request::Mode;
use crate::modes::outputs::{mark, mark_tangents, split, weights};
use crate::values::argument::{Accumulator, Argument};
use crate::values::differentiable::Owned;
use crate::values::float::Float;
use crate::values::parameters::set_zero;
use crate::values::walk::{Visitor, Walk};

/// What a mutable reference that varies may point to.
#[diagnostic::on_unimplemented(
    message = "`&mut {Self}` cannot have a shadow",
    note = "use a slice, an `ArrayRef`, or an owned type that has `#[derive(zymase::Differentiable)]`"
)]
pub trait Place: Argument<Gradient: BorrowMut<Self>> + Accumulator<Self> {
    /// Takes the value of `copy`, which was made from `self`.
    fn replace(&mut self, copy: Self::Gradient);
}

impl<T: Owned> Place for T {
    #[inline]
    fn replace(&mut self, copy: T) {
        *self = copy;
    }
}

impl<T: Owned> Place for [T] {
    #[inline]
    fn replace(&mut self, copy: Vec<T>) {
        self.iter_mut().zip(copy).for_each(|(own, new)| *own = new);
    }
}

#[cfg(feature = "ndarray")]
impl<A: Owned + Clone, D: ndarray::Dimension> Place for ndarray::ArrayRef<A, D> {
    #[inline]
    fn replace(&mut self, copy: ndarray::Array<A, D>) {
        self.assign(&copy);
    }
}

struct Assign;
impl Visitor<1, 1> for Assign {
    #[inline]
    fn visit<T: Float>(&mut self, [target]: [&mut T; 1], [source]: [&T; 1]) -> Walk {
        *target = *source;
        Ok(())
    }
}

/// The copy that the function writes.
pub struct Borrowed<X: Place + ?Sized>(X::Gradient);

impl<X: Place + ?Sized> Borrowed<X> {
    #[inline]
    fn copy_of(x: &X) -> Self {
        let mut copy = x.zeros_like();
        assert!(X::zip([copy.borrow_mut()], [x], &mut Assign).is_ok(), "a value and its zeros differ in shape");
        Self(copy)
    }

    /// The function's argument.
    #[inline]
    pub fn get(&mut self) -> &mut X {
        self.0.borrow_mut()
    }
}

/// The copy once the function has returned.
pub struct Written<G, const N: usize> {
    /// Its tangents or adjoints.
    shadows: Vec<[f64; N]>,
    copy: G,
}

/// A mutable reference that varies in mode `M`.
pub struct Mutable<'a, M, X: ?Sized, const N: usize> {
    name: &'static str,
    x: &'a mut X,
    dx: [&'a mut X; N],
    shadows: Paired<N>,
    mode: PhantomData<M>,
}

impl<'a, X: Place + ?Sized, const N: usize> Mutable<'a, Forward<N>, X, N> {
    /// `Dual`: the shadows hold the tangents of the old value, and then those of the new one.
    ///
    /// Panics unless each has the shape of `x`, which errors call `name`.
    #[inline]
    #[track_caller]
    pub fn tangents(name: &'static str, x: &'a mut X, dx: [&'a mut X; N]) -> Self {
        let shadows = Paired::tangents(name, x, dx.each_ref().map(|dx| &**dx));
        Self { name, x, dx, shadows, mode: PhantomData }
    }
}

impl<'a, X: Place + ?Sized, const N: usize> Mutable<'a, Reverse<N>, X, N> {
    /// `Duplicated`: the shadows hold the adjoints of the new value, and then those of the old one.
    ///
    /// Panics unless each has the shape of `x`, which errors call `name`.
    #[inline]
    #[track_caller]
    pub fn adjoints(name: &'static str, x: &'a mut X, mut dx: [&'a mut X; N]) -> Self {
        let shadows = Paired::adjoints(name, x, dx.each_mut().map(|dx| &mut **dx), Destination::Buffer);
        Self { name, x, dx, shadows, mode: PhantomData }
    }
}

// SAFETY: the shadows were paired for `M`, stay borrowed, and are written only after the request.
unsafe impl<M: Mode, X: Place + ?Sized, const N: usize> Parameter<M> for Mutable<'_, M, X, N> {
    type Value = ();
    type Borrowed = Borrowed<X>;
    type Exit = Written<X::Gradient, N>;
    const MAY_BE_DEEP: bool = X::MAY_BE_DEEP;

    #[inline]
    unsafe fn enter<R>(&self, call: impl FnOnce((), Borrowed<X>) -> R) -> R {
        unsafe { self.shadows.enter(&*self.x, |x| call((), Borrowed::copy_of(x))) }
    }

    #[inline]
    unsafe fn leave(&self, Borrowed(copy): Borrowed<X>) -> Self::Exit {
        if const { M::IS_REVERSE } {
            let seeds = self.dx.each_ref().map(|dx| &**dx);
            let mut weights = weights(&copy, seeds).unwrap_or_else(|error| mismatch(self.name, error.stop));
            unsafe { mark(&copy, weights.as_mut_ptr(), weights.len()) };
            Written { shadows: weights, copy }
        } else {
            Written { shadows: unsafe { mark_tangents(&copy) }, copy }
        }
    }

    #[inline]
    unsafe fn finish(mut self, Written { shadows: tangents, copy }: Self::Exit) {
        if const { M::IS_REVERSE } {
            self.dx.iter_mut().for_each(|dx| set_zero(&mut **dx));
            unsafe { self.shadows.add_to(self.name, self.x, self.dx.map(ptr::from_mut)) };
        } else {
            for (dx, mut tangent) in self.dx.into_iter().zip(split(&copy, &tangents)) {
                // A shadow's other fields are left alone, unless the function changed the shape.
                if X::zip([&mut *dx], [tangent.borrow_mut()], &mut Assign).is_err() {
                    dx.replace(tangent);
                }
            }
        }
        self.x.replace(copy);
    }
}
