//! What the libraries are described with. Nothing here names one.

pub mod edits;
pub mod forks;
pub mod iterations;
pub mod library;
pub mod locks;
pub mod property;
pub mod rule;
pub mod sources;
pub mod summaries;
