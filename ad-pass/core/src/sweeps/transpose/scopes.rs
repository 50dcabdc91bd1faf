//! Finds the *scope* of each sum in an `f32` shadow: the outermost loop or recursive call around it in whose reverse
//! nothing frees that shadow, or takes that adjoint unseen. Parts of the sum can wait in `f64` until the scope ends
//! (`spills/`).

use super::Settings;
use super::disturbances::{Disturbance, Effects, Sum, count_active_writes};
use crate::analysis::Analysis;
use crate::analysis::fact::Object;
use crate::analysis::instances::{Instance, Site};
use crate::analysis::memory::Tick;
use crate::analysis::regions::Regions;
use crate::ir::TERMS_PER_SPILL;
use crate::ir::induction::countdown;
use crate::ir::parallel::OUTPUT;
use crate::ir::*;
use crate::linearize::linear::{Linearized, NarrowRead, Sweeps};
use crate::options::Planning;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    /// By its header.
    Loop(Instance, Block),
    Call(Instance, Inst),
}

struct Contents {
    /// The instances that run only within the scope.
    enclosed: FxHashSet<Instance>,
    effects: Effects,
}

/// What may repeat a read.
struct Level {
    scope: Scope,
    most_times: u64,
    /// The objects in which its sum may go on.
    objects: Vec<Object>,
}

/// The scope of one sum.
struct Found {
    scope: Scope,
    is_watched: bool,
    /// The innermost loop around the read is run many times in it.
    is_repeated: bool,
    /// How many of the loops and calls around the read it covers.
    levels: usize,
}

/// How one addition keeps the digits of its sum.
#[derive(Clone, Copy, PartialEq)]
pub enum Care {
    /// It is short.
    None,
    /// If it `is_repeated`, the innermost loop around the read is run many times while the sum goes on.
    Spill { key: SpillKey, is_repeated: bool },
    /// It cannot spill, because it is on a GPU, or may go on after a rule has needed all of it in its shadow. What each
    /// addition rounds off is kept for the next.
    Digits { is_repeated: bool },
}

pub struct Scopes<'a, 'p> {
    analysis: &'a Analysis<'p>,
    /// A sum of at most this many terms needs no scope.
    few: u64,
    /// A GPU has nowhere to keep spills, and so no scopes.
    on_device: bool,
    /// The parallel loops that run on threads, and whether each is taped.
    threaded: FxHashMap<Instance, bool>,
    callers: SecondaryMap<Instance, Vec<(Instance, Inst)>>,
    contents: FxHashMap<Scope, Contents>,
    active_writes: OnceCell<FxHashMap<Object, usize>>,
    regions: OnceCell<Regions<'a, 'p>>,
    numbers: FxHashMap<Scope, u32>,
    count: u32,
    /// Those of the sums that are [watched](SpillKey::group).
    watched_zones: FxHashSet<u8>,
}

/// With their blocks, and the addresses that their reverses add to.
fn narrow_reads(code: &Linearized) -> impl Iterator<Item = (Block, Value, NarrowRead)> {
    let ops = code.ops.iter().flat_map(|(block, ops)| ops.iter().map(move |op| (block, op)));
    ops.filter_map(|(block, op)| op.adds_at().and_then(|address| Some((block, address, code.narrow_reads[address]?))))
}

impl<'a, 'p> Scopes<'a, 'p> {
    /// All are found at the start, since a caller is transposed before the callees whose sums it ends.
    pub fn new(analysis: &'a Analysis<'p>, all: &[(Sweeps, Linearized)], settings: Settings<'_>) -> Self {
        let threaded = all.iter().filter_map(|(_, code)| Some((code.instance?, code.threaded?.is_taped()))).collect();
        let (callers, contents, active_writes, regions, numbers, watched_zones) = Default::default();
        let few = if settings.planning == Planning::Eager { 1 } else { TERMS_PER_SPILL };
        let on_device = settings.on_device;
        // Nested derivatives share a context, and must not end each other's scopes.
        let count = settings.tape << 24;
        let mut scopes = Scopes {
            analysis,
            few,
            on_device,
            threaded,
            callers,
            contents,
            active_writes,
            regions,
            numbers,
            count,
            watched_zones,
        };
        for (caller, data) in &analysis.flow.instances.all {
            data.callees.iter().for_each(|(&call, &callee)| scopes.callers[callee].push((caller, call)));
        }
        for (code, instance) in all.iter().filter_map(|it| Some((&it.1, it.1.instance?))) {
            for (block, _, read) in narrow_reads(code) {
                let Some(found) = scopes.find(instance, block, read) else { continue };
                if found.is_watched {
                    scopes.watched_zones.extend(analysis.zones(read.pointer));
                }
                scopes.enter(found.scope);
            }
        }
        scopes
    }

