//! Which loads the reverse sweep can repeat, because nothing changes or frees their memory afterwards.

use super::fact::{Fact, Object};
use super::final_stores::{FinalStore, is_among};
use super::flow::Flow;
use super::instances::Site;
use super::memory::{Kind, Tick};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

pub struct Stability {
    /// The last tick at which an object, under any of its names, may change. Zero is never.
    pub last_change: SecondaryMap<Object, Tick>,
    /// Whether it may be outside memory under another name.
    pub is_shared: SecondaryMap<Object, bool>,
}

/// The memory that some instructions may write or free.
pub struct Changes {
    objects: FxHashSet<Object>,
    shared: bool,
}

/// When each object is last written and freed under its own name, and what other names it has.
struct History {
    written: SecondaryMap<Object, Tick>,
    freed: SecondaryMap<Object, Tick>,
    /// Objects that may be the same memory.
    aliases: Vec<(Object, Object)>,
    /// A witness stands for the real argument, which is outside memory. Freeing the witness does not free that.
    witnesses: Vec<(Object, Tick)>,
}

impl History {
    fn of(flow: &Flow<'_>, waiting: &[FinalStore]) -> Self {
        let (mut written, mut freed) = (SecondaryMap::<Object, Tick>::new(), SecondaryMap::<Object, Tick>::new());
        let mut aliases: Vec<(Object, Object)> = Vec::new();
        let mut witnesses: Vec<(Object, Tick)> = Vec::new();
        for (object, data) in &flow.memory.objects {
            match data.kind {
                Kind::Stack { in_root: false, .. } => freed[object] = Tick::MAX,
                Kind::Caller | Kind::Inactive => aliases.push((object, flow.outside)),
                _ => {}
            }
        }
        for site in flow.instances.sites().filter(|&site| !flow.never_runs(site) && !is_among(waiting, site)) {
            let note =
                |table: &mut SecondaryMap<Object, Tick>, object: Object| table[object] = table[object].max(site.tick);
            if let Some(write) = flow.write_at(site) {
                flow.facts[write.to].objects().for_each(|object| note(&mut written, object));
            }
            let clobbers = flow.clobbers(site);
            let last = if clobbers.in_reverse { Tick::MAX } else { site.tick };
            for object in clobbers.objects.iter().copied().chain(clobbers.outside.then_some(flow.outside)) {
                written[object] = written[object].max(last);
            }
            aliases.extend(clobbers.objects.iter().filter(|_| clobbers.keeps).map(|&object| (object, flow.outside)));
            match site.data.op {
                op if op.frees() => flow.facts[site.arg(0)].objects().for_each(|object| note(&mut freed, object)),
                Op::Foreign(Effect::Allocate { on_stack: true, .. }) => {
                    flow.facts[site.result()].objects().for_each(|object| freed[object] = Tick::MAX)
                }
                Op::Marker(Marker::Graft) => {
                    let reached = flow.memory.reach(flow.facts[site.arg(1)].objects(), Tick::MAX);
                    witnesses.extend(reached.into_iter().map(|object| (object, site.tick)));
                }
                Op::Marker(Marker::Detach { .. }) => {
                    let alias = flow.instances.object(site);
                    aliases.extend(
                        alias
                            .into_iter()
                            .flat_map(|alias| flow.detached_from(site).into_iter().map(move |object| (object, alias))),
                    );
                }
                _ => {}
            }
        }
        aliases.retain(|&(object, _)| !flow.memory.is_frozen(object));
        witnesses.retain(|&(object, _)| !flow.memory.is_frozen(object));
        History { written, freed, aliases, witnesses }
    }
}

impl Stability {
    /// The `waiting` stores come after the reverse sweep.
    pub fn new(flow: &Flow<'_>, waiting: &[FinalStore]) -> Self {
        let History { written, freed, aliases, witnesses } = History::of(flow, waiting);
        let mut last_change = SecondaryMap::<Object, Tick>::new();
        for object in flow.memory.objects.keys().filter(|&object| !flow.memory.is_frozen(object)) {
            last_change[object] = written[object].max(freed[object]);
        }
        for &(witness, _) in witnesses.iter().filter(|&&(witness, grafted)| written[witness] >= grafted) {
            last_change[flow.outside] = last_change[flow.outside].max(written[witness]);
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let both_ways = aliases.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
            for (from, to) in both_ways.chain(witnesses.iter().map(|&(witness, _)| (flow.outside, witness))) {
                changed |= last_change[from] > last_change[to];
                last_change[to] = last_change[to].max(last_change[from]);
            }
        }
        let mut is_shared = SecondaryMap::new();
        let named_twice = aliases.iter().flat_map(|&(a, b)| [a, b]).chain(witnesses.iter().map(|witness| witness.0));
        named_twice
            .chain(flow.memory.objects.keys().filter(|&object| flow.memory.is_keyed(object)))
            .for_each(|object| is_shared[object] = true);
        Stability { last_change, is_shared }
    }

    pub fn changes(&self, flow: &Flow<'_>, sites: &[Site<'_>]) -> Changes {
        let mut objects = FxHashSet::default();
        for &site in sites {
            objects.extend(flow.write_at(site).into_iter().flat_map(|write| flow.facts[write.to].objects()));
            objects.extend(site.args().take(site.data.op.frees().into()).flat_map(|it| flow.facts[it].objects()));
            let clobbers = flow.clobbers(site);
            objects.extend(clobbers.objects.into_iter().chain(clobbers.outside.then_some(flow.outside)));
        }
        Changes { shared: objects.iter().any(|&object| self.is_shared[object]), objects }
    }

    /// Whether a load gives the same before and after the changes.
    pub fn survives(&self, flow: &Flow<'_>, load: Site<'_>, changes: &Changes) -> bool {
        let is_kept =
            |object| if self.is_shared[object] { !changes.shared } else { !changes.objects.contains(&object) };
        let pointer = &flow.facts[load.arg(0)];
        matches!(load.data.op, Op::Load(access) if !access.ordered)
            && !pointer.targets.is_empty()
            && pointer.objects().all(|object| flow.memory.is_frozen(object) || is_kept(object))
    }

    pub fn is_stable(&self, pointer: &Fact, now: Tick) -> bool {
        !pointer.targets.is_empty() && pointer.objects().all(|object| self.last_change[object] < now)
    }
}
