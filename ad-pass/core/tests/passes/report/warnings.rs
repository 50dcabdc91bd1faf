//! A derivative that is right, but is unlikely to be what was meant.

use crate::harness::*;
use zymase_core::report::diagnostic::Severity;

fn warnings(text: &str) -> String {
    Loss::new(text).check().diagnostics(Way::REVERSE, Severity::Warning)
}

#[test]
fn a_loss_that_ignores_its_argument_is_warned_of() {
    for text in ["return 2.0", "return floor(x[0])", "return select(x[0] > 1.0, 2.0, 3.0)"] {
        assert!(warnings(text).contains("does not depend on its argument"), "{text}");
    }
}

#[test]
fn a_loss_that_uses_its_argument_or_means_not_to_is_not() {
    for text in [
        "return x[0] * 0.0",
        "may_ignore_argument()\n return 2.0",
        "slot = stack()\n detach(slot, x, 8)\n return slot[0]",
    ] {
        assert_eq!(warnings(text), "", "{text}");
    }
}

#[test]
fn stopping_something_else_is_no_excuse() {
    assert!(warnings("slot = stack()\n detach(slot, x, 8)\n return 2.0").contains("does not depend on its argument"));
}
