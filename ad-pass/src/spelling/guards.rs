//! Calls that are known code only if a test passes when the derivative runs.
//!
//! Where the test fails, the call goes to a declaration with no code, so it is refused like any other if an active
//! value reaches it. That declaration's name says why, and ends up in the error.

use zymase_core::ir::Guard;

/// Names the functions that make the tests. They have no slope, and the pass does not read them.
pub const TEST: &str = "zymase_guard";

/// The declaration that is called where a test fails.
pub struct Failure<'a> {
    /// The function that was tested.
    pub subject: &'a str,
    pub guard: Guard,
}

impl<'a> Failure<'a> {
    pub fn name(&self) -> String {
        format!("{}{}", self.subject, reason(self.guard))
    }

    pub fn named(name: &'a str) -> Option<Self> {
        let read = |guard| Some(Failure { subject: name.split_once(reason(guard))?.0, guard });
        [Guard::Namesake, Guard::Replaced, Guard::UndefinedFlag].into_iter().find_map(read)
    }
}

fn reason(guard: Guard) -> &'static str {
    match guard {
        Guard::Namesake => " (not libm's)",
        Guard::Replaced => " (replaced by the linker)",
        Guard::UndefinedFlag => zymase_abi::undefined_flag_suffix!(),
    }
}
