//! Values, code and branches that have no derivative.

use std::mem::MaybeUninit;

use super::primitives::{__zymase_detach, __zymase_detach_shape, __zymase_inactive};

/// `value`, as a constant for every derivative that is being taken. All that it points to is constant through it too.
///
/// ```
/// assert_eq!(zymase::value_and_grad(|&x: &f64| x * zymase::stop_gradient(x), &3.0), (9.0, 3.0));
/// ```
#[inline]
pub fn stop_gradient<T>(value: T) -> T {
    let value = MaybeUninit::new(value);
    let mut constant = MaybeUninit::<T>::uninit();
    // SAFETY: this moves the value from one local to the other.
    unsafe {
        __zymase_detach(constant.as_mut_ptr().cast(), value.as_ptr().cast(), size_of::<T>());
        constant.assume_init()
    }
}

/// [`stop_gradient`] for code that uses none of the floats. It saves the pass work, and is never refused.
#[inline]
pub(crate) fn shape_of<T: ?Sized>(value: &T) -> &T {
    let mut constant = MaybeUninit::<&T>::uninit();
    // SAFETY: this copies the reference from one local to the other.
    unsafe {
        __zymase_detach_shape(constant.as_mut_ptr().cast(), (&raw const value).cast(), size_of::<&T>());
        constant.assume_init()
    }
}

/// Returns `f()`, in which nothing varies: its result is a constant, and so is every float that it writes.
///
/// `f` may give active values to threads, files or foreign code. This is [`#[inactive]`](macro@crate::inactive) for a
/// closure.
///
/// ```
/// let loss = |&x: &f64| x * zymase::inactive(|| std::thread::scope(|scope| scope.spawn(|| x * x).join().unwrap()));
/// assert_eq!(zymase::grad(loss, &3.0), 9.0);
/// ```
#[inline]
pub fn inactive<F: FnOnce() -> R, R>(f: F) -> R {
    stop_gradient(run_inactive(f))
}

/// The result may still lead to active memory.
#[inline]
pub(crate) fn run_inactive<F: FnOnce() -> R, R>(f: F) -> R {
    #[inline(never)]
    fn run<F: FnOnce() -> R, R>(f: F) -> R {
        f()
    }
    __zymase_inactive(run::<F, R> as *const ());
    run(f)
}

/// Returns `f()`, in which a test such as `x == 0.0` keeps the slope of the branch that ran.
///
/// Elsewhere it is an error if such a test holds at the argument and not at the points around it. Use this where you
/// know that the branch has the right slope, and cannot edit the code.
///
/// ```
/// let sinc = |x: f64| if x == 0.0 { 1.0 } else { x.sin() / x };
/// assert_eq!(zymase::grad(|&x: &f64| x + zymase::accept_branches(|| sinc(x)), &0.0), 1.0);
/// ```
#[inline]
pub fn accept_branches<R>(f: impl FnOnce() -> R) -> R {
    f()
}
