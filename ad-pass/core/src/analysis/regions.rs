//! Whether an iteration of a loop, or a call, can be reversed by itself, before the code that follows it.
//!
//! It can if no derivative leaves it through memory. So each object that it touches is either only read, or private to
//! it, or scratch that it writes before reading.

use super::fact::Object;
use super::instances::{Instance, Site};
use super::memory::{Kind, Tick};
use super::stability::Changes;
use super::uses::{Use, made_at, uses_at};
use super::{Analysis, Form, scratch};
use crate::ir::cfg::Loop;
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

/// Why not, as the end of a sentence about a loop.
pub type Obstacle = &'static str;
const CROSSES: Obstacle = "an iteration may leave active floats in memory for a later one, or for the code after it";

/// What a region that can be reversed by itself does to shadow memory.
pub struct Footprint {
    /// The objects from before it that its reverse adds to.
    pub sources: Vec<Object>,
    /// Whether adjoints can wait in those for the reverse sweep, with no later code disturbing them.
    pub can_wait: bool,
    /// Whether it makes shadow blocks or copies of operands, none of which is needed after its reverse.
    pub allocates: bool,
}

#[derive(Clone, Default)]
struct History {
    uses: Vec<(Use, Tick, Instance, Inst)>,
    /// The objects that may point to it.
    holders: Vec<Object>,
}

pub struct Regions<'a, 'p> {
    pub analysis: &'a Analysis<'p>,
    histories: SecondaryMap<Object, History>,
}

/// Some instructions of one instance, with all that they call.
pub(super) struct Region<'p> {
    pub instance: Instance,
    own: FxHashSet<Inst>,
    /// Each instance that it calls, with the instruction of its own that leads there.
    callees: FxHashMap<Instance, Inst>,
    pub sites: Vec<Site<'p>>,
    /// The values that outlive it.
    leaving: Vec<Value>,
    pub of: Option<Loop>,
}

impl Region<'_> {
    /// The instruction of its own that is, or calls, this one.
    pub fn place_of(&self, instance: Instance, inst: Inst) -> Option<Inst> {
        let is_own = instance == self.instance && self.own.contains(&inst);
        if is_own { Some(inst) } else { self.callees.get(&instance).copied() }
    }
}

impl<'a, 'p> Regions<'a, 'p> {
    pub fn new(analysis: &'a Analysis<'p>) -> Self {
        let mut histories = SecondaryMap::<Object, History>::new();
        for site in analysis.flow.instances.sites().filter(|&site| !analysis.takes_seed_first(site)) {
            for (object, kind) in uses_at(analysis, site) {
                histories[object].uses.push((kind, site.tick, site.instance, site.inst));
            }
        }
        for (holder, data) in &analysis.flow.memory.objects {
            let held: BTreeSet<Object> = data.cells.iter().flat_map(|cell| cell.holds.objects()).collect();
            held.into_iter().for_each(|object| histories[object].holders.push(holder));
        }
        Regions { analysis, histories }
    }

    pub fn of_iteration(&self, instance: Instance, header: Block) -> Result<Footprint, Obstacle> {
        self.footprint(&self.iteration(instance, header))
    }

    /// The objects that an iteration makes, and that a later one may still have.
    pub fn outliving(&self, instance: Instance, header: Block) -> BTreeSet<Object> {
        let region = self.iteration(instance, header);
        let made = region.sites.iter().filter_map(|&site| made_at(self.analysis, site)).collect();
        &made - &self.private_objects(&region, &made)
    }

