//! The language of the random programs, and its rarer parts.

pub mod hazard;
pub mod magnitudes;
pub mod program;
pub mod random;
pub mod route;
pub mod scan;
