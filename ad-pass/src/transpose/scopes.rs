//! Finds the *scope* of each sum in an `f32` shadow: the outermost loop or recursive call around it in whose reverse
//! nothing takes that adjoint or frees that shadow. Parts of the sum can wait in `f64` until the scope ends (`spills/`).

use crate::analysis::Analysis;
use crate::analysis::fact::Object;
use crate::analysis::instances::{Instance, Site};
use crate::analysis::memory::{ANY_SIZE, Kind, last_byte};
use crate::analysis::offsets::Offsets;
use crate::analysis::uses::{Use, made_at, uses_at};
use crate::ir::induction::countdown;
use crate::ir::*;
use crate::linear::{Linearized, NarrowRead, Sharing, Sweeps};
use crate::spills::TERMS_PER_SPILL;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    /// By its header.
    Loop(Instance, Block),
    Call(Instance, Inst),
}

/// What a scope does, with all that it calls.
#[derive(Default)]
struct Effects {
    /// The instances that run only within it, and on its context.
    enclosed: FxHashSet<Instance>,
    /// The offsets and sizes of the stores to each object.
    stores: FxHashMap<Object, Vec<(Offsets, i64)>>,
    /// The objects that it makes, or writes in any other way.
    changed: FxHashSet<Object>,
    /// A C caller may have passed one buffer twice. Only a store on the scope's own context looks for spills first.
    stores_to_caller: bool,
    changes_caller: bool,
}

pub struct Scopes<'a, 'p> {
    analysis: &'a Analysis<'p>,
    /// A sum of at most this many terms needs no scope.
    few: u64,
    threaded: FxHashSet<Instance>,
    callers: SecondaryMap<Instance, Vec<(Instance, Inst)>>,
    effects: FxHashMap<Scope, Effects>,
    numbers: FxHashMap<Scope, u32>,
    parallel: FxHashMap<Instance, SpillKey>,
    count: u32,
    /// Some sum is [watched](SpillKey::group).
    pub has_watched: bool,
}

/// With their blocks, and the addresses that their reverses add to.
fn narrow_reads(code: &Linearized) -> impl Iterator<Item = (Block, Value, NarrowRead)> {
    let ops = code.ops.iter().flat_map(|(block, ops)| ops.iter().map(move |op| (block, op)));
    ops.filter_map(|(block, op)| op.adds_at().and_then(|address| Some((block, address, code.narrow_reads[address]?))))
}

impl<'a, 'p> Scopes<'a, 'p> {
    /// All are found at the start, since a caller is transposed before the callees whose sums it ends.
    pub fn new(analysis: &'a Analysis<'p>, all: &[(Sweeps, Linearized)], is_eager: bool) -> Self {
        let threaded = all.iter().filter(|it| it.1.threaded.is_some()).filter_map(|it| it.1.instance).collect();
        let (callers, effects, numbers, parallel) = Default::default();
        let few = if is_eager { 1 } else { TERMS_PER_SPILL };
        let mut scopes =
            Scopes { analysis, few, threaded, callers, effects, numbers, parallel, count: 0, has_watched: false };
        for (caller, data) in &analysis.flow.instances.all {
            data.callees.iter().for_each(|(&call, &callee)| scopes.callers[callee].push((caller, call)));
        }
        for (code, instance) in all.iter().filter_map(|it| Some((&it.1, it.1.instance?))) {
            for (block, _, read) in narrow_reads(code) {
                let Some((scope, _)) = scopes.find(instance, block, &[read]) else { continue };
                scopes.has_watched |= scopes.group(scope, read) != 0;
                scopes.enter(scope);
            }
            if code.threaded.is_some() {
                scopes.find_around_parallel(instance, all);
            }
        }
        scopes
    }

    /// What the rounds of a parallel loop share is added all at once, so it needs one scope.
    fn find_around_parallel(&mut self, parallel: Instance, all: &[(Sweeps, Linearized)]) {
        let instances = &self.analysis.flow.instances;
        let ([(caller, call)], under) = (&self.callers[parallel][..], instances.below(Some(parallel))) else { return };
        let (caller, block) = (*caller, instances.function(*caller).insts[*call].block);
        let mut shared = Vec::new();
        for (_, code) in all.iter().filter(|it| it.1.instance.is_some_and(|instance| under.contains(&instance))) {
            shared.extend(narrow_reads(code).filter(|it| code.sharing[it.1] != Sharing::Nobody).map(|it| it.2));
        }
        if !shared.is_empty()
            && let Some((scope, _)) = self.find(caller, block, &shared)
        {
            let scope = self.enter(scope);
            self.parallel.insert(parallel, SpillKey { scope, group: 0 });
        }
    }

    pub fn key_of_parallel(&self, parallel: Instance) -> Option<SpillKey> {
        self.parallel.get(&parallel).copied()
    }

    fn enter(&mut self, scope: Scope) -> u32 {
        let number = self.number(scope).unwrap_or_else(|| self.new_number());
        self.numbers.insert(scope, number);
        number
    }

    pub fn new_number(&mut self) -> u32 {
        self.count += 1;
        self.count - 1
    }

    pub fn number(&self, scope: Scope) -> Option<u32> {
        self.numbers.get(&scope).copied()
    }

    /// Where the reverse of a read in `block` spills, and whether the innermost loop around it is run many times.
    pub fn key_for(&mut self, instance: Instance, block: Block, read: NarrowRead) -> Option<(SpillKey, bool)> {
        let (scope, is_repeated) = self.find(instance, block, &[read])?;
        let key = SpillKey { scope: self.number(scope)?, group: self.group(scope, read) };
        (key.group == 0 || self.has_watched).then_some((key, is_repeated))
    }

