//! Compares a gradient with finite differences.

mod differences;

use std::borrow::Borrow;
use std::cell::Cell;
use std::error::Error;
use std::{fmt, ptr};

use self::differences::{Checker, Disagreement, Sample};
use crate::calls::primitives::__zymase_is_kept;
use crate::modes::forward::jvp;
use crate::modes::reverse::value_and_grad;
use crate::rules::flat::from_fn;
use crate::values::argument::Argument;
use crate::values::float::{Float, Loss, Width, coarsest_epsilon};
use crate::values::parameters::{set_flat, to_flat};
use crate::values::referents::Referents;
use crate::values::walk::path_to;

/// Why [`check_grad`] failed.
///
/// ```
/// let error = zymase::check_grad(|x: &f64| x.ln(), &0.0).unwrap_err();
/// assert_eq!(error, zymase::CheckError::NotFinite { value: f64::NEG_INFINITY });
/// ```
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum CheckError {
    /// The gradient disagrees with finite differences.
    Mismatch {
        /// The worst entry, such as `x.weights[2, 0]`.
        entry: String,
        /// The gradient at that entry.
        gradient: f64,
        /// The central difference at that entry.
        finite_difference: f64,
    },
    /// Two evaluations at the same point differ, so finite differences mean nothing.
    NotRepeatable {
        /// The first value.
        first: f64,
        /// The second value.
        second: f64,
    },
    /// The loss is infinite or NaN at the point.
    NotFinite {
        /// The loss.
        value: f64,
    },
}

impl fmt::Display for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Mismatch { entry, gradient, finite_difference } => {
                write!(f, "the gradient at `{entry}` is {gradient}, but finite differences give {finite_difference}")
            }
            Self::NotRepeatable { first, second } => write!(
                f,
                "the loss is not repeatable: it gave {first} and then {second} at the same point; \
                 if it draws random numbers, seed the generator inside the loss"
            ),
            Self::NotFinite { value } => write!(f, "the loss is {value} at this point, so it has no gradient to check"),
        }
    }
}

// `unwrap` is how most tests will show this error.
impl fmt::Debug for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for CheckError {}

/// Compares the gradient of `f` at `x` with central differences, to a tolerance that fits the floats' width.
///
/// A small `x` is checked entry by entry, and a large one along a few random directions. If `x` is a view or holds
/// references, and `f` stores pointers in what it captures, the perturbed copies are not freed: `f` may have kept them.
///
/// ```
/// let loss = |x: &[f64; 2]| x[0].sin() + zymase::stop_gradient(x[1]);
/// let error = zymase::check_grad(loss, &[1.0, 2.0]).unwrap_err();
/// assert!(error.to_string().starts_with("the gradient at `x[1]` is 0"));
/// ```
///
/// # Errors
/// Names the worst entry, or says that `f` is not repeatable or not finite. A kink at `x` and a
/// [`stop_gradient`](crate::stop_gradient) both show as mismatches.
pub fn check_grad<X: Argument + ?Sized, R: Loss>(mut f: impl FnMut(&X) -> R, x: &X) -> Result<(), CheckError> {
    let mut f = |x: &X| f(x).loss_value();
    let ((value, retention), gradient) = value_and_grad(|x: &X| (f(x), Retention::of(x)), x);
    // SAFETY: the pass has read `f`.
    unsafe { compare(|x| f(x).widen(), x, value, gradient, retention) }
}

/// Whether the code of the enclosing derivative may keep a part of its argument after it returns.
#[derive(Clone, Copy, PartialEq)]
enum Retention {
    KeepsNothing,
    MayKeep,
}

impl Retention {
    fn of<X: ?Sized>(x: &X) -> Self {
        if __zymase_is_kept(ptr::from_ref(x).cast()) == 0 { Self::KeepsNothing } else { Self::MayKeep }
    }
}

/// [`check_grad`] for forward mode, which is how a forward rule is tested. It runs `f` once for each float of `x`.
///
/// ```
/// assert_eq!(zymase::check_jvp(|x: &f64| x.sin(), &1.0), Ok(()));
/// ```
///
/// # Errors
/// As for [`check_grad`].
pub fn check_jvp<X, R>(mut f: impl FnMut(&X) -> R, x: &X) -> Result<(), CheckError>
where
    X: Argument<Gradient: Borrow<X>> + ?Sized,
    R: Loss,
{
    let (mut f, shape) = (|x: &X| f(x).loss_value(), x.zeros_like());
    let axis = |axis: usize| from_fn(&shape, |index| f64::from(index == axis));
    let retention = Cell::new(Retention::MayKeep);
    let mut watched = |x: &X| {
        retention.set(Retention::of(x));
        f(x)
    };
    let (gradient, value) = (from_fn(&shape, |index| jvp(&mut watched, x, axis(index).borrow()).1.widen()), f(x));
    // SAFETY: the pass has read `f`.
    unsafe { compare(|x| f(x).widen(), x, value, gradient, retention.get()) }
}

