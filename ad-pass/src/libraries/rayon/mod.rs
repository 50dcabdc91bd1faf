//! rayon. Its scheduler is never differentiated: each fork gets a model, and the rest is closed to active values.

mod iterators;
mod models;
mod names;

use super::common::forks::Forks;
use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;
use super::common::rule::Row::Names;
use super::common::rule::{Rule, Rules, Verdict};
use super::common::summaries::{FORK, HARMLESS, INERT, SPAWN};
use crate::llvm::names::{is_within, without_generics};
use names::{BOOKKEEPING, IN_BRIDGES, WHICH_WORKER, fork_at, is_glue};
use zymase_core::ir::Fork;

pub const LIBRARY: Library = Library {
    overrides,
    paths: Rules::rows(&[
        Names(&["rayon_core::current_num_threads"], Rule::opaque(HARMLESS)),
        Names(&["rayon_core::spawn::*"], Rule::opaque(SPAWN)),
        Names(&["rayon_core::*", "<rayon_core::*"], Rule::opaque(FORK)),
    ]),
    has: |name, property| property == Property::Splits && name.contains(IN_BRIDGES),
    forks: Some(Forks {
        in_symbols: "rayon_core",
        at: fork_at,
        is_glue,
        make_model: models::make_model,
        is_detached: |_, _| false,
    }),
    add_loop_models: iterators::add_models,
    ..Library::new(
        "rayon",
        &[Tested::Crate("rayon", &["1.12.0"]), Tested::Crate("rayon-core", &["1.13.0"])],
        &[
            Canary::Test("tests/forks/iterators.rs", "iterators_and_joins_keep_their_threads"),
            Canary::Test("tests/forks/tasks.rs", "scopes_whose_tasks_spawn_tasks"),
            Canary::Test("tests/forks/tasks.rs", "a_pool_of_the_losss_own"),
        ],
    )
};

fn overrides(path: &str) -> Option<Verdict> {
    let path = is_within(path, "rayon_core::").then(|| without_generics(path))?;
    let summary = match fork_at(&path) {
        Some(Fork::Task) => SPAWN,
        Some(_) => FORK,
        None if WHICH_WORKER.contains(&path.as_str()) => HARMLESS,
        None if BOOKKEEPING.contains(&path.as_str()) => INERT,
        None => return is_glue(&path).then_some(Verdict::ReadCode),
    };
    Some(Verdict::Rule(Rule::opaque(summary)))
}
