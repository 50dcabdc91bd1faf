//! The functions by which rayon forks and joins, by their paths without generic arguments.

use crate::libraries::rust_std::threads;
use crate::spelling::marks::Made;
use zymase_core::ir::Fork;

/// A part of the symbols of the bridges.
pub const IN_BRIDGES: &str = "bridge_";

/// Our own call, which says whether to skip the first half of an iterator's join, and never to return.
pub const SECOND_ONLY: &str = "zymase.second_only";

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
];

/// A model keeps its scope real, so that tasks in which nothing is active can still be given to threads.
pub const BOOKKEEPING: &[&str] = &[
    "rayon_core::scope::get_in_place_thread_registry",
    "rayon_core::scope::Scope::new",
    "rayon_core::scope::ScopeFifo::new",
    "rayon_core::scope::ScopeBase::job_panicked",
    "rayon_core::scope::ScopeBase::maybe_propagate_panic",
    "rayon_core::latch::CountLatch::wait",
    "rayon_core::latch::CountLatch as rayon_core::latch::Latch::set",
];

pub const WHICH_WORKER: &[&str] = &[
    "rayon_core::thread_pool::current_thread_index",
    "rayon_core::registry::WorkerThread::current",
    "rayon_core::registry::WorkerThread::index",
];

pub fn fork_at(path: &str) -> Option<Fork> {
    match path {
        "rayon_core::registry::in_worker"
        | "rayon_core::registry::Registry::in_worker"
        | "rayon_core::scope::do_in_place_scope"
        | "rayon_core::scope::do_in_place_scope_fifo" => Some(Fork::Pool),
        "rayon_core::scope::Scope::spawn" | "rayon_core::scope::ScopeFifo::spawn_fifo" => Some(Fork::Task),
        _ => None,
    }
}

/// Of rayon, or of std beneath it.
pub fn is_glue(path: &str) -> bool {
    (fork_at(path).is_none() && GLUE.iter().any(|prefix| path.starts_with(prefix))) || threads::is_glue(path)
}

/// Whether a function lies between a join and the closures that it was given.
pub fn hands_on(path: &str) -> bool {
    is_glue(path)
        || ["std::panic", "core::panic::unwind_safe::"].iter().any(|it| path.starts_with(it))
        || Made::named(path) == Some(Made::Part)
}

/// The two recursions in which all of rayon's iterators end.
pub fn is_bridge(path: &str) -> bool {
    let name = path.strip_prefix("rayon::iter::plumbing::");
    matches!(name, Some("bridge_producer_consumer::helper" | "bridge_unindexed_producer_consumer"))
}

pub fn is_bridges_closure(path: &str) -> bool {
    path.strip_suffix("::{{closure}}").is_some_and(is_bridge)
}
