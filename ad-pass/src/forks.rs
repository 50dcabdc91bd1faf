//! Chooses the forks that run as their [twins](crate::prepare::forks): those that an active value would reach.

use crate::analysis::Analysis;
use crate::analysis::instances::{Instance, Instances, Site};
use crate::analysis::memory::Kind;
use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::{Barrier, Effect, Op};
use crate::lift::Origins;
use crate::llvm::{Emitter, Value};
use crate::prepare::forks::twin_for;
use crate::report::{Problem, Reporter};
use crate::rules::forks::{Fork, LEAVES, LOCK};
use inkwell::module::Module;
use rustc_hash::{FxHashMap, FxHashSet};

/// The attribute of a call that is read as a call of the twin. Where nothing in it varies, it still stays as it is.
pub const AS_TWIN: &str = "zymase.as-twin";

/// Returns whether it changed the module, which must then be lifted again.
pub fn run<'ctx>(module: &Module<'ctx>, analysis: &Analysis<'_>, origins: &Origins<'ctx>, is_inner: bool) -> bool {
    let (flow, instances) = (&analysis.flow, &analysis.flow.instances);
    // An iterator needs its twin only for threads, which it would not get in these cases.
    let is_serial = is_inner || instances.program.has_checkpoints();
    let is_reached = |site: &Site<'_>| match site.data.op {
        Op::Foreign(Effect::Unknown(Barrier::Thread { .. })) => flow.leaks(*site),
        Op::Call(callee) if !is_serial && instances.program.functions[callee].name.contains("bridge_") => {
            let is_outermost = instances.callee(*site).is_some_and(|it| instances.all[it].caller == Some(site.place()));
            is_outermost && flow.is_given_varying(*site, site.tick)
        }
        _ => false,
    };
    let calls = instances.sites().filter(is_reached).filter_map(|site| Some(origins.0[site.data.origin?]));
    let is_new = |&call: &Value<'ctx>| call.call_text_attribute(AS_TWIN).is_none() && twin_for(module, call).is_some();
    let chosen: Vec<_> = calls.filter(is_new).collect();
    chosen.iter().for_each(|call| call.set_text_attribute(AS_TWIN, "yes"));
    !chosen.is_empty() || make_atomics_plain(module, analysis, origins)
}

/// An atomic sum of active floats needs no atomics where no other thread can get at it.
fn make_atomics_plain<'ctx>(module: &Module<'ctx>, analysis: &Analysis<'_>, origins: &Origins<'ctx>) -> bool {
    let flow = &analysis.flow;
    // By instruction: whether it ever stores an active value, and whether its memory is always ours.
    let mut updates: FxHashMap<Value<'ctx>, (bool, bool)> = FxHashMap::default();
    for site in flow.instances.sites().filter(|site| site.data.op == Op::Foreign(Effect::Exchange)) {
        let Some(origin) = site.data.origin else { continue };
        let is_private = |object| {
            matches!(flow.memory.kind(object), Kind::Stack { .. } | Kind::Heap) && !flow.memory.objects[object].escaped
        };
        let target = &flow.facts[site.arg(0)];
        let is_ours = (!target.targets.is_empty() && target.objects().all(is_private))
            || twins_around(&flow.instances, site.instance).any(|(fork, _)| fork.is_openmp());
        let entry = updates.entry(origins.0[origin]).or_insert((false, true));
        *entry = (entry.0 || site.args().last().is_some_and(|it| flow.facts[it].lanes.vary()), entry.1 && is_ours);
    }
    let e = Emitter::new(module);
    updates.into_iter().filter(|&(update, facts)| facts == (true, true) && update.make_plain(&e, LOCK)).count() > 0
}

/// The twins that an instance runs within, from the innermost out.
pub fn twins_around<'a>(
    instances: &'a Instances<'_>,
    instance: Instance,
) -> impl Iterator<Item = (Fork, Instance)> + 'a {
    instances.ancestors(instance).filter_map(|above| Some((Fork::of_twin(&instances.function(above).name)?, above)))
}

/// Whether a parallel loop runs at most once. An iterator's stands in a recursion, but runs once for each call of that.
pub fn loop_runs_once(instances: &Instances<'_>, instance: Instance) -> bool {
    let is_iterators =
        instances.all[instance].callees.values().all(|&it| instances.function(it).name.starts_with(LEAVES));
    let twin = twins_around(instances, instance).next().filter(|&(fork, _)| is_iterators && fork == Fork::Iterator);
    instances.runs_once(twin.map_or(instance, |(_, twin)| twin))
}

/// Why the parallel code at each line loses its threads. A parallel loop in a twin makes a remark of its own.
pub fn remarks(analysis: &Analysis<'_>, reporter: &Reporter<'_>) -> Vec<Diagnostic> {
    let (instances, mut lines) = (&analysis.flow.instances, FxHashSet::default());
    let remark = |instance: Instance| {
        let (caller, call) = instances.all[instance].caller?;
        let has_loop = || instances.all[instance].callees.values().any(|&it| instances.function(it).is_parallel);
        let is_in_leaf = || {
            instances.function(caller).name.contains("bridge_")
                && twins_around(instances, caller).next().is_some_and(|(fork, _)| fork == Fork::Iterator)
        };
        let (why, help) = match Fork::of_twin(&instances.function(instance).name)? {
            Fork::OpenMp { synchronises: true } => {
                ("between two of its barriers it uses `critical`, `atomic`, `ordered` or a lock", "use a reduction")
            }
            Fork::Pool | Fork::ThreadScope | Fork::Iterator => return None,
            _ if has_loop() || is_in_leaf() => return None,
            Fork::OpenMp { .. } => ("it holds no loop and no call", ""),
            Fork::Join => ("the derivative is inside another, has checkpoints, or lacks zymase's feature `par`", ""),
            Fork::Task | Fork::Thread => {
                ("a task with active values runs where it is spawned", "use `zymase::par` or a parallel iterator")
            }
        };
        let problem = Problem { cause: format!("parallel code: runs on one thread, because {why}"), help };
        Some(reporter.at(instances, (caller, call), Severity::Remark, problem))
    };
    instances.all.keys().filter_map(remark).filter(|remark| lines.insert(remark.chain.first().cloned())).collect()
}
