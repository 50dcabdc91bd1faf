//! What forked code must not do once it runs in turn with its siblings, on the thread that forked it.

use crate::analysis::Analysis;
use crate::analysis::instances::{Instance, Site};
use crate::ir::*;
use crate::parallel::twins::twins_around;
use crate::report::Problem;
use crate::rules::forks::{Fork, SHARED_BARRIER};

/// The crates whose thread-locals hold only seeds and caches, so that it makes no difference which thread's are used.
const SHAREABLE: &[&str] = &["std::", "rand::", "fastrand::", "zymase"];

/// What a twin has not replaced would answer for the wrong team.
const TEAM_QUERIES: &[&str] = &[
    "`omp_get_thread_num`",
    "`omp_get_num_threads`",
    "`omp_get_level`",
    "`omp_get_active_level`",
    "`omp_get_team_size`",
    "`omp_get_ancestor_thread_num`",
];

pub fn refusal(analysis: &Analysis<'_>, source: &dyn Source, site: Site<'_>) -> Option<Problem> {
    let Op::Foreign(effect) = site.data.op else { return None };
    let instances = &analysis.flow.instances;
    let tasks = || twins_around(instances, site.instance).filter(|(fork, _)| fork.is_concurrent());
    let origin = site.data.origin?;
    if site.data.op.summary().is_some_and(|it| it.writes == Writes::Nothing)
        && source.describe(origin).contains(SHARED_BARRIER)
    {
        return Some(Problem {
            cause: "the derivative meets an OpenMP barrier of a team that was forked outside it".to_owned(),
            help: "put the parallel region inside the function that is differentiated",
        });
    }
    tasks().next()?;
    let name = source.describe(origin);
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_shareable =
        || SHAREABLE.iter().any(|it| source.first_operand(origin).trim_start_matches('<').starts_with(it));

    let has_own_thread = || tasks().any(|(fork, _)| matches!(fork, Fork::Thread | Fork::OpenMp { .. }));
    if has(&["llvm.threadlocal."]) && has_own_thread() && !is_shareable() {
        return Some(Problem {
            cause: "a thread with active values uses a thread-local, and would see another thread's".to_owned(),
            help: "make it a local variable of the thread",
        });
    }
    let is_left_to_runtime = !counts(effect) && has(&["`__kmpc_"]);
    if (is_left_to_runtime || has(TEAM_QUERIES)) && tasks().any(|(fork, _)| fork.is_openmp()) {
        return Some(Problem {
            cause: format!("this use of OpenMP ({name}) is not supported in a region with active values"),
            help: "use loops, sections, `single`, `critical`, `atomic` and barriers, in functions that are called directly",
        });
    }
    waits(analysis, source, site).then(|| Problem {
        cause: "parallel code with active values waits for another thread, which may not run until it ends".to_owned(),
        help: "end the scope or the loop where the threads meet, and start another",
    })
}

fn counts(effect: Effect) -> bool {
    matches!(effect, Effect::Opaque(Summary { writes: Writes::Counters, .. }))
}

/// Whether a call in forked code may wait for a sibling.
pub fn waits(analysis: &Analysis<'_>, source: &dyn Source, site: Site<'_>) -> bool {
    let task = twins_around(&analysis.flow.instances, site.instance).find(|(fork, _)| fork.is_concurrent());
    let (Some(summary), Some(origin), Some((_, task))) = (site.data.op.summary(), site.data.origin, task) else {
        return false;
    };
    let name = source.describe(origin);
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match summary.barrier() {
        _ if summary.waits => !has(&["::sleep", "::yield_now", ".pause", "::notify_"]),
        Some(Barrier::Thread { .. }) => has(&["::send", "::recv", "::select", "::run_select"]),
        // Locks other than std's end in a futex.
        Some(Barrier::NoBody) => has(&["`syscall`", "`sem_wait`"]),
        _ => has(&["_contended"]) && is_also_locked_outside(analysis, source, site, task),
    }
}

/// Whether the code that forked the task may be holding this lock.
fn is_also_locked_outside(analysis: &Analysis<'_>, source: &dyn Source, lock: Site<'_>, task: Instance) -> bool {
    let (flow, instances) = (&analysis.flow, &analysis.flow.instances);
    let is_same_lock = |other: &Site<'_>| {
        matches!(other.data.op, Op::Foreign(effect) if counts(effect))
            && other.data.origin.is_some_and(|origin| source.describe(origin).contains("std::sys::sync::"))
            && flow.facts[other.arg(0)].objects().any(|it| flow.facts[lock.arg(0)].objects().any(|own| own == it))
    };
    let is_outside = |instance: &Instance| twins_around(instances, *instance).all(|(_, twin)| twin != task);
    instances.all.keys().filter(is_outside).any(|instance| instances.sites_of(instance).any(|it| is_same_lock(&it)))
}
