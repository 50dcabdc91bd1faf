//! Solutions of equations, whose derivatives come from the equation and not from the steps that solved it.
//!
//! Nothing of the iteration is taped, and the start has no bearing on the derivative. That costs a few linear solves
//! by GMRES, with a derivative of the equation for each step.
//!
//! The equation runs again after the loss has returned, so it cannot borrow. Whatever varies goes in `parameters`, and
//! constants are moved into the closure.

mod gmres;
mod newton;
mod problem;
mod refinement;
mod rule;

use std::error::Error;
use std::fmt;
use std::panic::Location;

use self::rule::Equation;
use crate::calls::constants::run_inactive;
use crate::rules::flat::{constant_copy, gather, gather_like};
use crate::values::differentiable::Owned;

const MISMATCH: &str = "an equation's result does not match its unknown";

/// Returns `solve()`, which must find an `x` at which `residual(&x, parameters)` is zero.
///
/// `solve` is [inactive](crate::inactive()), so it may be any code: a closed form, Newton's method, a C library. If it
/// stops a little short, the derivative is still that of the true root.
///
/// ```
/// let cube_root = |&a: &f64| {
///     let newton = || (0..50).fold(a, |x, _| x - (x * x * x - a) / (3.0 * x * x));
///     zymase::implicit::root(|x: &f64, a: &f64| x * x * x - a, &a, newton)
/// };
/// assert!((zymase::grad(cube_root, &8.0) - 1.0 / 12.0).abs() < 1e-15);
/// ```
///
/// # Panics
/// In a derivative, if `solve()` is far from a root, the residual's Jacobian is singular there, GMRES does not
/// converge, or the residual's shape is not `x`'s.
#[inline]
#[track_caller]
pub fn root<X, P, F>(residual: F, parameters: &P, solve: impl FnOnce() -> X) -> X
where
    X: Owned + 'static,
    P: Owned + 'static,
    F: Fn(&X, &P) -> X + Clone + 'static,
{
    let equation = Equation { function: residual, shift: 0.0, caller: Location::caller() };
    equation.solved_by(constant_copy(&run_inactive(solve)), parameters)
}

/// Repeats `x = step(&x, parameters)` from `start`, until no float moves by more than `tolerance`.
///
/// ```
/// // Kepler's equation.
/// let anomaly = |orbit: &[f64; 2]| {
///     let step = |e: &f64, [mean, eccentricity]: &[f64; 2]| mean + eccentricity * e.sin();
///     zymase::implicit::fixed_point(step, orbit, 0.0, 1e-14, 1000).unwrap()
/// };
/// let (e, [slope, _]) = zymase::value_and_grad(anomaly, &[1.0, 0.5]);
/// assert!((slope - 1.0 / (1.0 - 0.5 * e.cos())).abs() < 1e-12);
/// ```
///
/// # Errors
/// If that takes more than `most_steps`, or a float is no longer finite.
///
/// # Panics
/// As for [`root`], except that `tolerance` alone says what counts as a solution.
#[inline]
#[track_caller]
pub fn fixed_point<X, P, F>(
    step: F,
    parameters: &P,
    start: X,
    tolerance: f64,
    most_steps: usize,
) -> Result<X, NoConvergence>
where
    X: Owned + 'static,
    P: Owned + 'static,
    F: Fn(&X, &P) -> X + Clone + 'static,
{
    let (mut x, mut failure) = (constant_copy(&start), NoConvergence { steps: 0, change: f64::INFINITY });
    let converged = run_inactive(|| {
        while failure.steps < most_steps {
            let next = step(&x, parameters);
            let changes =
                gather_like(&x, &next, MISMATCH).into_iter().zip(gather(&x)).map(|(new, old)| (new - old).abs());
            failure = NoConvergence { steps: failure.steps + 1, change: changes.max_by(f64::total_cmp).unwrap_or(0.0) };
            x = next;
            if failure.change <= tolerance || !failure.change.is_finite() {
                break;
            }
        }
        failure.change <= tolerance
    });
    let equation = Equation { function: step, shift: 1.0, caller: Location::caller() };
    if converged { Ok(equation.solved_by(constant_copy(&x), parameters)) } else { Err(failure) }
}

/// Why [`fixed_point`] failed.
///
/// ```
/// let error = zymase::implicit::fixed_point(|x: &f64, step: &f64| x + step, &0.5, 0.0, 1e-9, 10).unwrap_err();
/// assert_eq!((error.steps, error.change), (10, 0.5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NoConvergence {
    /// How many steps it took.
    pub steps: usize,
    /// The most that a float moved in the last one.
    pub change: f64,
}

impl fmt::Display for NoConvergence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the iteration did not converge: step {} still moved by {:e}", self.steps, self.change)
    }
}

impl Error for NoConvergence {}
