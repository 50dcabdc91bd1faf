//! The LLVM that rustc ships: finding it, loading it, and optimising with it.

pub mod backend;
pub mod huge;
pub mod library;
mod locate;
mod narrow_stores;
pub mod ptx;
pub mod tuning;
