//! Refusals and warnings that depend on the path taken.

pub mod captures;
mod failures;
mod operands;
pub mod round_trips;
