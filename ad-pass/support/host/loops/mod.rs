//! Loops that are reversed in strips (`totals`), and parallel loops. Both may use a provisional `seed`.

mod parallel;
mod pending;
mod seed;
mod spans;
pub mod totals;
pub mod workers;
