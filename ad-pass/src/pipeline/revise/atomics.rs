//! Makes an atomic sum of active floats a plain one, where no other thread can get at it.

use crate::lift::Origins;
use crate::llvm::{Emitter, Value};
use crate::rules::forks::LOCK;
use inkwell::module::Module;
use rustc_hash::FxHashMap;
use zymase_core::analysis::Analysis;
use zymase_core::analysis::memory::Kind;
use zymase_core::ir::{Effect, Op};
use zymase_core::report::forks::forks_around;

pub fn run<'ctx>(module: &Module<'ctx>, analysis: &Analysis<'_>, origins: &Origins<'ctx>) -> bool {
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
            || forks_around(&flow.instances, site.instance).any(|(fork, _)| fork.is_team());
        let entry = updates.entry(origins.0[origin]).or_insert((false, true));
        *entry = (entry.0 || site.args().last().is_some_and(|it| flow.facts[it].variation.vary()), entry.1 && is_ours);
    }
    let e = Emitter::new(module);
    updates.into_iter().filter(|&(update, facts)| facts == (true, true) && update.make_plain(&e, LOCK)).count() > 0
}
