//! What forked code must not do once it runs in turn with its siblings, on the thread that forked it.

use super::Problem;
use super::forks::forks_around;
use crate::analysis::Analysis;
use crate::analysis::instances::{Instance, Site};
use crate::ir::*;

pub fn refusal(analysis: &Analysis<'_>, source: &dyn Source, site: Site<'_>) -> Option<Problem> {
    let instances = &analysis.flow.instances;
    let mut forks = forks_around(instances, site.instance).map(|(fork, _)| fork);
    Some(match instances.thread_use(site)? {
        ThreadUse::OuterBarrier => Problem::new(
            "the derivative meets an OpenMP barrier of a team that was forked outside it",
            "put the parallel region inside the function that is differentiated",
        ),
        ThreadUse::Local if forks.any(|fork| fork == Fork::Thread || fork.is_team()) => Problem::new(
            "a thread with active values uses a thread-local, and would see another thread's",
            "make it a local variable of the thread",
        ),
        ThreadUse::Team if forks.any(Fork::is_team) => Problem::new(
            format!(
                "this use of OpenMP ({}) is not supported in a region with active values",
                source.describe(site.data.origin?)
            ),
            "use loops, sections, `single`, `critical`, `atomic` and barriers, in functions that are called directly",
        ),
        _ if waits(analysis, site) => Problem::new(
            "parallel code with active values waits for another thread, which may not run until it ends",
            "end the scope or the loop where the threads meet, and start another",
        ),
        _ => return None,
    })
}

/// Whether a call in forked code may wait for a sibling.
pub fn waits(analysis: &Analysis<'_>, site: Site<'_>) -> bool {
    let instances = &analysis.flow.instances;
    let task = forks_around(instances, site.instance).find(|(fork, _)| fork.is_concurrent());
    task.is_some_and(|(_, task)| match instances.thread_use(site) {
        Some(ThreadUse::Waits) => true,
        Some(ThreadUse::Lock { waits: true }) => is_also_locked_outside(analysis, site, task),
        _ => false,
    })
}

/// Whether the code that forked the task may be holding this lock.
fn is_also_locked_outside(analysis: &Analysis<'_>, lock: Site<'_>, task: Instance) -> bool {
    let (flow, instances) = (&analysis.flow, &analysis.flow.instances);
    let is_same_lock = |other: Site<'_>| {
        matches!(instances.thread_use(other), Some(ThreadUse::Lock { .. }))
            && flow.facts[other.arg(0)].objects().any(|it| flow.facts[lock.arg(0)].objects().any(|own| own == it))
    };
    let is_outside = |instance: &Instance| forks_around(instances, *instance).all(|(_, model)| model != task);
    instances.all.keys().filter(is_outside).any(|instance| instances.sites_of(instance).any(is_same_lock))
}
