//! A cause and a way out, in the words of the user's language.

use super::FrontEnd;
use super::diagnostic::{Diagnostic, Severity};
use crate::ir::Frame;

pub struct Problem {
    pub cause: String,
    pub help: Help,
}

/// The way out. People who write C have neither closures nor `stop_gradient`.
#[derive(Clone, Copy)]
pub struct Help {
    pub rust: &'static str,
    pub c: &'static str,
}

impl Help {
    pub const NONE: Help = Help { rust: "", c: "" };

    /// For a way out that needs `stop_gradient`.
    pub const fn by_stopping(rust: &'static str) -> Help {
        Help { rust, c: "put it in a function of its own, and register a rule for that or declare it inactive" }
    }
}

impl From<&'static str> for Help {
    fn from(words: &'static str) -> Self {
        Help { rust: words, c: words }
    }
}

/// Causes are written with the terms on the left.
const TERMS_IN_C: [(&str, &str); 3] =
    [("a panic", "an exception"), ("the loss", "the function"), (" or `dyn` object", " or virtual call")];

impl Problem {
    pub fn new(cause: impl Into<String>, help: impl Into<Help>) -> Self {
        Problem { cause: cause.into(), help: help.into() }
    }

    pub(super) fn into_diagnostic(self, front_end: FrontEnd, severity: Severity, chain: Vec<Frame>) -> Diagnostic {
        let (cause, help) = match front_end {
            FrontEnd::Enzyme => {
                (TERMS_IN_C.iter().fold(self.cause, |cause, (rust, c)| cause.replace(rust, c)), self.help.c)
            }
            FrontEnd::Runtime | FrontEnd::Direct => (self.cause, self.help.rust),
        };
        Diagnostic { severity, cause, help: help.to_owned(), chain }
    }
}
