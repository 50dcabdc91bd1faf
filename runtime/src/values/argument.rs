//! The forms that `x` and `dx` may take.

use std::mem::MaybeUninit;
use std::ptr;

use super::differentiable::{Differentiable, Owned};
use super::pairing::{self, Pairing, Shadows};
use super::referents::Referents;
use super::walk::Walk;
use super::witness::{Finally, bind, graft, release, witness};

/// What a loss may take a reference to: any sized [`Differentiable`] type, a slice, or an `ArrayRef`.
///
/// ```
/// fn slopes<X: zymase::Argument + ?Sized>(loss: impl Fn(&X) -> f64, x: &X) -> Vec<f64> {
///     zymase::to_flat(&zymase::grad(loss, x))
/// }
///
/// assert_eq!(slopes(|x: &[f64]| x[0] * x[1], &[2.0, 5.0][..]), [5.0, 2.0]);
/// ```
///
/// # Safety
/// The hidden items describe memory layout to generated code. This crate writes every implementation.
#[diagnostic::on_unimplemented(
    message = "a derivative cannot be taken with respect to `{Self}`",
    note = "add `#[derive(zymase::Differentiable)]` to the type, or pass it as a constant"
)]
pub unsafe trait Argument: Differentiable {
    /// Whether `witness_pointer` allocates.
    #[doc(hidden)]
    const POINTER_ALLOCATES: bool;

    /// The witness of a pointer to `self`.
    ///
    /// # Safety
    /// The next entries of `shadows` come from pairing `self`.
    #[doc(hidden)]
    unsafe fn witness_pointer(&self, shadows: &mut Shadows) -> *mut Self;

    /// # Safety
    /// `pointer` comes from `witness_pointer`, and is not used again.
    #[doc(hidden)]
    unsafe fn release_pointer(pointer: *mut Self);

    /// Calls `f` on `self`, with its floats varying.
    ///
    /// # Safety
    /// As for `witness_pointer`.
    #[doc(hidden)]
    unsafe fn with_varying<R>(&self, shadows: &mut Shadows, f: impl FnOnce(&Self) -> R) -> R;

    /// Calls `f` on `owned`, seen as this type.
    #[doc(hidden)]
    fn with_owned<R>(owned: Self::Gradient, referents: &mut Referents, f: impl FnOnce(&Self) -> R) -> R;

    /// `owned` seen as this type, for as long as the referents last.
    #[doc(hidden)]
    fn borrow_owned<'a>(owned: Self::Gradient, referents: &mut Referents) -> &'a Self
    where
        Self: 'a;
}

// SAFETY: a flat value is bound where it is, and a mixed one gets a witness of its own type.
unsafe impl<T: Differentiable> Argument for T {
    const POINTER_ALLOCATES: bool = T::CONTENT.is_mixed();

    #[inline]
    unsafe fn witness_pointer(&self, shadows: &mut Shadows) -> *mut Self {
        if const { T::CONTENT.is_mixed() } {
            Box::into_raw(Box::new(unsafe { witness(self, shadows) })).cast()
        } else if const { T::CONTENT.is_flat() } {
            unsafe { bind(self, shadows.take().shadow::<T>(), 1) }
        } else {
            ptr::from_ref(self).cast_mut()
        }
    }

    #[inline]
    unsafe fn release_pointer(pointer: *mut Self) {
        if const { T::CONTENT.is_mixed() } {
            unsafe {
                release(&mut *pointer);
                drop(Box::from_raw(pointer.cast::<MaybeUninit<T>>()));
            }
        }
    }

    #[inline]
    unsafe fn with_varying<R>(&self, shadows: &mut Shadows, f: impl FnOnce(&Self) -> R) -> R {
        unsafe {
            if const { !T::CONTENT.is_mixed() } {
                return f(&*self.witness_pointer(shadows));
            }
            let mut witness = witness(self, shadows);
            let witness = witness.as_mut_ptr();
            let _release = Finally(move || release(&mut *witness));
            f(&*graft(self, witness).cast::<T>())
        }
    }

    fn with_owned<R>(owned: Self::Gradient, referents: &mut Referents, f: impl FnOnce(&Self) -> R) -> R {
        f(&T::from_owned(owned, referents))
    }

    fn borrow_owned<'a>(owned: Self::Gradient, referents: &mut Referents) -> &'a Self {
        let value = T::from_owned(owned, referents);
        referents.keep(value)
    }
}

/// What the gradient of an `X` can be added to: its [`Gradient`](Differentiable::Gradient) type, a slice in place of a
/// `Vec`, or a mutable view or `ArrayRef` in place of an `Array`.
///
/// ```
/// let mut all = [1.0; 3];
/// zymase::grad_into(|x: &[f64]| x[0] * x[1], &[2.0, 5.0][..], &mut all[1..]);
/// assert_eq!(all, [1.0, 6.0, 3.0]);
/// ```
///
/// # Safety
/// The hidden item describes memory layout to generated code. This crate writes every implementation.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold the gradient of `{X}`",
    note = "`zymase::zeros_like(&x)` makes a value that can"
)]
pub unsafe trait Accumulator<X: ?Sized> {
    #[doc(hidden)]
    fn pair_with(&mut self, x: &X, pairing: &mut Pairing) -> Walk;
}

// SAFETY: this is the pairing that `X`'s witness expects.
unsafe impl<X: Differentiable<Gradient = G> + ?Sized, G: Owned> Accumulator<X> for G {
    #[inline]
    fn pair_with(&mut self, x: &X, pairing: &mut Pairing) -> Walk {
        pairing::pair(x, self, pairing)
    }
}
