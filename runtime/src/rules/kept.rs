//! What a rule keeps of a call besides the floats that vary: copies of constants, and borrowed ones.

use std::any::TypeId;
use std::marker::PhantomData;
use std::panic::Location;
use std::ptr;

use crate::calls::loans::{self, Serial};

/// The place of a parameter that a rule borrows, and whose value is not lent.
pub struct NotLent(&'static Location<'static>);

/// A list is spelled as nested pairs that end with `()`.
///
/// # Safety
/// A clone of it may be dropped after the loss has returned, and may be used then within `afterwards`.
pub unsafe trait Kept: Clone {
    /// Returns `run()`, unless something that this borrows may be gone.
    #[inline]
    fn afterwards<R>(&self, run: impl FnOnce() -> R) -> Result<R, NotLent> {
        Ok(run())
    }
}

// SAFETY: it holds nothing.
unsafe impl Kept for () {}

// SAFETY: `run` is within the `afterwards` of both.
unsafe impl<A: Kept, B: Kept> Kept for (A, B) {
    #[inline]
    fn afterwards<R>(&self, run: impl FnOnce() -> R) -> Result<R, NotLent> {
        self.0.afterwards(|| self.1.afterwards(run))?
    }
}

/// A value of the rule's own.
#[derive(Clone)]
pub struct Copied<C>(pub C);

impl<C> Copied<C> {
    /// The value.
    #[inline]
    pub fn get(&self) -> &C {
        &self.0
    }
}

// SAFETY: it borrows nothing.
unsafe impl<C: Clone + 'static> Kept for Copied<C> {}

/// A reference that stays valid beyond `'a` if its value is [lent](lend).
pub struct Borrowed<'a, T: ?Sized> {
    value: *const T,
    loan: Serial,
    at: &'static Location<'static>,
    during: PhantomData<&'a T>,
}

impl<'a, T: ?Sized + 'static> Borrowed<'a, T> {
    /// Only the reverse sweep needs the loan, so it is no error yet if there is none.
    #[inline]
    #[track_caller]
    pub fn new(value: &'a T) -> Self {
        let loan = loans::find(ptr::from_ref(value).cast(), size_of_val(value), &TypeId::of::<T>());
        Self { value, loan, at: Location::caller(), during: PhantomData }
    }

    /// The value.
    #[inline]
    pub fn get(&self) -> &T {
        // SAFETY: either `'a` lasts, or this is a clone within `afterwards`.
        unsafe { &*self.value }
    }
}

impl<T: ?Sized> Clone for Borrowed<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

// SAFETY: the lender's own borrow of the value lasts until `run` has ended.
unsafe impl<T: ?Sized + 'static> Kept for Borrowed<'_, T> {
    #[inline]
    fn afterwards<R>(&self, run: impl FnOnce() -> R) -> Result<R, NotLent> {
        if !loans::enter(self.loan) {
            return Err(NotLent(self.at));
        }
        let _leave = OnDrop(|| loans::leave(self.loan));
        Ok(run())
    }
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    #[inline]
    fn drop(&mut self) {
        self.0();
    }
}

impl NotLent {
    #[cold]
    #[inline(never)]
    pub(super) fn refuse(self) -> ! {
        panic!(
            "the reverse sweep needs a value that a rule has borrowed, and that value may be gone\n  at {}\n  help: \
             take the derivative inside `zymase::lend(&value, || ...)`, with the very reference that the function is \
             given, or list the parameter in `constant(...)` to have it cloned",
            self.0
        )
    }
}

/// Returns `f()`, during which a [rule](macro@crate::rule) may keep `value` for the reverse sweep without a copy.
///
/// Take the whole derivative inside `f`. The function must be given this very value, not a part of it.
///
/// ```
/// #[zymase::rule(reverse = weighted_reverse, borrowed(weights))]
/// fn weighted(weights: &[f64], x: f64) -> f64 {
///     weights.iter().map(|weight| weight * x).sum()
/// }
///
/// fn weighted_reverse(weights: &[f64], _x: &f64, _y: &f64, dy: &f64) -> f64 {
///     dy * weights.iter().sum::<f64>()
/// }
///
/// let weights = vec![1.0, 2.0];
/// assert_eq!(zymase::lend(&weights[..], || zymase::grad(|&x: &f64| weighted(&weights, x), &5.0)), 3.0);
/// ```
#[inline]
pub fn lend<T: ?Sized + 'static, R>(value: &T, f: impl FnOnce() -> R) -> R {
    let loan = loans::begin(ptr::from_ref(value).cast(), size_of_val(value), &TypeId::of::<T>());
    let _end = OnDrop(|| loans::end(loan));
    f()
}
