//! The programs `cargo-ad` and `ad-opt`. `docs/build.md` describes how the parts fit together.

mod cache;
pub mod cargo;
mod derivative;
mod doctor;
pub mod linker;
mod llvm;
mod messages;
pub mod opt;
mod process;
mod protocol;
mod self_test;
mod settings;
mod timings;
mod toolchain;
mod version;
pub mod wrapper;

pub use process::run_main;

/// It replaces `malloc` too, in which LLVM spends a sixth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
