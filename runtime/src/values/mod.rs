//! Where the floats of a value are, and how each is paired with its shadow.
//!
//! Nothing here starts a derivative.

pub mod argument;
pub mod content;
pub mod differentiable;
pub mod each;
pub mod float;
pub mod orientation;
pub mod pairing;
pub mod parameters;
pub mod referents;
mod types;
pub mod walk;
pub mod widest;
pub mod witness;
pub mod wrapper;
