//! Makes an atomic sum of active floats a plain one, where no other thread can get at it.

use crate::lift::Origins;
use crate::llvm::{Emitter, Value};
use crate::spelling::marks::Signal;
use inkwell::module::Module;
use rustc_hash::FxHashMap;
use zymase_core::analysis::Analysis;
use zymase_core::analysis::memory::Kind;
use zymase_core::ir::{Effect, Op};
use zymase_core::report::forks::forks_around;

/// What all the instances of one atomic instruction do.
struct Update {
    ever_stores_active: bool,
    is_always_ours: bool,
}

pub fn run<'ctx>(module: &Module<'ctx>, analysis: &Analysis<'_>, origins: &Origins<'ctx>) -> bool {
    let flow = &analysis.flow;
    let mut updates: FxHashMap<Value<'ctx>, Update> = FxHashMap::default();
    for site in flow.instances.sites().filter(|site| site.data.op == Op::Foreign(Effect::Exchange)) {
        let Some(origin) = site.data.origin else { continue };
        let is_private = |object| {
            matches!(flow.memory.kind(object), Kind::Stack { .. } | Kind::Heap) && !flow.memory.objects[object].escaped
        };
        let target = &flow.facts[site.arg(0)];
        let is_ours = (!target.targets.is_empty() && target.objects().all(is_private))
            || forks_around(&flow.instances, site.instance).any(|(fork, _)| fork.is_team());
        let update =
            updates.entry(origins.0[origin]).or_insert(Update { ever_stores_active: false, is_always_ours: true });
        update.ever_stores_active |= site.args().last().is_some_and(|it| flow.facts[it].variation.vary());
        update.is_always_ours &= is_ours;
    }
    let e = Emitter::new(module);
    let chosen = updates.into_iter().filter(|(_, update)| update.ever_stores_active && update.is_always_ours);
    chosen.filter(|(instruction, _)| instruction.make_plain(&e, Signal::Lock.name())).count() > 0
}
