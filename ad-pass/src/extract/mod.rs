//! Finds a program's requests, and cuts out one module for each. It knows nothing of how to differentiate.

pub mod enzyme;
pub(crate) mod layouts;
pub mod program;
