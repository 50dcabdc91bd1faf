//! Rust as people write it, under a custom global allocator. The topics share one program because each costs a link.

mod allocator;
mod collections;
mod dispatch_on_arguments;
mod dispatch_on_constants;
mod dispatch_on_locals;
mod effects;
mod enums;
mod panics;
mod pointers;
mod reordering;
mod representations;
#[cfg(target_arch = "x86_64")]
mod simd;
mod workspaces;
