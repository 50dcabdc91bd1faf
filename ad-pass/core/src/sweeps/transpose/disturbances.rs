//! What a loop or a call does to the memory whose adjoints are being summed, and so whether it can be a sum's
//! [scope](super::scopes).

use crate::analysis::Analysis;
use crate::analysis::accesses::Content;
use crate::analysis::fact::Object;
use crate::analysis::instances::{Instance, Node, Site};
use crate::analysis::memory::{ANY_SIZE, Kind, last_byte};
use crate::analysis::offsets::Offsets;
use crate::analysis::scratch::run_in_all_iterations_or_none;
use crate::analysis::uses::{Use, made_at, uses_at};
use crate::ir::cfg::Loop;
use crate::ir::*;
use crate::linearize::linear::NarrowRead;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disturbance {
    #[default]
    None,
    /// It may overwrite the float, so the reverse of each write must look for a spill first.
    Watched,
    /// It is sure to overwrite the float often, or it may do so where no spill can be looked for.
    Ends,
}

/// What the reverse of a read in `block` adds to, within one scope.
#[derive(Clone, Copy)]
pub struct Sum<'a> {
    pub instance: Instance,
    pub block: Block,
    pub read: NarrowRead,
    /// Those of its pointer's in which it may go on for all of the scope.
    pub objects: &'a [Object],
}

/// What a scope does, with all that it calls.
#[derive(Default)]
pub struct Effects {
    /// The offsets and sizes of the writes to each object.
    writes: FxHashMap<Object, Vec<(Offsets, i64)>>,
    /// The blocks that store through each pointer.
    stores: FxHashMap<Node, Vec<Block>>,
    /// The objects whose adjoints may be taken or freed unseen, as by a rule.
    ended: FxHashSet<Object>,
    /// Those whose active floats last for only one iteration.
    buffers: FxHashSet<Object>,
    made: FxHashSet<Object>,
    /// Those of them that may last for many iterations, as the blocks of a history, a cache or a growing container do.
    pub kept: FxHashSet<Object>,
    /// A C caller may have passed one buffer twice, so a write to one counts for all.
    to_caller: Disturbance,
}

/// For each object, how many instructions of the whole program may put active floats there.
pub fn count_active_writes(analysis: &Analysis<'_>) -> FxHashMap<Object, usize> {
    let mut counts = FxHashMap::default();
    for site in analysis.flow.instances.sites() {
        activated_by(analysis, site).for_each(|object| *counts.entry(object).or_default() += 1);
    }
    counts
}

fn activated_by<'a>(analysis: &'a Analysis<'_>, site: Site<'_>) -> impl Iterator<Item = Object> + 'a {
    let write = analysis.flow.write_at(site).filter(|write| match write.content {
        Content::Value(value) => analysis.activity.is_active(value),
        Content::Copied(from) => analysis.touch(site, from, write.size).floats,
        Content::Constant | Content::Poison => false,
    });
    write.into_iter().flat_map(|write| analysis.shadowed(write.to))
}

/// Whether the loss makes it, and no other code has its shadow.
fn is_own(analysis: &Analysis<'_>, object: Object) -> bool {
    let data = &analysis.flow.memory.objects[object];
    matches!(data.kind, Kind::Stack { .. } | Kind::Heap) && !data.is_borrowed && !data.is_caller_owned
}

fn is_callers(analysis: &Analysis<'_>, object: Object) -> bool {
    analysis.flow.memory.kind(object) == Kind::Caller
}

/// Whether the instruction only models a primitive whose reverse takes adjoints without saying which.
fn models_a_rule(analysis: &Analysis<'_>, site: Site<'_>) -> bool {
    let instances = &analysis.flow.instances;
    let calls = instances.ancestors(site.instance).filter_map(|it| instances.all[it].caller);
    let mut primitives = calls.filter_map(|(caller, call)| instances.primitive(instances.site(caller, call)));
    primitives.any(|primitive| !matches!(primitive, Primitive::Product { .. }))
}

/// What a rule in C may overwrite, and so take the adjoints of. To the others it only adds.
fn written_by_rule(analysis: &Analysis<'_>, site: Site<'_>) -> Option<Vec<Object>> {
    let (flow, program) = (&analysis.flow, analysis.flow.instances.program);
    let rule = flow.instances.rule(site).filter(|_| flow.applies_rule(site))?;
    let first_half = program.conducts.get(&rule.reverse?[0])?;
    let written = site.args().zip(&first_half.params).filter(|(_, handling)| handling.may_change());
    Some(flow.memory.reach(written.flat_map(|(arg, _)| flow.facts[arg].objects()), site.tick))
}

