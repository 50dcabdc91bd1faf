//! LLVM's intrinsics for NVIDIA's GPUs.

use super::common::library::{Canary, Library, Tested};
use zymase_core::ir::ThreadUse;

/// Those in which several threads take part, by prefix.
const COLLECTIVE: [&str; 5] = ["bar", "shfl", "redux", "mma", "wmma"];

pub const LIBRARY: Library = Library {
    thread_use: |callee, _| {
        let name = callee.strip_prefix("llvm.nvvm.")?;
        COLLECTIVE.iter().any(|kind| name.starts_with(kind)).then_some(ThreadUse::GpuBarrier)
    },
    ..Library::new(
        "NVVM",
        &[Tested::System("LLVM", &["22.1"])],
        &[Canary::Test("tests/gpu/foreign.rs", "a_barrier_inside_the_derivative_is_refused")],
    )
};
