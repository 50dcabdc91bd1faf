//! Keeps long sums in `f32` accurate, with an `f64` beside the shadow.

pub mod digits;
pub mod forks;
pub mod spills;
