//! Turns linearized code into ordinary code: in place for forward mode, and transposed for reverse mode.

pub mod forward;
pub mod remarks;
pub mod transpose;
