//! The calls that the pass understands (`docs/internals/requests.md`), and the stack that a request runs on.
//!
//! Nothing here knows what a differentiable type is.

pub mod constants;
#[cfg(feature = "cuda")]
pub mod links;
pub mod loans;
pub mod primitives;
pub mod print;
#[cfg(feature = "mpi")]
pub mod ranks;
pub mod request;
pub mod stack;
