//! What the pass tells the user, as data. Front ends choose how to print it.

pub use crate::ir::Frame;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Severity {
    /// No derivative was produced.
    Error,
    Warning,
    /// A fact about the generated code, such as a slow path. Shown only on request.
    Remark,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub cause: String,
    /// The way out, or empty.
    pub help: String,
    /// The place at fault, then its callers out to the derivative request.
    pub chain: Vec<Frame>,
}

impl Diagnostic {
    pub fn error(cause: impl Into<String>, help: &str, chain: Vec<Frame>) -> Self {
        Diagnostic { severity: Severity::Error, cause: cause.into(), help: help.to_owned(), chain }
    }
}

/// Everything but the severity, which a panic message has no use for.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        for (depth, frame) in self.chain.iter().enumerate() {
            write!(f, "\n  {} {frame}", if depth == 0 { "-->" } else { "  called from" })?;
        }
        if !self.help.is_empty() {
            write!(f, "\n  help: {}", self.help)?;
        }
        Ok(())
    }
}
