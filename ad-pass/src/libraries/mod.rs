//! What the pass knows about functions without reading them.
//!
//! A rule is a slope for a scalar operation, a plain model, a matrix product or a summary of effects.
//! [`known`] finds the rule for a symbol.

pub mod c_library;
pub mod folders;
pub mod forks;
pub mod formatting;
pub mod known;
pub mod rust_library;
pub mod summaries;
pub mod threads;
