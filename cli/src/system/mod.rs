//! Files, processes, the environment and the Rust toolchain. Nothing here uses LLVM, or knows which command runs.

pub mod cache;
pub mod problem;
pub mod process;
pub mod profile;
pub mod settings;
pub mod timings;
pub mod toolchain;
pub mod version;
