//! What generated code calls at run time. It needs only libc, and is linked in as bitcode.
//!
//! Only generated code calls these functions, always with a context from `zymase_acquire`, so they are not marked
//! `unsafe` one by one. Nothing here may panic: there is no panic runtime in a C program.
//!
//! Each folder uses only those above it. The one circle is `context`, which holds the state of each folder, and which
//! all but `base` are given.
#![no_std]

/// libc, errors and containers.
mod base;

/// The state of one call of a derivative.
mod context;

/// Keeps long sums in `f32` accurate.
mod long_sums;

/// Tapes and shadow blocks.
mod memory;

/// Shadows that are found by a handle or by an address, and the tables of each level of derivative.
mod fallback;

/// Refusals and warnings that depend on the path taken.
mod checks;

/// The values of floats at a point nearby, which tell a shortcut from a harmless equality.
mod probes;

/// Code that runs again in the reverse sweep.
mod checkpoints;

/// Loops that are reversed in strips, and parallel loops.
mod loops;

/// The start and the end of a call.
mod call;