    pub(super) fn iteration(&self, instance: Instance, header: Block) -> Region<'p> {
        let instances = &self.analysis.flow.instances;
        let (function, cfg) = (instances.function(instance), instances.cfg(instance));
        let of = cfg.loop_with_header(header).expect("linearization keeps the loops");
        let own = cfg.insts_in(function, of);
        let leaving =
            [header, cfg.shape(function, of).exit].into_iter().flat_map(|block| &function.blocks[block].params);
        self.region(instance, own.collect(), leaving.copied().collect(), Some(of))
    }

    /// What a loop, with all that it calls, may do to primal memory.
    pub fn changes_in(&self, instance: Instance, header: Block) -> Changes {
        let instances = &self.analysis.flow.instances;
        let (function, cfg) = (instances.function(instance), instances.cfg(instance));
        let own = cfg.loop_with_header(header).into_iter().flat_map(|of| cfg.insts_in(function, of));
        let region = self.region(instance, own.collect(), Vec::new(), None);
        self.analysis.stability.changes(&self.analysis.flow, &region.sites)
    }

    pub fn of_call(&self, instance: Instance, call: Inst) -> Option<Footprint> {
        let results = self.analysis.flow.instances.function(instance).insts.get(call)?.results.to_vec();
        self.footprint(&self.region(instance, vec![call], results, None)).ok()
    }

    fn region(&self, instance: Instance, own: Vec<Inst>, leaving: Vec<Value>, of: Option<Loop>) -> Region<'p> {
        let instances = &self.analysis.flow.instances;
        let mut sites: Vec<Site<'p>> = own.iter().map(|&inst| instances.site(instance, inst)).collect();
        let mut callees = FxHashMap::default();
        for &call in &own {
            let mut pending: Vec<Instance> = instances.all[instance].callees.get(&call).copied().into_iter().collect();
            while let Some(callee) = pending.pop() {
                if let Entry::Vacant(unseen) = callees.entry(callee) {
                    unseen.insert(call);
                    sites.extend(instances.sites_of(callee));
                    pending.extend(instances.all[callee].callees.values());
                }
            }
        }
        Region { instance, own: own.into_iter().collect(), callees, sites, leaving, of }
    }

    fn footprint(&self, region: &Region<'p>) -> Result<Footprint, Obstacle> {
        let (analysis, flow) = (self.analysis, &self.analysis.flow);
        let mut touched = BTreeMap::<Object, bool>::new();
        for &site in &region.sites {
            check_plain(analysis, site)?;
            for (object, kind) in uses_at(analysis, site).into_iter().filter(|used| used.1 != Use::ReadPointers) {
                *touched.entry(object).or_default() |= kind == Use::Write;
            }
        }
        let made: BTreeSet<Object> = region.sites.iter().filter_map(|&site| made_at(analysis, site)).collect();
        // An instance that also runs outside the region has objects that are only partly the region's.
        let is_apart = !flow.instances.shared && !region.callees.contains_key(&region.instance);
        let private = if is_apart { self.private_objects(region, &made) } else { BTreeSet::new() };
        let mut shadows_made = made.iter().filter(|&&object| analysis.activity.is_shadowed(object));
        if region.of.is_some() && !shadows_made.clone().all(|object| private.contains(object)) {
            return Err(CROSSES);
        }

        let start = region.sites.first().map_or(0, |site| site.tick);
        let later = |object: Object, wanted: Use| {
            self.histories[object].uses.iter().filter(move |used| used.0 == wanted && used.1 >= start)
        };
        let outside = |object, wanted| later(object, wanted).any(|used| region.place_of(used.2, used.3).is_none());
        let mut sources = Vec::new();
        for (&object, &is_written) in &touched {
            let is_scratch = || is_apart && !outside(object, Use::Write) && self.is_scratch(region, object);
            if (is_written && outside(object, Use::Read)) || (is_written && !private.contains(&object) && !is_scratch())
            {
                return Err(CROSSES);
            }
            sources.extend(Some(object).filter(|object| !private.contains(object)));
        }
        // A C caller may have passed one buffer twice.
        let is_callers = |object: &Object| matches!(flow.memory.kind(*object), Kind::Caller);
        let callers = flow.memory.objects.keys().filter(|object| is_callers(object) && sources.iter().any(is_callers));
        let is_disturbed = |object: Object| outside(object, Use::Write) || later(object, Use::Mirror).next().is_some();
        let can_wait = !sources.iter().copied().chain(callers).any(is_disturbed);
        let saves_operands = region.sites.iter().any(|&site| flow.instances.primitive(site).is_some());
        Ok(Footprint { sources, can_wait, allocates: saves_operands || shadows_made.next().is_some() })
    }

    /// The objects whose life, or whose contents' life, begins and ends within one run of the region.
    fn private_objects(&self, region: &Region<'p>, made: &BTreeSet<Object>) -> BTreeSet<Object> {
        let flow = &self.analysis.flow;
        let mut private = made.clone();
        for site in region.sites.iter().filter(|site| site.data.op == Op::Fresh && site.instance == region.instance) {
            if let [target] = flow.facts[site.arg(0)].targets[..]
                && matches!(flow.memory.kind(target.object), Kind::Stack { .. })
                && self.comes_first(region, site.inst, target.object)
            {
                private.insert(target.object);
            }
        }
        for &value in &region.leaving {
            for object in flow.facts[flow.instances.node(region.instance, value)].objects() {
                private.remove(&object);
            }
        }
        // A block lives on if a pointer to it does. A stack slot is emptied whoever points to it.
        let is_on_heap = |object: Object| flow.memory.kind(object) == Kind::Heap;
        while let Some(escaped) = private.iter().copied().find(|&object| {
            is_on_heap(object) && self.histories[object].holders.iter().any(|holder| !private.contains(holder))
        }) {
            private.remove(&escaped);
        }
        private
    }

    /// Whether every use of the object from the region on is inside it, and after `first`.
    fn comes_first(&self, region: &Region<'p>, first: Inst, object: Object) -> bool {
        let instances = &self.analysis.flow.instances;
        let (function, cfg) = (instances.function(region.instance), instances.cfg(region.instance));
        let start = instances.site(region.instance, first).tick;
        self.histories[object].uses.iter().filter(|used| used.1 >= start).all(|&(_, _, instance, inst)| {
            region.place_of(instance, inst).is_some_and(|place| cfg.precedes(function, first, place))
        })
    }

    fn is_scratch(&self, region: &Region<'p>, object: Object) -> bool {
        let is_ours = matches!(self.analysis.flow.memory.kind(object), Kind::Stack { .. } | Kind::Heap)
            && !self.analysis.flow.memory.objects[object].is_caller_owned;
        let uses = self.histories[object].uses.iter().filter(|used| matches!(used.0, Use::Read | Use::Write));
        let uses: Vec<(Use, Inst)> =
            uses.filter_map(|&(kind, _, instance, inst)| Some((kind, region.place_of(instance, inst)?))).collect();
        is_ours
            && region
                .of
                .is_some_and(|of| scratch::is_written_first(self.analysis, region.instance, of, &region.sites, &uses))
    }
}

