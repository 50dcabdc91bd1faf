//! Calls that are known code only if a test passes when the derivative runs.
//!
//! Where the test fails, the call goes to a declaration with no code, so it is refused like any other if an active
//! value reaches it. That declaration's name says why, and ends up in the error.

use crate::diagnostic::{Diagnostic, Severity};

/// Names the functions that make the tests. They have no slope, and the pass does not read them.
pub const TEST: &str = "zymase_guard";

pub const NAMESAKE: &str = " (not libm's)";
pub const REPLACED: &str = " (replaced by the linker)";
/// `support/models/cblas.rs` spells it too.
pub const UNDEFINED_FLAG: &str = " (with an undefined flag)";

/// Whether it only warns that a test might fail, which hardly any does.
pub fn is_false_alarm(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity == Severity::Warning
        && [NAMESAKE, REPLACED, UNDEFINED_FLAG].iter().any(|reason| diagnostic.cause.contains(reason))
}
