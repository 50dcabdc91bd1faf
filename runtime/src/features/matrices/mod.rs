//! Whole Jacobians and Hessians, dense or sparse.

mod colouring;
mod dense;
mod evaluation;
mod patterns;
mod schedule;
mod sets;
mod sparse;
mod star;
mod structure;
mod sweeps;

pub use dense::{hessian, jacobian};
pub use patterns::{HessianPattern, JacobianPattern};
pub use sparse::{sparse_hessian, sparse_jacobian};