impl Effects {
    pub fn of(analysis: &Analysis<'_>, sites: &[Site<'_>]) -> Self {
        let (flow, mut effects, mut freed) = (&analysis.flow, Effects::default(), FxHashSet::default());
        for &site in sites {
            if let Some(made) = made_at(analysis, site) {
                if is_own(analysis, made) { &mut effects.made } else { &mut effects.ended }.insert(made);
            }
            if let Op::Foreign(Effect::Free { .. }) = site.data.op {
                freed.extend(flow.facts[site.arg(0)].objects());
            }
            if let Op::Store(_) = site.data.op {
                effects.stores.entry(site.arg(0)).or_default().push(site.data.block);
            }
            let written = written_by_rule(analysis, site);
            for (object, kind) in uses_at(analysis, site) {
                let disturbance = match (kind, flow.write_at(site)) {
                    _ if written.as_ref().is_some_and(|written| !written.contains(&object)) => Disturbance::None,
                    (Use::Read | Use::ReadPointers, _) => Disturbance::None,
                    (Use::Mirror, _) if !models_a_rule(analysis, site) => Disturbance::None,
                    (Use::Write, Some(write)) if !models_a_rule(analysis, site) => {
                        let targets = flow.facts[write.to].targets.iter().filter(|target| target.object == object);
                        effects.writes.entry(object).or_default().extend(targets.map(|it| (it.at, write.size)));
                        Disturbance::Watched
                    }
                    (Use::Write | Use::Mirror, _) => {
                        effects.ended.insert(object);
                        Disturbance::Ends
                    }
                };
                if is_callers(analysis, object) {
                    effects.to_caller = effects.to_caller.max(disturbance);
                }
            }
        }
        effects.kept.extend(effects.made.difference(&freed).filter(|&&it| flow.memory.kind(it) == Kind::Heap));
        effects
    }

    /// Notes the buffers that get active floats only in this loop, and in each of its iterations, as a layer's output
    /// does. Watching them would be costly and gain nothing.
    pub fn find_buffers(
        &mut self,
        analysis: &Analysis<'_>,
        (instance, of): (Instance, Loop),
        sites: &[Site<'_>],
        active_writes: &FxHashMap<Object, usize>,
    ) {
        let instances = &analysis.flow.instances;
        let place_in_loop = |site: Site<'_>| {
            let calls = instances.ancestors(site.instance).filter_map(|it| instances.all[it].caller);
            std::iter::once(site.place()).chain(calls).find(|place| place.0 == instance).map(|place| place.1)
        };
        let mut writers: FxHashMap<Object, Vec<Inst>> = FxHashMap::default();
        for &site in sites {
            activated_by(analysis, site).for_each(|it| writers.entry(it).or_default().extend(place_in_loop(site)));
        }
        writers.retain(|&object, writes| {
            is_own(analysis, object)
                && active_writes[&object] == writes.len()
                && !self.ended.contains(&object)
                && !self.made.contains(&object)
        });
        for (object, writes) in writers {
            if run_in_all_iterations_or_none(analysis, instance, of, sites, &writes) {
                self.buffers.insert(object);
            }
        }
    }

    pub fn disturbance(&self, analysis: &Analysis<'_>, sum: Sum<'_>) -> Disturbance {
        let (memory, read) = (&analysis.flow.memory, sum.read);
        let targets = analysis.flow.facts[read.pointer].targets.iter();
        let of_targets = targets.filter(|target| analysis.activity.is_shadowed(target.object)).map(|target| {
            let has_places = read.size != ANY_SIZE && !memory.is_coarse();
            let overlaps = |&(at, size): &(Offsets, i64)| {
                !has_places || size == ANY_SIZE || at.minus(target.at).within(1 - size, last_byte(read.size)).is_some()
            };
            let is_written = self.writes.get(&target.object).is_some_and(|writes| writes.iter().any(overlaps));
            match target.object {
                it if self.ended.contains(&it) => Disturbance::Ends,
                it if is_callers(analysis, it) => self.to_caller,
                it if is_written || self.made.contains(&it) => Disturbance::Watched,
                _ => Disturbance::None,
            }
        });
        if self.may_outlast(analysis, sum) { of_targets.max().unwrap_or_default() } else { Disturbance::Ends }
    }

    /// Whether some float that is read may take terms from all iterations.
    pub fn may_outlast(&self, analysis: &Analysis<'_>, sum: Sum<'_>) -> bool {
        let is_brief = |it: Object| {
            (self.ended.contains(&it) && !is_callers(analysis, it))
                || self.buffers.contains(&it)
                || (self.made.contains(&it) && !self.kept.contains(&it))
        };
        !sum.objects.iter().all(|&it| is_brief(it)) && !self.updates(analysis, sum)
    }

    /// Whether the float is overwritten each time that it is read, as in `a[i] += x`.
    fn updates(&self, analysis: &Analysis<'_>, Sum { instance, block, read, .. }: Sum<'_>) -> bool {
        let (function, cfg) = (analysis.flow.instances.function(instance), analysis.flow.instances.cfg(instance));
        let follows = |&store: &Block| store == block || cfg.always_leads(function, block, store);
        read.size == Type::F32.bytes()
            && self.stores.get(&read.pointer).is_some_and(|blocks| blocks.iter().any(follows))
    }
}
