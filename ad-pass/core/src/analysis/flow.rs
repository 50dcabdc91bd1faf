//! The forward fixed point: what each value and each cell may point to, and which of them vary with the argument.

use super::fact::{Fact, Marks, Object, Variation};
use super::instances::{Instance, Instances, Node, Site};
use super::memory::{ANY_SIZE, Kind, Memory, Tick};
use super::numbers::Numbers;
use super::offsets::Offsets;
use super::stopped_writes::AliasWrite;
use super::typing::Typing;
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;

/// Past this much work, about two seconds', telling objects apart is given up.
const BASE_BUDGET: usize = 100_000_000;
const BUDGET_PER_VALUE: usize = 200;

/// What the first solution, with statics kept apart, has settled.
#[derive(Default)]
pub(super) struct Settled {
    /// For calls to unknown code, how any instance of them can get at a varying value.
    pub leaks: FxHashMap<(FuncId, Inst), Leak>,
    /// The differences of the addresses of two objects.
    pub far: FxHashSet<(FuncId, Inst)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Leak {
    pub through_operands: bool,
    pub through_globals: bool,
}

/// What the root's parameters point to.
#[derive(Clone, Copy, PartialEq)]
enum Params {
    Outside,
    /// Each to an object of its own.
    Apart,
}

pub struct Flow<'p> {
    pub instances: Instances<'p>,
    pub memory: Memory,
    pub facts: Vec<Fact>,
    pub typing: Typing,
    pub outside: Object,
    /// What unknown code hands out. It is `outside`, unless statics are kept apart.
    pub(super) hidden: Object,
    pub(super) read_only: Object,
    /// `None` while statics are kept apart.
    pub(super) settled: Option<Settled>,
    /// The ways by which an active value may have left.
    pub sent: Vec<Medium>,
    /// Set once the fixed point is found: a lock may guard any outside memory, and an active value may be put there.
    pub(super) guards_all: bool,
    pub has_published: bool,
    /// The objects whose addresses have gone into a [distance](Marks::DISTANCE).
    pub(super) measured: Fact,
    pub(super) globals: FxHashMap<Global, Object>,
    /// The slots and the keyed bytes of inner derivatives.
    pub(super) tables: FxHashMap<(Table, Routine), Object>,
    /// Once the fixed point is found: whether each may be behind a `stop_gradient`.
    pub(super) alias_writes: RefCell<FxHashMap<AliasWrite, bool>>,
    /// The iteration in which an instance was last visited.
    visited: SecondaryMap<Instance, u32>,
    /// By node, the iteration in which its fact last grew.
    changed_in: Vec<u32>,
    clock: Tick,
    pub(super) changed: bool,
}

impl<'p> Flow<'p> {
    /// Captures and statics may be the same memory, so they are one object. That would make every call that is given a
    /// static, as a random generator is, seem to see what the loss has stored in a captured log. So whether unknown
    /// code sees varying values is settled first, with each static taken to be apart.
    pub fn solve(program: &'p Program, root: FuncId) -> Self {
        let (apart, mut settled) = (Flow::apart(program, root), Settled::default());
        for site in apart.instances.sites() {
            let place = (apart.instances.all[site.instance].function, site.inst);
            if site.data.op.barrier().is_some() {
                let leak = settled.leaks.entry(place).or_default();
                leak.through_operands |= apart.leaks(site);
                leak.through_globals |= apart.can_name_varying_global(site);
            }
            settled.far.extend(apart.spans_objects(site).then_some(place));
        }
        let mut flow = Flow::solve_with(program, root, Some(settled), apart.memory.is_coarse(), Params::Outside);
        flow.find_caller_owned();
        flow.share_guarded();
        flow
    }

    pub(super) fn apart(program: &'p Program, root: FuncId) -> Self {
        Flow::solve_with(program, root, None, program.is_coarse, Params::Outside)
    }

    /// For a function that runs by itself, with each of its parameters and each static apart.
    pub(super) fn of_callback(program: &'p Program, function: FuncId) -> Self {
        Flow::solve_with(program, function, None, false, Params::Apart)
    }

