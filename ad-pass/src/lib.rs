//! The differentiator: an LLVM module in, the same module with its derivatives out.
//!
//! The modules stand in the order of the pipeline, and each uses only those above it.

/// The bitcode of the libraries that the pass links in.
mod support;

/// The safe layer over LLVM's C API, and demangling.
pub mod llvm;

/// How the form's operations, a request's calls and the pass's own marks are written in LLVM IR.
pub mod spelling;

/// All that is known of other people's code, and of the runtime crate, without reading it.
pub mod libraries;

/// From a program, in Rust or with Enzyme's calls, to one module for each request.
pub mod extract;

/// Simplifies a request's module as far as it can be without losing a derivative.
mod prepare;

/// From LLVM IR to the core's form.
mod lift;

/// From the core's form back to LLVM IR.
mod lower;

/// The steps in order, for the host and for a GPU.
pub mod pipeline;
