//! Calls that are known code only if a test passes when the derivative runs.
//!
//! Where the test fails, the call goes to a declaration with no code, so it is refused like any other if an active
//! value reaches it. That declaration's name says why, and ends up in the error.

use zymase_core::ir::Guard;

/// Names the functions that make the tests. They have no slope, and the pass does not read them.
pub const TEST: &str = "zymase_guard";

pub const NAMESAKE: &str = " (not libm's)";
pub const REPLACED: &str = " (replaced by the linker)";
/// `support/models/cblas.rs` spells it too.
pub const UNDEFINED_FLAG: &str = " (with an undefined flag)";

/// The guard that a declaration of this name stands behind.
pub fn guard_of(name: &str) -> Option<Guard> {
    let reasons = [(NAMESAKE, Guard::Namesake), (REPLACED, Guard::Replaced), (UNDEFINED_FLAG, Guard::UndefinedFlag)];
    reasons.into_iter().find(|reason| name.contains(reason.0)).map(|reason| reason.1)
}
