//! LLVM's OpenMP runtime, as clang calls it.

mod frames;
mod models;
mod phases;

use super::common::library::{Canary, Library, Tested};
use super::common::property::{Property, mentions};
use super::common::rule::Row::{Names, Words};
use super::common::rule::{Rule, Rules};
use super::common::summaries::{FORK, HARMLESS, INERT};
use models::{FORK_CALL, OPENMP_FORK};
use zymase_core::ir::{ThreadUse, Writes};

/// What a team's model has not replaced would answer for the wrong team.
const TEAM_QUERIES: &[&str] = &[
    "omp_get_thread_num",
    "omp_get_num_threads",
    "omp_get_level",
    "omp_get_active_level",
    "omp_get_team_size",
    "omp_get_ancestor_thread_num",
];

pub const LIBRARY: Library = Library {
    symbols: Rules::rows(&[
        Words("omp_get_thread_num omp_get_num_threads omp_get_max_threads omp_get_wtime", Rule::opaque(HARMLESS)),
        Names(&[FORK_CALL, OPENMP_FORK, "zymase_omp_run"], Rule::opaque(FORK)),
        // These mean the same whichever thread of a team calls them.
        Words(
            "__kmpc_global_thread_num* __kmpc_push_num_threads* __kmpc_push_proc_bind* __kmpc_critical* \
            __kmpc_end_critical* __kmpc_flush* __kmpc_serialized_parallel* __kmpc_end_serialized_parallel* omp_init_* \
            omp_destroy_* omp_set_* omp_unset_* omp_test_* omp_get_max_* omp_get_num_procs* zymase_omp_team_size*",
            Rule::opaque(INERT),
        ),
    ]),
    has: |name, property| match property {
        Property::ForksTeam => name == FORK_CALL,
        Property::Synchronises => {
            mentions(name, &["__kmpc_flush", "__kmpc_critical", "__kmpc_end_critical", "omp_set_", "omp_unset_"])
        }
        _ => false,
    },
    thread_use: |callee, summary| {
        let only_counts = summary.is_some_and(|it| it.writes == Writes::Counters);
        ((callee.starts_with("__kmpc_") && !only_counts) || TEAM_QUERIES.contains(&callee)).then_some(ThreadUse::Team)
    },
    add_loop_models: models::add_models,
    ..Library::new(
        "OpenMP",
        &[Tested::System("clang", &["22.1"])],
        &[
            Canary::Test("c/tests/plugin/openmp.rs", "unoptimized"),
            Canary::Test("c/tests/plugin/openmp.rs", "optimized_and_explained"),
        ],
    )
};
