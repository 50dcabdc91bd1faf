//! The functions by which rayon and std fork and join, by name.

use super::known::{MODEL_PREFIX, Rule};
use super::summaries::{FORK, HARMLESS, INERT, SPAWN};
use crate::names::{plain_path, without_generics};
pub use zymase_core::ir::Fork;
use zymase_core::ir::{Barrier, FunctionKind, Summary};

const TWIN_PREFIX: &str = "zymase.twin.";

/// Stands where a twin has caught a panic that it is sure to throw again.
pub const RETHROWN: &str = "zymase.rethrown";
/// Starts a thread that does nothing.
pub const IDLE_THREAD: &str = "zymase.idle_thread";
/// Stands in a loop that waits for another thread.
pub const POLL: &str = "zymase.poll";

/// Stands where an atomic has been made plain, so that its loop is known to need a lock.
pub const LOCK: &str = "zymase.lock";
/// The `zymase` crate's runner of parallel loops, and the attribute by which a fork gives its symbol.
pub const RAYON_RUNNER: &str = "zymase::parallel::par::blocks::on_rayon";

/// The body of an iterator's parallel loop.
pub const LEAVES: &str = "zymase.leaves";

/// Forks one OpenMP region.
pub const OPENMP_FORK: &str = "zymase.openmp.fork";
/// Of the functions of `support/openmp.rs`.
pub const OPENMP_PREFIX: &str = "zymase_omp_";
/// Stands before a barrier of a team that was forked outside the derivative.
pub const SHARED_BARRIER: &str = "zymase_shared_barrier";

/// The parts of OpenMP's runtime that mean the same whichever thread of a team calls them, by prefix.
const OPENMP_INERT: &str = "__kmpc_global_thread_num __kmpc_push_num_threads __kmpc_push_proc_bind __kmpc_critical \
    __kmpc_end_critical __kmpc_flush __kmpc_serialized_parallel __kmpc_end_serialized_parallel omp_init_ omp_destroy_ \
    omp_set_ omp_unset_ omp_test_ omp_get_max_ omp_get_num_procs zymase_omp_team_size";

pub(super) fn rule_for_c_symbol(symbol: &str) -> Option<Rule> {
    Some(Rule::opaque(match symbol {
        IDLE_THREAD | LOCK => INERT,
        RETHROWN | SHARED_BARRIER => HARMLESS,
        POLL => Summary::WAIT,
        OPENMP_FORK | "zymase_omp_run" => FORK,
        _ if symbol.contains("mp") && OPENMP_INERT.split(' ').any(|prefix| symbol.starts_with(prefix)) => INERT,
        _ => return None,
    }))
}

const NAMES: [(Fork, &str); 8] = [
    (Fork::Pool, "pool"),
    (Fork::Join, "join"),
    (Fork::Iterator, "iterator"),
    (Fork::Task, "task"),
    (Fork::ThreadScope, "scope"),
    (Fork::Thread, "thread"),
    (Fork::Team { synchronises: false }, "openmp"),
    (Fork::Team { synchronises: true }, "openmp_with_locks"),
];

/// The name of the function that does the same with no scheduler.
pub fn twin_name(fork: Fork) -> String {
    NAMES.into_iter().filter(|row| row.0 == fork).map(|row| TWIN_PREFIX.to_owned() + row.1).collect()
}

pub fn fork_of_twin(name: &str) -> Option<Fork> {
    let kind = name.strip_prefix(TWIN_PREFIX)?.split('.').next()?;
    NAMES.into_iter().find(|row| row.1 == kind).map(|row| row.0)
}

/// What a function of this name is to the core.
pub fn kind_of(symbol: &str) -> FunctionKind {
    match fork_of_twin(symbol) {
        Some(fork) => FunctionKind::Fork(fork),
        None if symbol.starts_with(MODEL_PREFIX) => FunctionKind::Model,
        None if symbol.starts_with(LEAVES) => FunctionKind::Leaves,
        None if symbol.contains("bridge_") => FunctionKind::Splitter,
        None => FunctionKind::Plain,
    }
}

