//! Decides, before any code is written, which calls run twice, which loops run on threads, and which values get probes.

pub mod checkpoints;
pub mod parallel;
pub mod probes;