    fn enter(&mut self, scope: Scope) {
        let number = self.number(scope).unwrap_or_else(|| self.new_number());
        self.numbers.insert(scope, number);
    }

    pub fn new_number(&mut self) -> u32 {
        self.count += 1;
        self.count - 1
    }

    pub fn number(&self, scope: Scope) -> Option<u32> {
        self.numbers.get(&scope).copied()
    }

    /// For the reverse of a read in `block`.
    pub fn care_for(&mut self, instance: Instance, block: Block, read: NarrowRead) -> Care {
        let found = self.entered(instance, block, read);
        let covered = found.as_ref().map_or(0, |found| found.levels);
        match (self.overrun(instance, block, read, covered), found) {
            (Some(levels), _) => Care::Digits { is_repeated: self.is_repeated(instance, block, &levels) },
            (None, Some(found)) => {
                let key = SpillKey { scope: self.numbers[&found.scope], group: self.group(&found, read) };
                Care::Spill { key, is_repeated: found.is_repeated }
            }
            (None, None) => Care::None,
        }
    }

    /// All that repeats a read, if its sum is long and may go on beyond the levels that its scope has `covered`.
    fn overrun(&mut self, instance: Instance, block: Block, read: NarrowRead, covered: usize) -> Option<Vec<Level>> {
        let (mut around, analysis, mut levels) = (self.around(instance, block, read), self.analysis, covered);
        while let Some(Level { scope, objects, .. }) = around.get(levels)
            && self.contents(*scope).effects.may_outlast(analysis, Sum { instance, block, read, objects })
        {
            levels += 1;
        }
        around.truncate(levels);
        (levels > covered && self.are_many(&around)).then_some(around)
    }

    pub fn is_on_thread(&self, instance: Instance) -> bool {
        self.analysis.flow.instances.ancestors(instance).any(|it| self.threaded.contains_key(&it))
    }

    fn entered(&mut self, instance: Instance, block: Block, read: NarrowRead) -> Option<Found> {
        let found = self.find(instance, block, read).filter(|found| self.numbers.contains_key(&found.scope))?;
        (!found.is_watched || self.analysis.zones(read.pointer).all(|zone| self.watches(Some(zone)))).then_some(found)
    }

    fn contents(&mut self, scope: Scope) -> &Contents {
        if !self.contents.contains_key(&scope) {
            self.contents.insert(scope, self.contents_of(scope));
        }
        &self.contents[&scope]
    }

    fn are_many(&self, levels: &[Level]) -> bool {
        levels.iter().fold(1u64, |all, it| all.saturating_mul(it.most_times)) > self.few
    }

    fn is_repeated(&self, instance: Instance, block: Block, levels: &[Level]) -> bool {
        self.are_many(&levels[self.depth(instance, block).min(1)..])
    }

    fn find(&mut self, instance: Instance, block: Block, read: NarrowRead) -> Option<Found> {
        let around = if self.on_device { Vec::new() } else { self.around(instance, block, read) };
        let (analysis, depth, mut outermost) = (self.analysis, self.depth(instance, block), None);
        for (index, &Level { scope, ref objects, .. }) in around.iter().enumerate() {
            let Contents { enclosed, effects } = self.contents(scope);
            let disturbance = effects.disturbance(analysis, Sum { instance, block, read, objects });
            if disturbance == Disturbance::Ends {
                break;
            }
            if matches!(scope, Scope::Loop(own, _) if own == instance && index < depth) || enclosed.contains(&instance)
            {
                outermost = Some((index, disturbance == Disturbance::Watched));
            }
        }
        let (index, is_watched) = outermost?;
        let within = &around[..=index];
        let (scope, is_repeated) = (within[index].scope, self.is_repeated(instance, block, within));
        self.are_many(within).then_some(Found { scope, is_watched, is_repeated, levels: within.len() })
    }

