//! Changes to the LLVM module that only the analysis can ask for. After each, the request is lifted again.
//!
//! Each `run` returns whether it changed the module.

pub mod aliases;
pub mod atomics;
pub mod forks;
pub mod retype;
pub mod staging;
