//! The functions by which a rule runs a library's code without the pass's reading it (`rules/common/unread.rs`).

use super::common::library::{Canary, Library, Tested};
use super::common::rule::{Rule, Verdict};
use super::common::summaries::HARMLESS;
use crate::llvm::names::without_arguments;
use zymase_core::ir::{Barrier, Summary, Writes};

pub const NO_RULE: Rule = Rule::opaque(Summary::behind(Barrier::NoRule));

pub const LIBRARY: Library = Library {
    overrides: |path| rule_for(without_arguments(path)).map(Verdict::Rule),
    ..Library::new(
        "unread code",
        &[Tested::Crate("zymase", &[env!("CARGO_PKG_VERSION")])],
        &[Canary::Test("crates/tests/crates/faer.rs", "reductions_and_a_solve_around_a_product")],
    )
};

fn rule_for(path: &str) -> Option<Rule> {
    let in_runtime = path.strip_prefix("zymase::features::linalg::sparse::unread::");
    match in_runtime.or_else(|| Some(path.rsplit_once("::zymase_rules::unread::")?.1))? {
        "no_rule" => Some(NO_RULE),
        "reading" => Some(Rule::opaque(HARMLESS)),
        "writing" => Some(Rule::opaque(Summary { writes: Writes::Anything, ..HARMLESS })),
        _ => None,
    }
}