    fn depth(&self, instance: Instance, block: Block) -> usize {
        self.analysis.flow.instances.cfg(instance).depth(block)
    }

    /// Innermost first.
    fn around(&self, mut instance: Instance, mut block: Block, read: NarrowRead) -> Vec<Level> {
        let (instances, mut around) = (&self.analysis.flow.instances, Vec::new());
        let mut objects: Vec<Object> = self.analysis.shadowed(read.pointer).collect();
        while !objects.is_empty() {
            let (function, cfg) = (instances.function(instance), instances.cfg(instance));
            let threaded = self.threaded.get(&instance);
            let level = |scope, most_times| Level { scope, most_times, objects: objects.clone() };
            around.extend(cfg.loops_around(block).filter(|_| threaded.is_none()).map(|of| {
                let iterations =
                    countdown(function, cfg, of).and_then(|counted| counted.constant_iterations(function, cfg));
                level(Scope::Loop(instance, cfg.loops[of].header), iterations.unwrap_or(u64::MAX))
            }));
            let Some((caller, call)) = instances.all[instance].caller else { break };
            if let Some(&is_taped) = threaded {
                // An iteration's adjoints for any other memory end with it, or are added up in `f64`.
                let output = instances.site(caller, call).arg(OUTPUT);
                objects.retain(|&object| is_taped && self.analysis.shadowed(output).any(|it| it == object));
            } else if self.callers[instance].len() > 1 && !self.threaded.contains_key(&caller) {
                around.push(level(Scope::Call(caller, call), u64::MAX));
            }
            (instance, block) = (caller, instances.function(caller).insts[call].block);
        }
        around
    }

    fn contents_of(&self, scope: Scope) -> Contents {
        let instances = &self.analysis.flow.instances;
        let (instance, own): (_, FxHashSet<Inst>) = match scope {
            Scope::Call(instance, call) => (instance, [call].into_iter().collect()),
            Scope::Loop(instance, header) => {
                let (function, cfg) = (instances.function(instance), instances.cfg(instance));
                (instance, cfg.loop_with_header(header).into_iter().flat_map(|of| cfg.insts_in(function, of)).collect())
            }
        };
        let own_sites = || own.iter().map(|&inst| instances.site(instance, inst));
        let under: FxHashSet<Instance> = own_sites().flat_map(|site| instances.under(site)).collect();
        let is_inside = |&(caller, call): &(Instance, Inst)| {
            if caller == instance { own.contains(&call) } else { under.contains(&caller) }
        };
        let mut enclosed = under.clone();
        for &callee in &under {
            let is_open = callee == instance || !self.callers[callee].iter().all(is_inside);
            if is_open && enclosed.contains(&callee) {
                instances.below(Some(callee)).iter().for_each(|inner| _ = enclosed.remove(inner));
            }
        }
        let sites: Vec<Site<'_>> = own_sites().chain(under.iter().flat_map(|&it| instances.sites_of(it))).collect();
        let mut effects = Effects::of(self.analysis, &sites);
        if let Scope::Loop(_, header) = scope
            && let Some(of) = instances.cfg(instance).loop_with_header(header)
        {
            let active_writes = self.active_writes.get_or_init(|| count_active_writes(self.analysis));
            effects.find_buffers(self.analysis, (instance, of), &sites, active_writes);
            effects.kept.extend(self.regions.get_or_init(|| Regions::new(self.analysis)).outliving(instance, header));
        }
        if let Scope::Call(_, call) = scope {
            // One level may make a block that all those below it read.
            let (flow, callee) = (&self.analysis.flow, instances.all[instance].callees[&call]);
            let passed = instances.params(callee).flat_map(|param| flow.facts[param].objects());
            effects.kept.extend(flow.memory.reach(passed, Tick::MAX));
        }
        Contents { enclosed, effects }
    }

    /// Each array gets its own group, so that the range of addresses to watch is small.
    fn group(&self, found: &Found, read: NarrowRead) -> u8 {
        let first = self.analysis.shadowed(read.pointer).next().map_or(0, Object::as_u32);
        if found.is_watched { (first % 255) as u8 + 1 } else { 0 }
    }

    /// Whether a write to this zone of shadows may take the adjoint of a watched sum.
    pub fn watches(&self, zone: Option<u8>) -> bool {
        zone.map_or(!self.watched_zones.is_empty(), |zone| self.watched_zones.contains(&zone))
    }
}
