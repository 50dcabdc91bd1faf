//! Which [forks](Fork) an instance runs within, and why those lose their threads.

use crate::analysis::Analysis;
use crate::analysis::instances::{Instance, Instances};
use crate::ir::{Fork, FunctionKind};
use crate::report::diagnostic::{Diagnostic, Severity};
use crate::report::{Problem, Reporter};
use rustc_hash::FxHashSet;

/// The forks that an instance runs within, with the instances of their models, from the innermost out.
pub fn forks_around<'a>(
    instances: &'a Instances<'_>,
    instance: Instance,
) -> impl Iterator<Item = (Fork, Instance)> + 'a {
    instances.ancestors(instance).filter_map(|above| Some((fork_of(instances, above)?, above)))
}

fn fork_of(instances: &Instances<'_>, instance: Instance) -> Option<Fork> {
    if let FunctionKind::Fork(fork) = instances.function(instance).kind { Some(fork) } else { None }
}

/// Whether a parallel loop runs at most once. An iterator's stands in a recursion, but runs once for each call of that.
pub fn loop_runs_once(instances: &Instances<'_>, instance: Instance) -> bool {
    let is_iterators =
        instances.all[instance].callees.values().all(|&it| instances.function(it).kind == FunctionKind::Leaves);
    let model = forks_around(instances, instance).next().filter(|&(fork, _)| is_iterators && fork == Fork::Iterator);
    instances.runs_once(model.map_or(instance, |(_, model)| model))
}

/// Why the parallel code at each line loses its threads. A parallel loop in a model makes a remark of its own.
pub fn remarks(analysis: &Analysis<'_>, reporter: &Reporter<'_>) -> Vec<Diagnostic> {
    let (instances, mut lines) = (&analysis.flow.instances, FxHashSet::default());
    let remark = |instance: Instance| {
        let (caller, call) = instances.all[instance].caller?;
        let has_loop = || {
            instances.all[instance]
                .callees
                .values()
                .any(|&it| instances.function(it).kind == FunctionKind::ParallelLoop)
        };
        let is_in_leaf = || {
            instances.function(caller).kind == FunctionKind::Splitter
                && forks_around(instances, caller).next().is_some_and(|(fork, _)| fork == Fork::Iterator)
        };
        let (why, help) = match fork_of(instances, instance)? {
            Fork::Team { synchronises: true } => {
                ("between two of its barriers it uses `critical`, `atomic`, `ordered` or a lock", "use a reduction")
            }
            Fork::Pool | Fork::ThreadScope | Fork::Iterator => return None,
            _ if has_loop() || is_in_leaf() => return None,
            Fork::Team { .. } => ("it holds no loop and no call", ""),
            Fork::Join => ("the derivative is inside another, has checkpoints, or lacks zymase's feature `par`", ""),
            Fork::Task | Fork::Thread => {
                ("a task with active values runs where it is spawned", "use `zymase::par` or a parallel iterator")
            }
        };
        let problem = Problem::new(format!("parallel code: runs on one thread, because {why}"), help);
        Some(reporter.at(instances, (caller, call), Severity::Remark, problem))
    };
    instances.all.keys().filter_map(remark).filter(|remark| lines.insert(remark.chain.first().cloned())).collect()
}