/// Refuses what keeps derivatives in places that the analysis does not follow.
pub fn check_plain(analysis: &Analysis<'_>, site: Site<'_>) -> Result<(), Obstacle> {
    let is_handle = |node| analysis.activity.is_active(node) && analysis.form(node) == Form::Shadow;
    let has_handles = |(object, kind)| {
        analysis.flow.memory.is_keyed(object) || (kind != Use::ReadPointers && analysis.demotion_of(object).is_some())
    };
    match site.data.op {
        _ if site.function.checkpoints.contains(&site.inst) => Err("it holds a checkpoint"),
        Op::Marker(Marker::Detach { .. } | Marker::Constant | Marker::Levels | Marker::Export) => Ok(()),
        Op::Marker(Marker::SavedBytes | Marker::Hindsight | Marker::OverBudget | Marker::Independent) => Ok(()),
        Op::Marker(Marker::Guard | Marker::Unbind | Marker::MayIgnoreArgument | Marker::SharedShadows) => Ok(()),
        Op::Marker(Marker::Varies) => Err("it may launch work on a GPU, whose adjoints cannot be scaled or replayed"),
        Op::Marker(Marker::Anchor) => Err("it holds a collective, which all ranks must reverse at the same time"),
        // Reverse mode drops these.
        Op::Support(Routine::Mark | Routine::Rewind) => Ok(()),
        op if op.needs_context() || matches!(op, Op::Marker(_)) => Err("it holds a part of another derivative"),
        _ if analysis.flow.applies_rule(site) => Err("it calls a function that has a rule"),
        _ if analysis.flow.rule_has_effects(site) => Err("it calls a function whose rule has side effects"),
        _ if site.results().any(is_handle) || uses_at(analysis, site).into_iter().any(has_handles) => {
            Err("it uses the slow path")
        }
        _ => Ok(()),
    }
}
