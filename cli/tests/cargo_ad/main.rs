//! `cargo ad` as a user runs it, on scratch projects.

mod cache;
mod commands;
#[path = "../common/conda.rs"]
mod conda;
mod derivatives;
mod diagnostics;
mod doctor;
mod installs;
mod kernels;
mod manual;
mod paths;
mod plans;
mod project;
mod rules;
mod self_test;
mod shapes;
mod toolchains;
