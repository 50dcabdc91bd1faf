//! `cargo ad` as a user runs it, on scratch projects.

mod commands;
mod derivatives;
mod diagnostics;
mod kernels;
mod plans;
mod project;