    fn solve_with(
        program: &'p Program,
        root: FuncId,
        settled: Option<Settled>,
        is_coarse: bool,
        params: Params,
    ) -> Self {
        let (mut flow, mut timeless) = (Flow::run(program, root, settled, false, is_coarse, params), false);
        while flow.is_abandoned(timeless) {
            timeless |= flow.instances.shared;
            let is_coarse = flow.memory.is_coarse() || flow.is_over_budget();
            flow = Flow::run(program, root, flow.settled, timeless, is_coarse, params);
        }
        flow
    }

    fn is_over_budget(&self) -> bool {
        !self.memory.is_coarse() && self.memory.work.get() > BASE_BUDGET + BUDGET_PER_VALUE * self.facts.len()
    }

    fn is_abandoned(&self, timeless: bool) -> bool {
        self.is_over_budget() || (self.instances.shared && !timeless)
    }

    /// If `timeless`, everything happens in one tick.
    fn run(
        program: &'p Program,
        root: FuncId,
        settled: Option<Settled>,
        timeless: bool,
        is_coarse: bool,
        params: Params,
    ) -> Self {
        let mut memory = Memory::default();
        memory.everything = is_coarse.then(|| memory.create(Kind::Stack { size: ANY_SIZE, in_root: false }));
        let (outside, read_only) = (memory.create(Kind::Outside), memory.create(Kind::ReadOnly));
        let hidden = if settled.is_some() { outside } else { memory.create(Kind::Outside) };
        let instances = Instances::new(program, root, is_coarse);
        let facts = vec![Fact::default(); instances.node_types.len()];
        let (globals, tables, visited) = Default::default();
        let mut flow = Flow {
            instances,
            memory,
            facts,
            typing: Typing::default(),
            outside,
            hidden,
            read_only,
            settled,
            sent: Vec::new(),
            guards_all: false,
            has_published: false,
            measured: Fact::default(),
            globals,
            tables,
            alias_writes: RefCell::default(),
            visited,
            changed_in: Vec::new(),
            clock: 0,
            changed: true,
        };
        for param in flow.instances.params(Instances::ROOT).collect::<Vec<_>>() {
            let object = if params == Params::Apart { flow.memory.create(Kind::Outside) } else { outside };
            flow.learn(param, &Fact::pointing(object, Offsets::ANY));
        }
        while std::mem::take(&mut flow.changed) && !flow.is_abandoned(timeless) {
            (flow.memory.iteration, flow.clock) = (flow.memory.iteration + 1, 1);
            flow.visit(Instances::ROOT, timeless);
            flow.expect_parsed_answers();
        }
        flow
    }

    /// What code that we cannot see may produce.
    pub(super) fn unknown(&self) -> Fact {
        Fact::pointing(self.hidden, Offsets::ANY)
    }

