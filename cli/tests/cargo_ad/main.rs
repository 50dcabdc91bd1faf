//! `cargo ad` as a user runs it, on scratch projects.

mod commands;
mod derivatives;
mod diagnostics;
mod doctor;
mod installs;
mod kernels;
mod manual;
mod plans;
mod project;
mod shapes;
mod toolchains;
