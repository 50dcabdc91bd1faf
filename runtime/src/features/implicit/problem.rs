//! What the numerical methods are asked, and how they fail.

use std::panic::Location;

use crate::values::differentiable::Differentiable;
use crate::values::float::coarsest_epsilon;
use crate::values::orientation::Orientation;

/// An equation `g(x) = 0` at one point, with everything as flat constants.
pub trait System {
    fn point(&self) -> Vec<f64>;
    fn moved_to(&self, point: &[f64]) -> Self;
    fn residual(&self) -> Vec<f64>;
    /// `-∂g/∂x`, or its transpose, times `z`.
    fn times(&self, z: &[f64], orientation: Orientation) -> Vec<f64>;
    fn precision(&self) -> Precision;
}

#[derive(Clone, Copy)]
pub enum Problem<'a> {
    /// Undo [`System::times`], which adds `shift` times its operand to a product.
    Linear { b: &'a [f64], orientation: Orientation, shift: f64 },
    /// Find what has to be added to the point to reach the root.
    Root,
}

/// That of the narrowest unknown.
#[derive(Clone, Copy)]
pub struct Precision {
    pub epsilon: f64,
    /// The smallest normal float.
    pub least: f64,
}

impl Precision {
    pub fn of(x: &impl Differentiable) -> Self {
        let epsilon = coarsest_epsilon(x);
        Self { epsilon, least: if epsilon > f64::EPSILON { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE } }
    }
}

/// Each `row` counts floats as `to_flat` does.
#[derive(Clone, Copy)]
pub enum Failure {
    Singular,
    /// One equation of the linear system keeps this error, relative to its terms.
    Inaccurate {
        row: usize,
        error: f64,
    },
    /// Rounding leaves the linear system's solution this relative error.
    IllConditioned {
        error: f64,
    },
    /// The point is no root: Newton's method moves one `value` of it by `step`.
    Unsolved {
        row: usize,
        value: f64,
        step: f64,
    },
}

impl Failure {
    #[cold]
    #[inline(never)]
    pub fn raise(self, caller: &Location<'_>) -> ! {
        const SOLVE: &str = "let the solver run until it converges, and check that it solves this residual's \
                             equation; a multiple root has no derivative";
        const DIRECT: &str = "use f64, rescale the unknowns, or write a `#[zymase::rule]` that calls a direct solver";
        match self {
            Self::Singular => panic!(
                "the solution at {caller} has no derivative: its equation's Jacobian is singular, not finite, or too \
                 ill-conditioned for GMRES\n  help: if the solutions form a family, as multiples of one do, make the \
                 equation pick one, for instance by normalising in each step"
            ),
            Self::Inaccurate { row, error } => panic!(
                "GMRES did not converge for the derivative of the solution at {caller}: equation {row} of its linear \
                 system keeps a relative error of {error:.1e}\n  help: {DIRECT}"
            ),
            Self::IllConditioned { error } => panic!(
                "GMRES did not converge for the derivative of the solution at {caller}: the Jacobian is so nearly \
                 singular that rounding leaves a relative error of {error:.1e}\n  help: {DIRECT}"
            ),
            Self::Unsolved { row, step, .. } if step.is_nan() => panic!(
                "the solver of the root at {caller} did not converge: float {row} of the residual is not finite at or \
                 near its result\n  help: {SOLVE}"
            ),
            Self::Unsolved { row, value, step } => panic!(
                "the solver of the root at {caller} did not converge: float {row} of its result is {value:.3e}, and \
                 Newton's method moves that by {step:.1e}\n  help: {SOLVE}"
            ),
        }
    }
}
