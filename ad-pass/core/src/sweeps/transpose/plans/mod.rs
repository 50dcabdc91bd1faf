//! The plans: ways to reverse a loop with less tape, or with faster code, than by saving every value.
//!
//! Each looks at the shape of a loop, and leaves it alone unless it can prove its conditions. `Planning::Plain` turns
//! them all off, and is their oracle.

pub mod at_once;
pub mod early;
pub mod in_place;
pub mod invariants;
pub mod previews;
pub mod skips;
pub mod snapshots;
pub mod stencils;
pub mod strips;
pub mod totals;
