//! References, `Box`, `Rc` and `Arc`.
//!
//! Two pointers to one value get separate witnesses, so each gets the gradient of the reads that went through it.

use std::mem::MaybeUninit;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use super::sequences::pair_elements;
use crate::values::argument::Argument;
use crate::values::content::Content;
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::each::each;
use crate::values::pairing::{Pairing, Shadows, pair, pair_direction};
use crate::values::referents::Referents;
use crate::values::walk::{Reader, Visitor, Walk};
use crate::values::witness::{release, release_elements, witness, write_elements};

// SAFETY: the witness is a reference to a witness.
unsafe impl<T: Argument + ?Sized> Differentiable for &T {
    type Gradient = T::Gradient;
    const CONTENT: Content = Content::Mixed;
    as_deep_as!(T);
    const WITNESS_ALLOCATES: bool = T::POINTER_ALLOCATES;

    #[inline]
    fn zeros_like(&self) -> T::Gradient {
        T::zeros_like(self)
    }

    fn from_owned(owned: T::Gradient, referents: &mut Referents) -> Self {
        T::borrow_owned(owned, referents)
    }

    #[inline]
    fn for_each_float<R: Reader>(&self, reader: &mut R) {
        T::for_each_float(self, reader);
    }

    fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(_: [&mut Self; M], _: [&Self; N], _: &mut V) -> Walk {
        const { assert!(M == 0, "floats behind a shared reference cannot be written") };
        Ok(())
    }

    #[inline]
    fn pair(&self, gradient: &mut T::Gradient, pairing: &mut Pairing) -> Walk {
        pair::<T>(self, gradient, pairing)
    }

    #[inline]
    fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
        pair_direction::<T>(self, direction, pairing)
    }

    #[inline]
    unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
        MaybeUninit::new(unsafe { &*T::witness_pointer(self, shadows) })
    }

    #[inline]
    unsafe fn release(&mut self) {
        unsafe { T::release_pointer(ptr::from_ref::<T>(self).cast_mut()) }
    }
}

/// Implements the trait for an owning pointer to `$target`, given the items that depend on the kind of pointer.
macro_rules! owning_pointer {
    ($Pointer:ident<$target:ty> where T: [$($bounds:tt)+], $make_mut:expr, $pair:expr, { $($witness:tt)+ }) => {
        // SAFETY: the witness is the same kind of pointer, to a witness.
        unsafe impl<T: $($bounds)+> Differentiable for $Pointer<$target> {
            type Gradient = Self;
            const CONTENT: Content = Content::Mixed;
            as_deep_as!(T);

            #[inline]
            fn zeros_like(&self) -> Self {
                Self::from(<$target>::zeros_like(self))
            }

            fn from_owned(owned: Self, _: &mut Referents) -> Self {
                owned
            }

            #[inline]
            fn for_each_float<R: Reader>(&self, reader: &mut R) {
                <$target>::for_each_float(self, reader);
            }

            #[inline]
            fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
                targets: [&mut Self; M],
                sources: [&Self; N],
                visitor: &mut V,
            ) -> Walk {
                if const { T::CONTENT.is_inert() } {
                    return Ok(());
                }
                <$target>::zip(each(targets, $make_mut), each(sources, |source| &**source), visitor)
            }

            #[inline]
            fn pair(&self, gradient: &mut Self, pairing: &mut Pairing) -> Walk {
                if const { T::CONTENT.is_inert() } {
                    return Ok(());
                }
                $pair(self, $make_mut(gradient), pairing)
            }

            #[inline]
            fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
                pair_direction::<$target>(self, direction, pairing)
            }

            $($witness)+
        }
    };
}

macro_rules! boxed {
    ($target:ty, $pair:expr) => {
        owning_pointer!(Box<$target> where T: [Owned], Box::as_mut, $pair, {
            const WITNESS_ALLOCATES: bool = T::CONTENT.is_mixed();

            #[inline]
            unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
                // A `Box` would claim to be the only pointer to memory that the real value owns.
                let mut boxed = MaybeUninit::<Self>::uninit();
                unsafe { boxed.as_mut_ptr().cast::<*mut $target>().write(<$target>::witness_pointer(self, shadows)) };
                boxed
            }

            #[inline]
            unsafe fn release(&mut self) {
                unsafe { <$target>::release_pointer(&raw mut **self) }
            }
        });
    };
}

boxed!(T, pair::<T>);
boxed!([T], pair_elements);

// The counts sit in front of the value, so these cannot be bound in place. A shared gradient is copied on write.
macro_rules! counted {
    ($Pointer:ident) => {
        owning_pointer!($Pointer<T> where T: [Owned + Clone], $Pointer::make_mut, pair::<T>, {
            const WITNESS_ALLOCATES: bool = true;

            #[inline]
            unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
                MaybeUninit::new(unsafe { $Pointer::new(witness::<T>(self, shadows)).assume_init() })
            }

            #[inline]
            unsafe fn release(&mut self) {
                let value = $Pointer::as_ptr(self).cast_mut();
                unsafe {
                    release(&mut *value);
                    drop($Pointer::from_raw(value.cast::<MaybeUninit<T>>()));
                }
            }
        });

        owning_pointer!($Pointer<[T]> where T: [Owned + Clone], $Pointer::make_mut, pair_elements, {
            const WITNESS_ALLOCATES: bool = true;

            #[inline]
            unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
                let elements = $Pointer::<[T]>::new_uninit_slice(self.len());
                unsafe {
                    write_elements(self, $Pointer::as_ptr(&elements) as *mut T, shadows);
                    MaybeUninit::new(elements.assume_init())
                }
            }

            #[inline]
            unsafe fn release(&mut self) {
                let elements = $Pointer::as_ptr(self).cast_mut();
                unsafe {
                    release_elements(&mut *elements);
                    drop($Pointer::from_raw(elements as *const [MaybeUninit<T>]));
                }
            }
        });
    };
}

counted!(Rc);
counted!(Arc);
