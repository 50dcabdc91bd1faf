//! What the user is told of a derivative that runs on a GPU.

use super::storage::Storage;
use crate::analysis::Analysis;
use crate::analysis::memory::Kind;
use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::{Op, Source};
use crate::report::{Problem, Reporter};

/// Each thread's derivative is its own, so values must not pass between threads.
pub fn of(analysis: &Analysis<'_>, reporter: &Reporter<'_>, may_race: bool) -> Vec<Diagnostic> {
    let (instances, source): (_, &dyn Source) = (&analysis.flow.instances, reporter.source);
    let joins_threads = |name: String| {
        ["bar", "shfl", "redux", "mma", "wmma"].iter().any(|kind| name.contains(&format!("llvm.nvvm.{kind}")))
    };
    let meeting = instances.sites().find(|site| {
        matches!(site.data.op, Op::Foreign(_)) && site.data.origin.is_some_and(|it| joins_threads(source.describe(it)))
    });
    let mut found = Vec::from_iter(meeting.map(|site| {
        let cause = "threads meet at a barrier or a shuffle inside a derivative".to_owned();
        let help = "differentiate what one thread computes, and combine the threads' results outside";
        reporter.at(instances, site.place(), Severity::Error, Problem { cause, help })
    }));
    if may_race && analysis.flow.memory.objects.values().any(|object| object.kind == Kind::Caller) {
        let cause = "a batched or inner derivative adds to its shadows without atomics".to_owned();
        let help = "give each thread shadows of its own";
        found.push(reporter.with_frames(Vec::new(), Severity::Warning, Problem { cause, help }));
    }
    found
}

/// Without storage of its own, a derivative takes a whole context from the device's heap, which only few threads can.
pub fn of_storage(
    storage: Option<&Storage>,
    is_kernel: bool,
    known: &[Diagnostic],
    reporter: &Reporter<'_>,
) -> Diagnostic {
    if let Some(storage) = storage {
        return reporter.with_frames(Vec::new(), Severity::Remark, Problem { cause: storage.describe(), help: "" });
    }
    let slow = known.iter().find(|it| it.cause.starts_with("slow path"));
    let reason = slow.map_or("it holds checkpoints, rules in C or text", |it| &it.cause);
    let cause = format!("this derivative needs memory that a GPU's threads have no room for ({reason})");
    let help = "keep its floats in arrays or plain structs, apart from integers and pointers";
    let severity = if is_kernel { Severity::Error } else { Severity::Warning };
    reporter.with_frames(slow.map(|it| it.chain.clone()).unwrap_or_default(), severity, Problem { cause, help })
}
