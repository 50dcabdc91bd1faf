//! What the passes may ask about the input that a program was lifted from. It never enters a derivative.

use super::Origin;
use serde::{Deserialize, Serialize};
use std::fmt;

/// One step of a call chain.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    /// Empty when the code has no debug information.
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// Who wrote a line, in the order of how well the user can act on it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Author {
    /// The code was generated.
    Nobody,
    /// The language's own library or our runtime, or the line is not known.
    Plumbing,
    Dependency,
    User,
}

pub trait Source {
    /// The origin's place in the source, and then the places that it was inlined into.
    fn frames(&self, origin: Origin) -> Vec<Frame>;

    fn author(&self, frame: &Frame) -> Author;

    /// The name of what a call calls, as a person would know it.
    fn callee(&self, origin: Origin) -> Option<String>;

    /// What an instruction calls or is, in words for a message.
    fn describe(&self, origin: Origin) -> String;

    /// Whether a test is meant to have the slope of its branch. `chain` is the instruction, and the calls around it.
    fn accepts_branch(&self, chain: &[Origin]) -> bool;

    /// Whether a second derivative is meant to keep a kink's convention.
    fn accepts_kink(&self, chain: &[Origin]) -> bool {
        self.accepts_branch(chain)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.file.is_empty() {
            write!(f, "{}", self.function)
        } else {
            write!(f, "{}:{}:{} in {}", self.file, self.line, self.column, self.function)
        }
    }
}