    /// The clock stands still while `pinned`.
    fn visit(&mut self, instance: Instance, pinned: bool) {
        let last_visit = std::mem::replace(&mut self.visited[instance], self.memory.iteration);
        if last_visit == self.memory.iteration {
            return;
        }
        let (id, function) = (self.instances.all[instance].function, self.instances.function(instance));
        if last_visit == 0 {
            self.learn_constants(instance);
        }
        let pinned = pinned || function.dispatches() || self.instances.is_recursive[id];
        for position in 0..self.instances.cfgs[id].order.len() {
            let block = self.instances.cfgs[id].order[position];
            let pinned = pinned || self.instances.cfgs[id].innermost[block].is_some();
            for &inst in &function.blocks[block].insts {
                self.clock += Tick::from(!pinned);
                self.instances.all[instance].ticks[inst] = self.clock;
                let site = self.instances.site(instance, inst);
                match site.data.op {
                    Op::Call(callee) => self.call(site, callee, pinned),
                    _ if self.is_over_budget() => return,
                    _ if last_visit != 0 && self.is_settled(site) => {}
                    _ => self.step(site),
                }
            }
            self.clock += Tick::from(!pinned);
            for edge in &function.blocks[block].exit.edges {
                for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.to].params) {
                    self.pass(self.instances.node(instance, arg), self.instances.node(instance, param));
                }
            }
        }
    }

    fn learn_constants(&mut self, instance: Instance) {
        for (value, data) in &self.instances.function(instance).values {
            let fact = match data.def {
                Def::Constant(Constant::Address(global, offset)) => self.address_of(global, offset),
                Def::Constant(Constant::Other(_)) => self.unknown(),
                _ => continue,
            };
            self.learn(self.instances.node(instance, value), &fact);
        }
    }

    fn address_of(&mut self, global: Global, offset: i64) -> Fact {
        let pointers: &[_] = match &self.instances.program.globals[global].kind {
            GlobalKind::Inactive => {
                let object = *self.globals.entry(global).or_insert_with(|| self.memory.create(Kind::Inactive));
                return Fact::pointing(object, Offsets::ANY);
            }
            GlobalKind::Mutable if self.settled.is_some() => return self.unknown(),
            GlobalKind::Mutable => {
                let object = *self.globals.entry(global).or_insert_with(|| self.memory.create(Kind::Outside));
                return Fact::pointing(object, Offsets::ANY);
            }
            GlobalKind::Constant(pointers) if pointers.is_empty() => {
                return Fact::pointing(self.read_only, Offsets::ANY);
            }
            GlobalKind::Constant(pointers) => pointers,
            GlobalKind::Code(_) => &[],
        };
        if !self.globals.contains_key(&global) {
            let object = self.memory.create(Kind::Global(global));
            self.globals.insert(global, object);
            for &(at, target, offset) in pointers {
                let holds = self.address_of(target, offset);
                self.memory.initialise(object, Offsets::exactly(at), 8, holds);
            }
        }
        Fact::pointing(self.globals[&global], Offsets::exactly(offset))
    }

    pub(super) fn learn(&mut self, node: Node, fact: &Fact) {
        let ty = self.instances.node_types[node];
        let variation = if self.instances.is_inactive(node) { Variation::NONE } else { fact.variation.seen_as(ty) };
        if ty == Type::Ptr && fact.marks.has(Marks::REBUILT) {
            return self.learn_rebuilt(node, fact);
        }
        let known = &mut self.facts[node];
        if ty.bits() >= 8 && known.join_variation(variation) | known.join_targets(fact) {
            self.changed_in.resize(self.facts.len(), 0);
            (self.changed, self.changed_in[node]) = (true, self.memory.iteration);
        }
    }

    /// Whether an access has nothing new to tell: neither its operands nor what it reads grew since the last iteration.
    fn is_settled(&self, site: Site<'_>) -> bool {
        let read = match site.data.op {
            _ if self.measured.marks.has(Marks::REBUILT) => return false,
            Op::Load(_) if site.function.ty(site.data.results[0]).bytes() <= 2 => return false,
            Op::Load(_) => Some(site.arg(0)),
            Op::Copy { .. } => Some(site.arg(1)),
            Op::Store(_) => None,
            _ => return false,
        };
        let objects = read.into_iter().flat_map(|pointer| self.facts[pointer].objects());
        let operands = site.args().filter_map(|arg| self.changed_in.get(arg).copied());
        operands
            .chain(objects.map(|object| self.memory.objects[object].changed_in))
            .chain([self.typing.changed_in])
            .all(|iteration| iteration + 1 < self.memory.iteration)
    }

    pub(super) fn pass(&mut self, from: Node, to: Node) {
        if !self.facts[from].is_empty() {
            self.learn(to, &self.facts[from].clone());
        }
    }

    fn call(&mut self, site: Site<'p>, function: FuncId, pinned: bool) {
        if site.function.dispatches() && !self.may_call(site, Some(function)) {
            return;
        }
        let callee = self.instances.enter(site.instance, site.inst, function);
        self.facts.resize(self.instances.node_types.len(), Fact::default());
        for (arg, &param) in site.args().zip(self.instances.function(callee).params()) {
            self.pass(arg, self.instances.node(callee, param));
        }
        self.visit(callee, pinned);
        for (returned, result) in self.instances.returned(callee).zip(site.results()).collect::<Vec<_>>() {
            self.pass(returned, result);
        }
    }

    pub fn number(&self, site: Site<'_>, value: Value) -> Offsets {
        let (cfg, facts) = (self.instances.cfg(site.instance), &self.facts[site.first_node..]);
        Numbers { function: site.function, cfg, facts, block: site.data.block }.of(value)
    }

    /// The size in operand `index`, if it is a constant.
    pub fn size(&self, site: Site<'_>, index: usize) -> i64 {
        site.function.as_signed(site.data.args[index]).filter(|size| (0..ANY_SIZE).contains(size)).unwrap_or(ANY_SIZE)
    }
}
