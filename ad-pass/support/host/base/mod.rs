//! libc, errors and containers. Nothing here knows the context.

pub mod errors;
pub mod extent;
pub mod floats;
pub mod libc;
pub mod limits;
pub mod list;
pub mod map;
pub mod pages;
mod processor;
