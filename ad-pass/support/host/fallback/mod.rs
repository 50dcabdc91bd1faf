//! Shadows that are found by a handle or by an address, and the tables of each level of derivative.

pub mod handles;
pub mod keyed;
mod sets;
pub mod tables;
