//! The start and the end of a call.

mod light;
mod pool;
pub mod split;
