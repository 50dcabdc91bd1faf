//! Takes the derivatives of a text, runs them, and compares them with an independent answer.
//!
//! A test makes a [`Loss`] from the [`shorthand`], and calls [`Loss::check`] or [`Loss::check_against`]. It then shows
//! that it has exercised what it is about, by [`questions`] to the analysis, the remarks or the run.

mod derivative;
mod loss;
mod questions;
mod shorthand;
mod way;

pub use derivative::Derivative;
pub use loss::{Loss, POINT, assert_close};
pub use questions::Kept::*;
pub use way::{Ending, Way};
pub use zymase_core::ir::{Math, Op, Routine, Type};
