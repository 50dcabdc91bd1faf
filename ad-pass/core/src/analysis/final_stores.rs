//! Finds the stores with which a loss hands its results to a caller that has duplicated its arguments.
//!
//! The caller may have passed one buffer twice, so such a store seems to overwrite the inputs and to take their
//! adjoints. But nothing comes between it and its own reverse. So its seed can be taken before the forward sweep, and
//! the store itself can wait until the reverse sweep has ended.

use super::Analysis;
use super::flow::Flow;
use super::instances::{Instances, Site};
use super::memory::Kind;
use super::request::mode_of;
use super::uses::{Use, uses_at};
use crate::ir::extent::distance;
use crate::ir::mode::{Direction, Nesting};
use crate::ir::*;

/// A store of the root, at `offset` bytes from a duplicated `argument`.
#[derive(Clone, Copy)]
pub struct FinalStore {
    pub inst: Inst,
    pub argument: Value,
    pub offset: i64,
}

/// The last comes first.
pub(super) fn find(flow: &Flow<'_>) -> Vec<FinalStore> {
    let instances = &flow.instances;
    let (function, cfg) = (instances.function(Instances::ROOT), instances.cfg(Instances::ROOT));
    let arguments = Vec::from_iter(first_arguments(function).map(|inst| function.insts[inst].results[0]));
    let is_reverse = || mode_of(instances, Nesting::default()).is_ok_and(|mode| mode.direction == Direction::Reverse);
    // A rule or a replay runs the program's code in the reverse sweep.
    if arguments.is_empty()
        || !is_reverse()
        || instances.program.has_checkpoints()
        || instances.sites().any(|site| flow.applies_rule(site))
    {
        return Vec::new();
    }
    let as_final = |Site { inst, data, .. }: Site<'_>| {
        let is_plain = matches!(data.op, Op::Store(access) if !access.ordered && access.adds.is_none())
            && function.ty(data.args[1]) != Type::Ptr
            && cfg.depth(data.block) == 0
            && cfg.always_runs(data.block);
        let at = |&argument: &Value| Some((argument, distance(function, argument, data.args[0])?));
        let (argument, offset) = arguments.iter().filter(|_| is_plain).find_map(at)?;
        Some(FinalStore { inst, argument, offset })
    };
    let mut found = Vec::new();
    let cannot_fail = |&&block: &&Block| function.all_edges(block).all(|edge| !cfg.is_dead_end(edge.to));
    let blocks = cfg.order.iter().rev().take_while(cannot_fail);
    for &inst in blocks.flat_map(|&block| function.blocks[block].insts.iter().rev()) {
        let site = instances.site(Instances::ROOT, inst);
        match as_final(site) {
            Some(store) => found.push(store),
            None if only_tidies(flow, site) => {}
            None => break,
        }
    }
    found
}

/// The markers of the arguments that are duplicated before any call.
pub fn first_arguments(function: &Function) -> impl Iterator<Item = Inst> + '_ {
    let insts = function.blocks[function.entry].insts.iter().copied();
    let first = insts.take_while(|&inst| !matches!(function.insts[inst].op, Op::Call(_)));
    first.filter(|&inst| function.insts[inst].op == Op::Marker(Marker::Duplicate))
}

fn only_tidies(flow: &Flow<'_>, site: Site<'_>) -> bool {
    let is_own = |operand: usize| {
        flow.facts[site.arg(operand)]
            .objects()
            .all(|it| matches!(flow.memory.kind(it), Kind::Stack { .. } | Kind::Heap))
    };
    match site.data.op {
        Op::Load(access) | Op::Store(access) | Op::Fill(access) => !access.ordered && is_own(0),
        Op::Foreign(Effect::Free { .. }) => is_own(0),
        Op::Marker(Marker::Export) => is_own(1),
        Op::Fresh | Op::Marker(Marker::Seed | Marker::Output) => true,
        op => op.is_pure() || op.is_hint(),
    }
}

impl Analysis<'_> {
    /// Whether the seeds of all final stores are taken first. The forward sweep must then leave those bytes alone.
    pub(super) fn can_take_seeds_first(&self) -> bool {
        let (flow, instances) = (&self.flow, &self.flow.instances);
        let is_direct = |store: &FinalStore| {
            let site = instances.site(Instances::ROOT, store.inst);
            let ty = site.function.ty(site.data.args[1]);
            let touch = self.touch(site, site.arg(0), ty.bytes());
            let is_float = ty.is_float() && touch.floats && !self.uses_handles(site.arg(0));
            !touch.pointers
                && !touch.keyed
                && (is_float || !self.untyped.overwriting.contains(&site.place()) && !touch.floats)
        };
        let moves_shadows = |site: Site<'_>| {
            let (uses, is_callers) = (uses_at(self, site), |object| flow.memory.kind(object) == Kind::Caller);
            (uses.iter().any(|used| used.1 == Use::Mirror) && uses.iter().any(|used| is_callers(used.0)))
                || (site.data.op.frees() && flow.facts[site.arg(0)].objects().any(is_callers))
        };
        !self.final_stores.is_empty()
            && self.final_stores.iter().all(is_direct)
            && !instances.sites().any(moves_shadows)
    }

    /// Whether the reverse of this write has taken its adjoints before the forward sweep.
    pub fn takes_seed_first(&self, site: Site<'_>) -> bool {
        self.takes_seeds_first && is_among(&self.final_stores, site)
    }
}

pub(super) fn is_among(stores: &[FinalStore], site: Site<'_>) -> bool {
    site.instance == Instances::ROOT && stores.iter().any(|store| store.inst == site.inst)
}
