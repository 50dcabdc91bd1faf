//! What the user is told of a derivative that runs on a GPU.

use super::diagnostic::{Diagnostic, Severity};
use super::{Problem, Reporter};
use crate::analysis::Analysis;
use crate::ir::ThreadUse;

/// Each thread's derivative is its own, so values must not pass between threads.
pub fn meeting(analysis: &Analysis<'_>, reporter: &Reporter<'_>) -> Option<Diagnostic> {
    let instances = &analysis.flow.instances;
    let site = instances.sites().find(|&site| instances.thread_use(site) == Some(ThreadUse::GpuBarrier))?;
    let cause = "threads meet at a barrier or a shuffle inside a derivative";
    let help = "differentiate what one thread computes, and combine the threads' results outside";
    Some(reporter.at(instances, site.place(), Severity::Error, Problem::new(cause, help)))
}

/// Without storage of its own, a derivative takes a whole context from the device's heap, which only few threads can.
pub fn lack_of_room(reporter: &Reporter<'_>, severity: Severity, slow_path: Option<&Diagnostic>) -> Diagnostic {
    let reason = slow_path.map_or("it holds checkpoints, rules in C or text", |it| &it.cause);
    let cause = format!("this derivative needs memory that a GPU's threads have no room for ({reason})");
    let help = "keep its floats in arrays or plain structs, apart from integers and pointers";
    reporter.with_frames(slow_path.map(|it| it.chain.clone()).unwrap_or_default(), severity, Problem::new(cause, help))
}