    fn find(&mut self, instance: Instance, block: Block, reads: &[NarrowRead]) -> Option<(Scope, bool)> {
        let around = self.around(instance, block);
        let mut outermost = None;
        for (index, &(scope, _)) in around.iter().enumerate() {
            if !self.effects.contains_key(&scope) {
                self.effects.insert(scope, self.effects_of(scope));
            }
            let effects = &self.effects[&scope];
            if reads.iter().any(|&read| self.disturbs(effects, read)) {
                break;
            }
            if matches!(scope, Scope::Loop(own, _) if own == instance && index < self.depth(instance, block))
                || effects.enclosed.contains(&instance)
            {
                outermost = Some(index);
            }
        }
        let within = &around[..=outermost?];
        let are_many = |part: &[(Scope, u64)]| part.iter().fold(1u64, |all, it| all.saturating_mul(it.1)) > self.few;
        let is_repeated = are_many(&within[self.depth(instance, block).min(1)..]);
        are_many(within).then_some((within[within.len() - 1].0, is_repeated))
    }

    fn depth(&self, instance: Instance, block: Block) -> usize {
        self.analysis.flow.instances.cfg(instance).depth(block)
    }

    /// What may repeat a block, innermost first, and at most how often.
    fn around(&self, mut instance: Instance, mut block: Block) -> Vec<(Scope, u64)> {
        let (instances, mut around) = (&self.analysis.flow.instances, Vec::new());
        while !self.threaded.contains(&instance) {
            let (function, cfg) = (instances.function(instance), instances.cfg(instance));
            around.extend(cfg.loops_around(block).map(|of| {
                let rounds = countdown(function, cfg, of).and_then(|counted| counted.constant_rounds(function, cfg));
                (Scope::Loop(instance, cfg.loops[of].header), rounds.unwrap_or(u64::MAX))
            }));
            let Some((caller, call)) = instances.all[instance].caller else { break };
            if self.callers[instance].len() > 1 && !self.threaded.contains(&caller) {
                around.push((Scope::Call(caller, call), u64::MAX));
            }
            (instance, block) = (caller, instances.function(caller).insts[call].block);
        }
        around
    }

    fn effects_of(&self, scope: Scope) -> Effects {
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
        let mut effects = Effects { enclosed: under.clone(), ..Effects::default() };
        for &callee in &under {
            let is_open = callee == instance || !self.callers[callee].iter().all(is_inside);
            if (is_open || self.threaded.contains(&callee)) && effects.enclosed.contains(&callee) {
                instances.below(Some(callee)).iter().for_each(|inner| _ = effects.enclosed.remove(inner));
            }
        }
        for site in own_sites().chain(under.iter().flat_map(|&callee| instances.sites_of(callee))) {
            self.note(site, &mut effects);
        }
        let has_threads = under.iter().any(|callee| self.threaded.contains(callee));
        effects.changes_caller |= effects.stores_to_caller && has_threads;
        effects
    }

    fn note(&self, site: Site<'_>, effects: &mut Effects) {
        let flow = &self.analysis.flow;
        effects.changed.extend(made_at(self.analysis, site));
        // A matrix product's stores are only its model.
        let is_modelled = || {
            flow.instances
                .ancestors(site.instance)
                .filter_map(|it| flow.instances.all[it].caller)
                .any(|(caller, call)| flow.instances.kernel(flow.instances.site(caller, call)).is_some())
        };
        for (object, kind) in uses_at(self.analysis, site) {
            if !matches!(kind, Use::Write | Use::Mirror) {
                continue;
            }
            let is_store = matches!(site.data.op, Op::Store(_) | Op::Fill(_)) && !is_modelled();
            if let Some(write) = flow.write_at(site).filter(|_| is_store) {
                let targets = flow.facts[write.to].targets.iter().filter(|target| target.object == object);
                effects.stores.entry(object).or_default().extend(targets.map(|target| (target.at, write.size)));
                effects.stores_to_caller |= self.is_callers(object);
            } else {
                effects.changed.insert(object);
                effects.changes_caller |= self.is_callers(object);
            }
        }
    }

    fn is_callers(&self, object: Object) -> bool {
        self.analysis.flow.memory.kind(object) == Kind::Caller
    }

    fn disturbs(&self, effects: &Effects, read: NarrowRead) -> bool {
        let memory = &self.analysis.flow.memory;
        self.analysis.flow.facts[read.pointer].targets.iter().any(|target| {
            let has_places = read.size != ANY_SIZE && !memory.is_coarse();
            let overlaps = |&(at, size): &(Offsets, i64)| {
                !has_places || size == ANY_SIZE || at.minus(target.at).within(1 - size, last_byte(read.size)).is_some()
            };
            effects.changed.contains(&target.object)
                || effects.stores.get(&target.object).is_some_and(|stores| stores.iter().any(overlaps))
                || (effects.changes_caller && self.is_callers(target.object))
        })
    }

    /// Each array of a C caller's gets its own group, so that the range of addresses to watch is small.
    fn group(&self, scope: Scope, read: NarrowRead) -> u8 {
        let mut objects = self.analysis.shadowed(read.pointer).filter(|_| self.effects[&scope].stores_to_caller);
        objects.find(|&object| self.is_callers(object)).map_or(0, |object| (object.as_u32() % 255) as u8 + 1)
    }
}
