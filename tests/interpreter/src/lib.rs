//! An interpreter for the IR of `zymase-core`, so that a test can run a derivative without LLVM.
//!
//! It uses the memory of this process and calls the real support library. Blocks that the program allocates are
//! checked: an access past one, or after it was freed, is a [`Stop::Fault`].
//!
//! A call that the passes do not read (`known`, `unknown`, `ruled`, `arithmetic` and the like) runs the function of
//! that name if the text has one. Otherwise `@panic` unwinds, `@runner` gives a runner for parallel loops, `@allocator`
//! gives the allocator for checkpoints, and any other call with no results is only noted in [`Trace::effects`].

/// Values, and the ways in which a run may stop.
mod datum;

/// Operations on values alone.
mod arithmetic;

/// Gradients of plain code, as an oracle.
mod duals;

/// The program's blocks.
mod memory;

/// What a run has done.
mod trace;

/// Calls into the support library, and the tapes.
mod support;

/// Runs functions.
mod machine;

pub use datum::{Datum, Stop};
pub use machine::Machine;
pub use trace::Trace;
