//! The start and the end of a call.

mod pool;
pub mod split;
