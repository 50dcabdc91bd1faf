//! The types that are not differentiated.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::values::content::Content;
use crate::values::differentiable::Differentiable;
use crate::values::orientation::Orientation;
use crate::values::pairing::{Pairing, Shadows};
use crate::values::referents::Referents;
use crate::values::walk::{Reader, Visitor, Walk};
use crate::values::widest::Widest;
use crate::values::witness::copy_bits;

macro_rules! inert {
    ([$($parameters:tt)*] $ty:ty) => {
        impl<Before, $($parameters)*> Widest<Before> for $ty {
            type After = Before;
        }

        // SAFETY: no entry is made or used.
        unsafe impl<$($parameters)*> Differentiable for $ty {
            type Gradient = Self;
            const CONTENT: Content = Content::Inert;
            const WITNESS_ALLOCATES: bool = false;

            #[inline]
            fn zeros_like(&self) -> Self {
                Clone::clone(self)
            }

            #[inline]
            fn from_owned(owned: Self, _: &mut Referents) -> Self {
                owned
            }

            #[inline]
            fn for_each_float<R: Reader>(&self, _: &mut R) {}

            #[inline]
            fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
                _: [&mut Self; M],
                _: [&Self; N],
                _: &mut V,
            ) -> Walk {
                Ok(())
            }

            #[inline]
            fn pair(&self, _: &mut Self, _: &mut Pairing) -> Walk {
                Ok(())
            }

            #[inline]
            fn pair_direction(&self, _: &Self, _: &mut Pairing) -> Walk {
                Ok(())
            }

            #[inline]
            unsafe fn witness(&self, _: &mut Shadows) -> MaybeUninit<Self> {
                copy_bits(self)
            }
        }
    };
    ($($ty:ty),+) => { $(inert!([] $ty);)+ };
}

inert!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool, char, (), String, &str);
inert!(Orientation);
inert!([T: ?Sized] PhantomData<T>);
inert!([Y] fn() -> Y);
inert!([A, Y] fn(A) -> Y);
inert!([A, B, Y] fn(A, B) -> Y);
inert!([A, B, C, Y] fn(A, B, C) -> Y);
inert!([A, B, C, D, Y] fn(A, B, C, D) -> Y);
