//! What the pass knows about functions without reading them.
//!
//! There are three kinds of rule: a slope for a scalar operation ([`slopes`]), a plain model that is differentiated in
//! place of a tuned kernel, and a summary of effects. [`known`] finds the rule for a symbol.

pub mod c_library;
pub mod forks;
pub mod known;
pub mod rounding;
pub mod slopes;
