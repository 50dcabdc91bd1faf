//! Sparse Jacobians and Hessians, each from a pattern that is found for the one call.

use sprs::CsMat;

use super::patterns::{HessianPattern, JacobianPattern};
use super::sweeps::Numbered;
use crate::values::argument::Argument;
use crate::values::float::Loss;
use crate::values::widest::Output;

/// [`jacobian`](crate::jacobian) as a sparse matrix in compressed rows.
///
/// One run of `f` finds the pattern, and the next ones take four sweeps each. The matrix has an entry wherever an
/// input reaches an output, even if the slope there is zero. To find the pattern only once, keep a
/// [`JacobianPattern`].
///
/// ```
/// let differences = |x: &[f64]| x.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>();
/// let jacobian = zymase::sparse_jacobian(differences, &[0.0; 1000]);
/// assert_eq!((jacobian.shape(), jacobian.nnz(), jacobian.get(5, 6)), ((999, 1000), 1998, Some(&1.0)));
/// ```
///
/// # Panics
/// If two runs give different numbers of floats.
#[track_caller]
pub fn sparse_jacobian<X: Argument + ?Sized, Y: Output>(mut f: impl FnMut(&X) -> Y, x: &X) -> CsMat<Y::Float> {
    let x = Numbered::new(x);
    let pattern = JacobianPattern::colour(x.trace(&mut f).structure());
    pattern.evaluate(&x, &mut f).into_matrix()
}

/// [`hessian`](crate::hessian) as a sparse matrix in compressed rows. Both triangles are stored, and are equal.
///
/// To find the pattern only once, keep a [`HessianPattern`].
///
/// ```
/// let springs = |x: &[f64]| x.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum::<f64>();
/// let hessian = zymase::sparse_hessian(springs, &[0.0; 1000]);
/// assert_eq!((hessian.nnz(), hessian.get(5, 5), hessian.get(5, 6)), (2998, Some(&4.0), Some(&-2.0)));
/// ```
#[track_caller]
pub fn sparse_hessian<X: Argument + ?Sized, R: Loss>(mut f: impl FnMut(&X) -> R, x: &X) -> CsMat<R::Value> {
    let x = Numbered::new(x);
    let mut gradient = x.gradient_of(&mut f);
    let pattern = HessianPattern::colour(x.trace(&mut gradient).structure());
    pattern.evaluate(&x, &mut gradient).into_matrix()
}
