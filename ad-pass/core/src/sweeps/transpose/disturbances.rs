//! What a loop or a call does to the memory whose adjoints are being summed, and so whether it can be a sum's
//! [scope](super::scopes).

use crate::analysis::Analysis;
use crate::analysis::accesses::{Content, Write};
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

/// What a scope does, with all that it calls.
#[derive(Default)]
pub struct Effects {
    /// The offsets and sizes of the writes to each object, and what each does to a sum there.
    writes: FxHashMap<Object, Vec<(Offsets, i64, Disturbance)>>,
    /// The blocks that store through each pointer.
    stores: FxHashMap<Node, Vec<Block>>,
    /// The objects that a rule uses, that another thread makes, or whose active floats last for only one iteration.
    ended: FxHashSet<Object>,
    made: FxHashSet<Object>,
    freed: FxHashSet<Object>,
    /// The blocks of a container that moves its floats to a larger one.
    moving: FxHashSet<Object>,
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

/// The heap blocks that an instruction copies from and to, if a block that it fills may be its source the next time.
fn moved_at(analysis: &Analysis<'_>, site: Site<'_>) -> Vec<Object> {
    let flow = &analysis.flow;
    let Some(Write { to, content: Content::Copied(from), .. }) = flow.write_at(site) else { return Vec::new() };
    let repeats = flow.facts[to].objects().any(|block| flow.facts[from].objects().any(|it| it == block));
    let is_own_block = |&object: &Object| {
        let data = &flow.memory.objects[object];
        data.kind == Kind::Heap && !data.is_borrowed && !data.is_caller_owned
    };
    [to, from].into_iter().filter(|_| repeats).flat_map(|it| flow.facts[it].objects()).filter(is_own_block).collect()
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

impl Effects {
    pub fn of(analysis: &Analysis<'_>, sites: &[Site<'_>], on_threads: &FxHashSet<Instance>) -> Self {
        let (flow, mut effects) = (&analysis.flow, Effects::default());
        for &site in sites {
            // Another thread's context would not find the spills.
            let is_on_thread = on_threads.contains(&site.instance);
            let of_write = if is_on_thread { Disturbance::Ends } else { Disturbance::Watched };
            if is_on_thread { &mut effects.ended } else { &mut effects.made }.extend(made_at(analysis, site));
            effects.moving.extend(moved_at(analysis, site));
            if let Op::Foreign(Effect::Free { .. }) = site.data.op {
                effects.freed.extend(flow.facts[site.arg(0)].objects());
            }
            if let Op::Store(_) = site.data.op {
                effects.stores.entry(site.arg(0)).or_default().push(site.data.block);
            }
            for (object, kind) in uses_at(analysis, site) {
                let disturbance = match (kind, flow.write_at(site)) {
                    (Use::Read | Use::ReadPointers, _) => Disturbance::None,
                    (Use::Write, Some(write)) if !models_a_rule(analysis, site) => {
                        let targets = flow.facts[write.to].targets.iter().filter(|target| target.object == object);
                        effects
                            .writes
                            .entry(object)
                            .or_default()
                            .extend(targets.map(|it| (it.at, write.size, of_write)));
                        of_write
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
        let (instances, memory) = (&analysis.flow.instances, &analysis.flow.memory);
        let place_in_loop = |site: Site<'_>| {
            let calls = instances.ancestors(site.instance).filter_map(|it| instances.all[it].caller);
            std::iter::once(site.place()).chain(calls).find(|place| place.0 == instance).map(|place| place.1)
        };
        let mut writers: FxHashMap<Object, Vec<Inst>> = FxHashMap::default();
        for &site in sites {
            activated_by(analysis, site).for_each(|it| writers.entry(it).or_default().extend(place_in_loop(site)));
        }
        writers.retain(|&object, writes| {
            let data = &memory.objects[object];
            let starts_constant =
                matches!(data.kind, Kind::Stack { .. } | Kind::Heap) && !data.is_borrowed && !data.is_caller_owned;
            starts_constant
                && active_writes[&object] == writes.len()
                && !self.ended.contains(&object)
                && !self.made.contains(&object)
        });
        for (object, writes) in writers {
            if run_in_all_iterations_or_none(analysis, instance, of, sites, &writes) {
                self.ended.insert(object);
            }
        }
    }

    /// What this does to the sum that the reverse of a read in `block` adds to.
    pub fn disturbance(
        &self,
        analysis: &Analysis<'_>,
        (instance, block): (Instance, Block),
        read: NarrowRead,
    ) -> Disturbance {
        let (memory, pointer) = (&analysis.flow.memory, &analysis.flow.facts[read.pointer]);
        let of_targets = pointer.targets.iter().map(|target| {
            let has_places = read.size != ANY_SIZE && !memory.is_coarse();
            let overlaps = |&&(at, size, _): &&(Offsets, i64, Disturbance)| {
                !has_places || size == ANY_SIZE || at.minus(target.at).within(1 - size, last_byte(read.size)).is_some()
            };
            let of_object = match target.object {
                it if self.ended.contains(&it) => Disturbance::Ends,
                it if self.made.contains(&it) && self.is_growing(analysis, it, read) => Disturbance::Watched,
                it if self.made.contains(&it) => Disturbance::Ends,
                it if is_callers(analysis, it) => self.to_caller,
                _ => Disturbance::None,
            };
            let writes = self.writes.get(&target.object).into_iter().flatten();
            writes.filter(overlaps).map(|write| write.2).fold(of_object, Disturbance::max)
        });
        match of_targets.max().unwrap_or_default() {
            Disturbance::Watched if self.updates(analysis, (instance, block), read) => Disturbance::Ends,
            other => other,
        }
    }

    /// Whether some float that is read may take terms from all iterations. If other threads read it, only one that they
    /// write counts, since the rest is added up in `f64`.
    pub fn may_outlast(
        &self,
        analysis: &Analysis<'_>,
        place: (Instance, Block),
        read: NarrowRead,
        on_threads: bool,
    ) -> bool {
        let is_written_there =
            |it| self.writes.get(&it).into_iter().flatten().any(|write| write.2 == Disturbance::Ends);
        let lasts =
            |it: Object| !self.ended.contains(&it) && (!self.made.contains(&it) || self.is_growing(analysis, it, read));
        analysis.shadowed(read.pointer).any(|it| lasts(it) && (!on_threads || is_written_there(it)))
            && !self.updates(analysis, place, read)
    }

    /// A temporary may grow too, but is gone before a sum gets long.
    fn is_growing(&self, analysis: &Analysis<'_>, object: Object, read: NarrowRead) -> bool {
        self.moving.contains(&object)
            && analysis.shadowed(read.pointer).any(|it| !self.made.contains(&it) || !self.freed.contains(&it))
    }

    /// Whether the float is overwritten each time that it is read, as in `a[i] += x`.
    fn updates(&self, analysis: &Analysis<'_>, (instance, block): (Instance, Block), read: NarrowRead) -> bool {
        let (function, cfg) = (analysis.flow.instances.function(instance), analysis.flow.instances.cfg(instance));
        let follows = |&store: &Block| store == block || cfg.always_leads(function, block, store);
        read.size == Type::F32.bytes()
            && self.stores.get(&read.pointer).is_some_and(|blocks| blocks.iter().any(follows))
    }
}
