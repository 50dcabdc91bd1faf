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
use crate::rules::forks::Fork;
use inkwell::module::Module;
use rustc_hash::{FxHashMap, FxHashSet};

/// The attribute of a call that is read as a call of the twin. Where nothing in it varies, it still stays as it is.
pub const AS_TWIN: &str = "zymase.as-twin";

/// Returns whether it changed the module, which must then be lifted again.
pub fn run<'ctx>(module: &Module<'ctx>, analysis: &Analysis<'_>, origins: &Origins<'ctx>) -> bool {
    let flow = &analysis.flow;
    let is_fork = |site: &Site<'_>| matches!(site.data.op, Op::Foreign(Effect::Unknown(Barrier::Thread { .. })));
    let reached = flow.instances.sites().filter(|site| is_fork(site) && flow.leaks(*site));
    let calls = reached.filter_map(|site| Some(origins.0[site.data.origin?]));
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
            || twins_around(&flow.instances, site.instance).any(|(fork, _)| fork == Fork::OpenMp);
        let entry = updates.entry(origins.0[origin]).or_insert((false, true));
        *entry = (entry.0 || site.args().last().is_some_and(|it| flow.facts[it].lanes.vary()), entry.1 && is_ours);
    }
    let e = Emitter::new(module);
    updates.into_iter().filter(|&(update, facts)| facts == (true, true) && update.make_plain(&e)).count() > 0
}

/// The twins that an instance runs within, from the innermost out.
pub fn twins_around<'a>(
    instances: &'a Instances<'_>,
    instance: Instance,
) -> impl Iterator<Item = (Fork, Instance)> + 'a {
    let callers = std::iter::successors(Some(instance), |&below| instances.all[below].caller.map(|(above, _)| above));
    callers.filter_map(|above| Some((Fork::of_twin(&instances.function(above).name)?, above)))
}

/// One for each line whose parallel code loses its threads.
pub fn remarks(analysis: &Analysis<'_>, reporter: &Reporter<'_>) -> Vec<Diagnostic> {
    let (instances, mut lines) = (&analysis.flow.instances, FxHashSet::default());
    let remark = |instance: Instance| {
        Fork::of_twin(&instances.function(instance).name).filter(|fork| fork.is_concurrent())?;
        let cause = "this parallel code runs on one thread, in both sweeps".to_owned();
        let problem = Problem { cause, help: "" };
        Some(reporter.at(instances, instances.all[instance].caller?, Severity::Remark, problem))
    };
    instances.all.keys().filter_map(remark).filter(|remark| lines.insert(remark.chain.first().cloned())).collect()
}
