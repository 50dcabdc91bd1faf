//! The programs `cargo-ad` and `ad-opt`. `docs/internals/build.md` describes how the parts fit together.

// The layers, lowest first. Each may use only those above it in this list.

/// Files, processes, settings and the Rust toolchain.
mod system;

/// Diagnostics, shown as rustc shows its own.
mod messages;

/// Loading LLVM, and optimising and compiling with it.
mod llvm;

/// From a program's modules to one optimised derivative for each request.
mod derivative;

/// The canaries that a new toolchain must pass.
mod self_test;

/// The subcommand, the rustc wrapper, the linker and `ad-opt`.
mod commands;

pub use commands::{cargo, linker, opt, wrapper};
pub use system::process::run_main;

/// It replaces `malloc` too, in which LLVM spends a sixth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
