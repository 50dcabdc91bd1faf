//! Which known calls depend on the thread that makes them, or on others.

use super::forks::SHARED_BARRIER;
use zymase_core::ir::{Barrier, Effect, ThreadUse, Writes};

/// The crates whose thread-locals hold only seeds and caches, so that it makes no difference which thread's are used.
const SHAREABLE: &[&str] = &["std::", "rand::", "fastrand::", "zymase"];

/// What a team's model has not replaced would answer for the wrong team.
const TEAM_QUERIES: &[&str] = &[
    "omp_get_thread_num",
    "omp_get_num_threads",
    "omp_get_level",
    "omp_get_active_level",
    "omp_get_team_size",
    "omp_get_ancestor_thread_num",
];

/// The names are readable ones.
pub fn thread_use(callee: &str, effect: Effect, first_operand: impl FnOnce() -> String) -> Option<ThreadUse> {
    let has = |parts: &[&str]| parts.iter().any(|part| callee.contains(part));
    let summary = if let Effect::Opaque(summary) = effect { Some(summary) } else { None };
    let only_counts = summary.is_some_and(|it| it.writes == Writes::Counters);
    if callee == SHARED_BARRIER {
        return Some(ThreadUse::OuterBarrier);
    }
    if callee.starts_with("llvm.threadlocal.") {
        let variable = first_operand();
        let is_shareable = SHAREABLE.iter().any(|it| variable.trim_start_matches('<').starts_with(it));
        return (!is_shareable).then_some(ThreadUse::Local);
    }
    if let Some(rest) = callee.strip_prefix("llvm.nvvm.") {
        let joins_threads = ["bar", "shfl", "redux", "mma", "wmma"].iter().any(|kind| rest.starts_with(kind));
        return joins_threads.then_some(ThreadUse::GpuBarrier);
    }
    if (callee.starts_with("__kmpc_") && !only_counts) || TEAM_QUERIES.contains(&callee) {
        return Some(ThreadUse::Team);
    }
    let waits = match summary?.barrier() {
        _ if summary?.waits => !has(&["::sleep", "::yield_now", ".pause", "::notify_"]),
        Some(Barrier::Thread { .. }) => has(&["::send", "::recv", "::select", "::run_select"]),
        // Locks other than std's end in a futex.
        Some(Barrier::NoBody) => ["syscall", "sem_wait"].contains(&callee),
        _ if only_counts && has(&["std::sys::sync::"]) => return Some(ThreadUse::Lock { waits: has(&["_contended"]) }),
        _ => false,
    };
    waits.then_some(ThreadUse::Waits)
}
