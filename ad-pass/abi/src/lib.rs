//! The layouts and constants that the pass, the runtime and the support libraries share. It is internal to Zymase.
//!
//! It must hold no functions: the support libraries are not linked with it, and the runtime's code is differentiated
//! before any call is inlined. After an edit, run `scripts/build-support`.
#![no_std]

/// What a front end asks of the pass.
pub mod request;

/// What generated code passes to the support library, and reads of its context.
pub mod support;

/// What the pass knows of the models, and of the stand-ins for OpenMP's runtime.
pub mod models;

/// What a GPU's kernel and the runtime that launches it know of each other.
pub mod gpu;

/// What the rules in other crates' sources tell the pass.
pub mod rules;
