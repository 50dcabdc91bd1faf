//! What the user is told of a derivative that runs on a GPU.

use super::diagnostic::{Diagnostic, Severity};
use super::{Problem, Reporter};
use crate::analysis::Analysis;
use crate::analysis::memory::Kind;
use crate::ir::ThreadUse;
use crate::ir::mode::Mode;

/// Each thread's derivative is its own, so values must not pass between threads.
pub fn findings(analysis: &Analysis<'_>, reporter: &Reporter<'_>, mode: Mode) -> Vec<Diagnostic> {
    let instances = &analysis.flow.instances;
    let meeting = instances.sites().find(|&site| instances.thread_use(site) == Some(ThreadUse::GpuBarrier));
    let mut found = Vec::from_iter(meeting.map(|site| {
        let cause = "threads meet at a barrier or a shuffle inside a derivative";
        let help = "differentiate what one thread computes, and combine the threads' results outside";
        reporter.at(instances, site.place(), Severity::Error, Problem::new(cause, help))
    }));
    let may_race = mode.is_batch_or_inner() && !mode.is_forward();
    if may_race && analysis.flow.memory.objects.values().any(|object| object.kind == Kind::Caller) {
        let cause = "a batched or inner derivative adds to its shadows without atomics";
        let help = "give each thread shadows of its own";
        found.push(reporter.with_frames(Vec::new(), Severity::Warning, Problem::new(cause, help)));
    }
    found
}

/// Without storage of its own, a derivative takes a whole context from the device's heap, which only few threads can.
pub fn lack_of_room(reporter: &Reporter<'_>, severity: Severity, slow_path: Option<&Diagnostic>) -> Diagnostic {
    let reason = slow_path.map_or("it holds checkpoints, rules in C or text", |it| &it.cause);
    let cause = format!("this derivative needs memory that a GPU's threads have no room for ({reason})");
    let help = "keep its floats in arrays or plain structs, apart from integers and pointers";
    reporter.with_frames(slow_path.map(|it| it.chain.clone()).unwrap_or_default(), severity, Problem::new(cause, help))
}