/// # Safety
/// `retention` is true of `f`.
unsafe fn compare<X: Argument + ?Sized, T: Float>(
    mut f: impl FnMut(&X) -> f64,
    x: &X,
    value: T,
    mut gradient: X::Gradient,
    retention: Retention,
) -> Result<(), CheckError> {
    let first = value.widen();
    if !first.is_finite() {
        return Err(CheckError::NotFinite { value: first });
    }
    let second = f(x);
    // Written so that a NaN counts as a difference.
    let repeatable = (first - second).abs() <= 4.0 * T::EPSILON_AS_F64 * first.abs();
    if !repeatable {
        return Err(CheckError::NotRepeatable { first, second });
    }

    let mut evaluate = |flat: &[f64]| {
        let (mut moved, mut referents) = (x.zeros_like(), Referents::default());
        set_flat(&mut moved, flat);
        let outcome = Sample { point: to_flat(&moved), loss: X::with_owned(moved, &mut referents, &mut f) };
        if retention == Retention::KeepsNothing {
            // SAFETY: only `f` has borrowed them.
            unsafe { referents.free() }
        }
        outcome
    };
    let (slopes, epsilon) = (to_flat(&gradient), coarsest_epsilon(x).max(T::EPSILON_AS_F64));
    let mut checker = Checker::new(&mut evaluate, to_flat(x), &slopes, epsilon);
    let Some(Disagreement { index, finite_difference }) = checker.worst_entry() else { return Ok(()) };
    let entry = format!("x{}", path_to(&mut gradient, index));
    Err(CheckError::Mismatch { entry, gradient: slopes[index], finite_difference })
}

#[cfg(test)]
mod tests {
    use super::{Argument, CheckError, Float};

    fn compare<X: Argument + ?Sized, T: Float>(
        f: impl FnMut(&X) -> f64,
        x: &X,
        value: T,
        gradient: X::Gradient,
    ) -> Result<(), CheckError> {
        unsafe { super::compare(f, x, value, gradient, super::Retention::MayKeep) }
    }

    fn sines(x: &[f64]) -> f64 {
        x.iter().map(|v| v.sin()).sum()
    }

    fn point(count: usize) -> Vec<f64> {
        (0..count).map(|index| (index as f64 * 0.37).sin() * 2.0).collect()
    }

    fn worst(result: Result<(), CheckError>) -> String {
        match result {
            Err(CheckError::Mismatch { entry, .. }) => entry,
            other => panic!("expected a mismatch, got {other:?}"),
        }
    }

    #[test]
    fn accepts_tiny_parameters_near_the_edge_of_the_domain() {
        let (loss, x) = (|x: &[f64]| x[0].ln() + x[1].ln(), [1e-7, 1e-9]);
        assert_eq!(compare(loss, &x[..], loss(&x), vec![1e7, 1e9]), Ok(()));
        assert_eq!(worst(compare(loss, &x[..], loss(&x), vec![1e7, 2e9])), "x[1]");
    }

    #[test]
    fn accepts_a_right_gradient_and_names_a_wrong_entry() {
        for count in [5, 3000] {
            let x = point(count);
            let mut gradient: Vec<f64> = x.iter().map(|v| v.cos()).collect();
            assert_eq!(compare(sines, &x[..], sines(&x), gradient.clone()), Ok(()));
            gradient[3] += 0.01;
            assert_eq!(worst(compare(sines, &x[..], sines(&x), gradient)), "x[3]");
        }
    }

    #[test]
    fn fits_the_tolerance_to_f32() {
        let loss = |x: &[f32]| x.iter().map(|v| v.sin()).sum::<f32>();
        for count in [5, 1000] {
            let x: Vec<f32> = point(count).iter().map(|&v| v as f32).collect();
            let mut gradient: Vec<f32> = x.iter().map(|v| v.cos()).collect();
            assert_eq!(compare(|x| loss(x).into(), &x[..], loss(&x), gradient.clone()), Ok(()));
            gradient[1] += 1.0;
            assert_eq!(worst(compare(|x| loss(x).into(), &x[..], loss(&x), gradient)), "x[1]");
        }
    }

    #[test]
    fn says_when_the_loss_is_not_repeatable_or_not_finite() {
        assert_eq!(compare(|_| 2.0, &1.0, 1.0, 0.0), Err(CheckError::NotRepeatable { first: 1.0, second: 2.0 }));
        assert_eq!(compare(|_| 2.0, &1.0, f64::INFINITY, 0.0), Err(CheckError::NotFinite { value: f64::INFINITY }));
    }
}