pub fn fork_at(path: &str) -> Option<Fork> {
    Some(match path {
        "rayon_core::registry::in_worker"
        | "rayon_core::registry::Registry::in_worker"
        | "rayon_core::scope::do_in_place_scope"
        | "rayon_core::scope::do_in_place_scope_fifo" => Fork::Pool,
        "rayon_core::scope::Scope::spawn" | "rayon_core::scope::ScopeFifo::spawn_fifo" => Fork::Task,
        "std::thread::scoped::scope" => Fork::ThreadScope,
        "std::thread::lifecycle::spawn_unchecked" => Fork::Thread,
        _ => return None,
    })
}

/// Whether the pass needs this function's code, although calls of it stay calls of the program's own.
pub fn has_twin(symbol: &str) -> bool {
    (symbol.contains("rayon_core") || symbol.contains("thread")) && fork_at(&plain_path(symbol)).is_some()
}

/// Whether it is the static in which std keeps the stack size, which it parses from the environment at the first spawn.
pub fn is_spawn_setting(symbol: &str) -> bool {
    symbol.contains("spawn_unchecked") && plain_path(symbol).starts_with("std::thread::")
}

/// The two recursions in which all of rayon's iterators end.
pub fn is_bridge(path: &str) -> bool {
    let name = path.strip_prefix("rayon::iter::plumbing::");
    matches!(name, Some("bridge_producer_consumer::helper" | "bridge_unindexed_producer_consumer"))
}

/// Generic code that only hands closures and their results on, by prefix.
const GLUE: &[&str] = &[
    "rayon_core::join::join",
    "rayon_core::FnContext::",
    "rayon_core::unwind::halt_unwinding",
    "rayon_core::job::StackJob",
    "rayon_core::job::HeapJob",
    "rayon_core::job::JobResult::",
    "rayon_core::job::JobRef::new",
    "rayon_core::scope::scope",
    "rayon_core::scope::in_place_scope",
    "rayon_core::scope::do_in_place_scope",
    "rayon_core::scope::Scope::spawn::",
    "rayon_core::scope::ScopeFifo::spawn_fifo::",
    "rayon_core::scope::ScopePtr::",
    "rayon_core::scope::ScopeBase::complete",
    "rayon_core::scope::ScopeBase::execute_job",
    "rayon_core::scope::ScopeBase::heap_job_ref",
    "rayon_core::thread_pool::ThreadPool::install",
    "rayon_core::thread_pool::ThreadPool::join",
    "rayon_core::thread_pool::ThreadPool::scope",
    "rayon_core::thread_pool::ThreadPool::in_place_scope",
    "std::thread::lifecycle::spawn_unchecked::",
    "std::thread::scoped::scope::",
];

pub fn is_glue(path: &str) -> bool {
    fork_at(path).is_none() && GLUE.iter().any(|prefix| path.starts_with(prefix))
}

/// A twin keeps its scope real, so that tasks in which nothing is active can still be given to threads.
pub const BOOKKEEPING: &[&str] = &[
    "rayon_core::scope::get_in_place_thread_registry",
    "rayon_core::scope::Scope::new",
    "rayon_core::scope::ScopeFifo::new",
    "rayon_core::scope::ScopeBase::job_panicked",
    "rayon_core::scope::ScopeBase::maybe_propagate_panic",
    "rayon_core::latch::CountLatch::wait",
    "rayon_core::latch::CountLatch as rayon_core::latch::Latch::set",
    "std::thread::thread::Thread::park",
    "std::sys::thread::unix::Thread as core::ops::drop::Drop::drop",
];

const WHICH_WORKER: &[&str] = &[
    "rayon_core::thread_pool::current_thread_index",
    "rayon_core::registry::WorkerThread::current",
    "rayon_core::registry::WorkerThread::index",
];

/// `None` if the path is none of ours, and `Some(None)` if its code is to be read.
pub(super) fn rule_for_path(path: &str) -> Option<Option<Rule>> {
    let start = path.trim_start_matches('<');
    if !["rayon_core::", "std::thread::", "std::sys::thread::"].iter().any(|prefix| start.starts_with(prefix)) {
        return None;
    }
    let path = without_generics(path);
    let effect = match fork_at(&path) {
        Some(Fork::Task | Fork::Thread) => SPAWN,
        Some(_) => FORK,
        None if path == "std::sys::thread::unix::Thread::join" => Summary::behind(Barrier::Join),
        None if WHICH_WORKER.contains(&path.as_str()) => HARMLESS,
        None if BOOKKEEPING.contains(&path.as_str()) => INERT,
        None => return is_glue(&path).then_some(None),
    };
    Some(Some(Rule::opaque(effect)))
}
