//! Decides, before any code is written, which calls run twice and which loops run on threads.

pub mod checkpoints;
pub mod parallel;
