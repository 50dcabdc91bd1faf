//! The names of std's threads, locks and channels.

use crate::libraries::common::locks::takes_lock;
use crate::libraries::common::property::{Property, mentions};
use crate::libraries::common::rule::{Rule, Verdict};
use crate::libraries::common::summaries::{FORK, INERT, SPAWN};
use crate::llvm::names::{is_within, plain_path, readable, without_generics};
use zymase_core::ir::{Barrier, Fork, Summary, ThreadUse, Writes};

const PARK: &str = "std::thread::thread::Thread::park";

/// A model keeps its scope real, so that work in which nothing is active can still be given to threads.
const BOOKKEEPING: [&str; 2] = [PARK, "std::sys::thread::unix::Thread as core::ops::drop::Drop::drop"];

pub fn fork_at(path: &str) -> Option<Fork> {
    match path {
        "std::thread::scoped::scope" => Some(Fork::ThreadScope),
        "std::thread::lifecycle::spawn_unchecked" => Some(Fork::Thread),
        _ => None,
    }
}

pub fn is_glue(path: &str) -> bool {
    ["std::thread::lifecycle::spawn_unchecked::", "std::thread::scoped::scope::"].iter().any(|it| path.starts_with(it))
}

pub fn overrides(path: &str) -> Option<Verdict> {
    let is_in = |module: &str| is_within(path, module);
    let path = (is_in("std::thread::") || is_in("std::sys::thread::")).then(|| without_generics(path))?;
    let summary = match fork_at(&path) {
        Some(Fork::Thread) => SPAWN,
        Some(_) => FORK,
        None if path == "std::sys::thread::unix::Thread::join" => Summary::behind(Barrier::Join),
        None if BOOKKEEPING.contains(&path.as_str()) => INERT,
        None => return is_glue(&path).then_some(Verdict::ReadCode),
    };
    Some(Verdict::Rule(Rule::opaque(summary)))
}

pub fn has(name: &str, property: Property) -> bool {
    match property {
        // std parses the size of a stack from the environment at the first spawn.
        Property::IsSetting => name.contains("spawn_unchecked") && plain_path(name).starts_with("std::thread::"),
        Property::TakesLock => takes_lock(name, "std::sync::"),
        Property::IsPartOfLock => mentions(name, &["futex", "panic_count"]) && readable(name).contains("std::"),
        Property::Pauses => mentions(name, &["sleep", "yield"]),
        Property::TriesToReceive => name.contains("try_recv"),
        Property::WaitsForScope => plain_path(name) == PARK,
        Property::EndsAlone => mentions(name, &["::sleep", "::yield_now", "::notify_"]),
        // Its thread-locals hold only seeds and caches.
        Property::IsSameOnAnyThread => is_within(name, "std::"),
        _ => false,
    }
}

pub fn thread_use(callee: &str, summary: Option<Summary>) -> Option<ThreadUse> {
    let summary = summary.filter(|summary| !summary.waits)?;
    match summary.barrier() {
        Some(Barrier::Thread { .. }) => {
            mentions(callee, &["::send", "::recv", "::select", "::run_select"]).then_some(ThreadUse::Waits)
        }
        Some(Barrier::NoBody) => None,
        _ => (summary.writes == Writes::Counters && callee.contains("std::sys::sync::"))
            .then(|| ThreadUse::Lock { waits: callee.contains("_contended") }),
    }
}
