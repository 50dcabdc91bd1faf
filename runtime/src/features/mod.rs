//! What is built from the modes and from rules. None of these modules uses another, except that steps are checkpoints.

pub mod attributes;
pub mod check;
pub mod checkpoint;
pub mod implicit;
#[cfg(feature = "linalg")]
pub mod linalg;
#[cfg(feature = "ndarray")]
pub mod matrices;
pub mod steps;
