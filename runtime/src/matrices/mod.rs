//! Whole Jacobians and Hessians, dense or sparse.

mod colouring;
mod dense;
mod evaluation;
mod schedule;
mod sets;
mod sparse;
mod star;
mod structure;
mod sweeps;

pub use dense::{hessian, jacobian};
pub use sparse::{HessianPattern, JacobianPattern, sparse_hessian, sparse_jacobian};
