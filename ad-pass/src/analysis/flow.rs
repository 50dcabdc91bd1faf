//! The forward fixed point: what each value and each cell may point to, and which of them vary with the argument.

use super::fact::{Fact, Lanes, Object};
use super::instances::{Instance, Instances, Node, Site};
use super::memory::{ANY_SIZE, Kind, MALLOC_ALIGNMENT, Memory, Tick};
use super::numbers::{Numbers, is_address};
use super::offsets::{Offsets, gcd};
use super::typing::Typing;
use crate::ir::layout::Hint;
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// Past this much work, about two seconds', telling objects apart is given up.
const BASE_BUDGET: usize = 100_000_000;
const BUDGET_PER_VALUE: usize = 200;

/// For calls to unknown code, how any instance of them can get at a varying value.
type Leaking = FxHashMap<(FuncId, Inst), Leak>;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Leak {
    pub through_operands: bool,
    pub through_globals: bool,
}

pub struct Flow<'p> {
    pub instances: Instances<'p>,
    pub memory: Memory,
    pub facts: Vec<Fact>,
    pub typing: Typing,
    pub outside: Object,
    /// What unknown code hands out. It is `outside`, unless statics are kept apart.
    hidden: Object,
    read_only: Object,
    /// `None` while statics are kept apart.
    pub(super) leaking: Option<Leaking>,
    globals: FxHashMap<Global, Object>,
    /// The slots and the keyed bytes of inner derivatives.
    tables: FxHashMap<(Table, Routine), Object>,
    /// The round in which an instance was last visited.
    visited: SecondaryMap<Instance, u32>,
    /// By node, the round in which its fact last grew.
    changed_in: Vec<u32>,
    clock: Tick,
    pub(super) changed: bool,
}

impl<'p> Flow<'p> {
    /// Captures and statics may be the same memory, so they are one object. That would make every call that is given a
    /// static, as a random generator is, seem to see what the loss has stored in a captured log. So whether unknown
    /// code sees varying values is settled first, with each static taken to be apart.
    pub fn solve(program: &'p Program, root: FuncId) -> Self {
        let apart = Flow::solve_with(program, root, None, false);
        let mut leaking = Leaking::default();
        for site in apart.instances.sites().filter(|site| matches!(site.data.op, Op::Foreign(Effect::Unknown(_)))) {
            let leak = leaking.entry((apart.instances.all[site.instance].function, site.inst)).or_default();
            leak.through_operands |= apart.leaks(site);
            leak.through_globals |= apart.can_name_varying_global(site);
        }
        let mut flow = Flow::solve_with(program, root, Some(leaking), apart.memory.is_coarse());
        flow.find_lasting();
        flow
    }

    /// C code may take its input from a global. Only this file's own functions can name a `static` one.
    pub(super) fn can_name_varying_global(&self, site: Site<'_>) -> bool {
        let can_name = |global: Global| match (self.instances.program.globals[global].named_by, site.data.op) {
            (NamedBy::AnyFile, Op::Foreign(Effect::Unknown(Barrier::NoBody | Barrier::Thread { .. }))) => true,
            (named_by, op) => {
                named_by != NamedBy::Nobody
                    && matches!(op, Op::Foreign(Effect::Unknown(Barrier::Pointer | Barrier::Thread { .. })))
            }
        };
        let named = self.globals.iter().filter(|&(&global, _)| can_name(global)).map(|(_, &object)| object);
        self.memory.reach(named, site.tick).into_iter().any(|object| self.memory.varies(object, site.tick))
    }

    fn solve_with(program: &'p Program, root: FuncId, leaking: Option<Leaking>, is_coarse: bool) -> Self {
        let (mut flow, mut timeless) = (Flow::run(program, root, leaking, false, is_coarse), false);
        while flow.is_abandoned(timeless) {
            timeless |= flow.instances.shared;
            let is_coarse = flow.memory.is_coarse() || flow.is_over_budget();
            flow = Flow::run(program, root, flow.leaking, timeless, is_coarse);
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
    fn run(program: &'p Program, root: FuncId, leaking: Option<Leaking>, timeless: bool, is_coarse: bool) -> Self {
        let mut memory = Memory::default();
        memory.everything = is_coarse.then(|| memory.create(Kind::Stack { size: ANY_SIZE, in_root: false }));
        let (outside, read_only) = (memory.create(Kind::Outside), memory.create(Kind::ReadOnly));
        let hidden = if leaking.is_some() { outside } else { memory.create(Kind::Outside) };
        let instances = Instances::new(program, root);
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
            leaking,
            globals,
            tables,
            visited,
            changed_in: Vec::new(),
            clock: 0,
            changed: true,
        };
        for param in flow.instances.params(Instances::ROOT).collect::<Vec<_>>() {
            flow.learn(param, &Fact::pointing(outside, Offsets::ANY));
        }
        while std::mem::take(&mut flow.changed) && !flow.is_abandoned(timeless) {
            (flow.memory.round, flow.clock) = (flow.memory.round + 1, 1);
            flow.visit(Instances::ROOT, timeless);
        }
        flow
    }

    /// What code that we cannot see may produce.
    pub(super) fn unknown(&self) -> Fact {
        Fact::pointing(self.hidden, Offsets::ANY)
    }

    /// The clock stands still while `pinned`.
    fn visit(&mut self, instance: Instance, pinned: bool) {
        let last_visit = std::mem::replace(&mut self.visited[instance], self.memory.round);
        if last_visit == self.memory.round {
            return;
        }
        let (id, function) = (self.instances.all[instance].function, self.instances.function(instance));
        if last_visit == 0 {
            self.learn_constants(instance);
        }
        let pinned = pinned || function.dispatches || self.instances.is_recursive[id];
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
            GlobalKind::Mutable if self.leaking.is_some() => return self.unknown(),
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
        let lanes = if self.instances.is_inactive(node) { Lanes::NONE } else { fact.lanes.seen_as(ty) };
        let known = &mut self.facts[node];
        if ty.bits() >= 8 && known.join_lanes(lanes) | known.join_targets(fact) {
            self.changed_in.resize(self.facts.len(), 0);
            (self.changed, self.changed_in[node]) = (true, self.memory.round);
        }
    }

    /// Whether an access has nothing new to tell: neither its operands nor what it reads grew since the last round.
    fn is_settled(&self, site: Site<'_>) -> bool {
        let read = match site.data.op {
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
            .all(|round| round + 1 < self.memory.round)
    }

    fn pass(&mut self, from: Node, to: Node) {
        if !self.facts[from].is_empty() {
            self.learn(to, &self.facts[from].clone());
        }
    }

    fn call(&mut self, site: Site<'p>, function: FuncId, pinned: bool) {
        if site.function.dispatches && !self.may_call(site, Some(function)) {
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

    pub(super) fn object_at(&mut self, site: Site<'_>, kind: Kind) -> Object {
        *self.instances.all[site.instance].objects.entry(site.inst).or_insert_with(|| self.memory.create(kind))
    }

    pub(super) fn create_at(&mut self, site: Site<'_>, kind: Kind) {
        let object = self.object_at(site, kind);
        self.memory.objects[object].align = match (site.data.op, kind) {
            _ if self.memory.is_coarse() => None,
            (Op::Stack { align, .. }, _) => Some(align.into()),
            (_, Kind::Bound(float)) => Some(float.bytes()),
            (
                Op::Foreign(
                    Effect::Allocate { align: Some(index), .. } | Effect::Reallocate { align: Some(index), .. },
                ),
                _,
            ) => site.function.as_signed(site.data.args[usize::from(index)]),
            _ => None,
        };
        self.learn(site.result(), &Fact::pointing(object, Offsets::ZERO));
    }

    fn step(&mut self, site: Site<'p>) {
        self.find_types(site);
        let varies = |index: usize| self.facts[site.arg(index)].lanes.vary();
        match site.data.op {
            Op::Math(math, _) if (0..site.data.args.len()).any(|index| math.depends_on(index) && varies(index)) => {
                self.learn(site.result(), &Fact::varying(Lanes::MIXED));
            }
            Op::Cast(Cast::ResizeFloat | Cast::IntToFloat { .. }) => {
                self.learn(site.result(), &Fact::varying(self.facts[site.arg(0)].lanes))
            }
            Op::Cast(Cast::Reinterpret | Cast::Freeze) => self.pass(site.arg(0), site.result()),
            Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend)
            | Op::Extract(_)
            | Op::Insert(_)
            | Op::SwapBytes => {
                site.args().for_each(|arg| self.learn(site.result(), &self.facts[arg].moved(Offsets::ZERO)));
            }
            Op::Select => [1, 2].into_iter().for_each(|index| self.pass(site.arg(index), site.result())),
            Op::Int(op, _) => self.integer_arithmetic(site, op),
            Op::Offset { scale, wrap } if !self.facts[site.arg(0)].is_empty() => {
                let index = self.number(site, site.data.args[1]);
                let index = index.within(0, i64::MAX).filter(|_| wrap.no_unsigned && wrap.no_signed).unwrap_or(index);
                self.learn(site.result(), &self.facts[site.arg(0)].moved(index.times(scale)));
            }
            Op::Stack { size, .. } => {
                self.create_at(site, Kind::Stack { size, in_root: site.instance == Instances::ROOT })
            }
            Op::Load(_) => self.load(site),
            Op::Store(_) => self.store(site, site.arg(1)),
            Op::Copy { .. } => self.copy(site, site.arg(0), site.arg(1), self.size(site, 2)),
            Op::Fill(_) if varies(1) => {
                let within = Offsets::between(0, self.size(site, 2));
                self.changed |=
                    self.memory.put(&self.facts[site.arg(0)], within, 1, &Fact::varying(Lanes::MIXED), site.tick);
            }
            Op::Push { channel, .. } => {
                let first = self.open_channel(site, channel, &site.data.args);
                site.args().zip(first..).for_each(|(arg, slot)| self.pass(arg, slot));
            }
            Op::Pop(channel) => {
                let first = self.open_channel(site, channel, &site.data.results);
                site.results().zip(first..).for_each(|(result, slot)| self.pass(slot, result));
            }
            Op::Foreign(effect) => self.foreign(site, effect),
            Op::Marker(marker) => self.marker(site, marker),
            Op::Support(routine) if routine.allocates() => self.create_at(site, Kind::Heap),
            Op::Table { routine: routine @ (Routine::Slot | Routine::Key), table, unit } => {
                let (kind, at) = match routine {
                    Routine::Slot => (Kind::Heap, Offsets::multiples_of(unit.into())),
                    _ => (Kind::Outside, Offsets::ANY),
                };
                let object = *self.tables.entry((table, routine)).or_insert_with(|| self.memory.create(kind));
                self.learn(site.result(), &Fact::pointing(object, at));
            }
            Op::Support(Routine::Scratch | Routine::Zeros | Routine::Sink) => {
                self.learn(site.result(), &Fact::pointing(self.read_only, Offsets::ANY))
            }
            _ => {}
        }
    }

    fn open_channel(&mut self, site: Site<'_>, channel: Channel, values: &[Value]) -> Node {
        let first = self.instances.open_channel(channel, values.iter().map(|&value| site.function.ty(value)));
        self.facts.resize(self.instances.node_types.len(), Fact::default());
        first
    }

    /// Pointers survive the arithmetic that is done on addresses; floats survive none as floats.
    fn integer_arithmetic(&mut self, site: Site<'_>, op: IntOp) {
        let args = &site.data.args;
        let keeps_only_sign = site.function.as_bits(args[1]) == Some(u128::from(site.function.ty(args[0]).bits() - 1));
        if matches!(op, IntOp::LShr | IntOp::AShr) && keeps_only_sign {
            return;
        }
        for (this, other) in [(0, 1), (1, 0)] {
            let fact = &self.facts[site.arg(this)];
            if fact.is_empty() {
                continue;
            }
            let other_is_the_address =
                is_address(site.function, args[other]) && (op == IntOp::Sub || !is_address(site.function, args[this]));
            let is_packed = site.function.ty(args[0]).bits() > 64;
            let by = match (op, this) {
                (IntOp::Add, _) | (IntOp::Sub, 0) if other_is_the_address => None,
                (IntOp::Add, _) => Some(self.number(site, args[other])),
                (IntOp::Sub, 0) => Some(self.number(site, args[other]).times(-1)),
                (IntOp::And | IntOp::Or, _) | (IntOp::Shl | IntOp::LShr, 0) if is_packed => Some(Offsets::ZERO),
                (IntOp::And | IntOp::Or | IntOp::Xor, _) | (IntOp::Shl | IntOp::LShr | IntOp::AShr, 0) => {
                    Some(Offsets::ANY)
                }
                _ => None,
            };
            let mut result = by.map_or_else(|| Fact::varying(fact.lanes.seen_as(Type::Ptr)), |by| fact.moved(by));
            // Rounding an address down keeps it among the items of an aligned block.
            if let Some(mask) =
                site.function.as_signed(args[other]).filter(|&mask| op == IntOp::And && (-4096..0).contains(&mask))
            {
                let aligned = result.targets.iter_mut().filter(|target| self.memory.objects[target.object].is_aligned);
                aligned.for_each(|target| {
                    target.at = Offsets::multiples_of(gcd(mask & mask.wrapping_neg(), MALLOC_ALIGNMENT))
                });
            }
            self.learn(site.result(), &result);
        }
    }

    pub(super) fn load(&mut self, site: Site<'_>) {
        let ty = site.function.ty(site.data.results[0]);

        let pointer = &self.accessed(site);
        let mut fact = self.memory.load(pointer, ty.bytes(), site.tick);
        // In a caller's union, the integer and the float are alternatives.
        if self.instances.hint(site) == Some(Hint::Number)
            && pointer.objects().all(|it| self.memory.kind(it) == Kind::Caller)
        {
            fact = fact.stopped();
        }
        if self.instances.hint(site) == Some(Hint::Code)
            && pointer.objects().any(|it| self.memory.kind(it) == Kind::Caller)
        {
            fact.join(&self.unknown());
        }
        self.learn(site.result(), &fact);
    }

    pub(super) fn store(&mut self, site: Site<'_>, value: Node) {
        let ty = self.instances.node_types[value];

        self.changed |= self.memory.store(&self.accessed(site), ty.bytes(), &self.facts[value], site.tick);
    }

    /// In an inactive function floats are constant, unless they move together with pointers.
    pub(super) fn copies_constants(&self, site: Site<'_>, from: Node, size: i64) -> bool {
        self.instances.all[site.instance].is_inactive
            && self.memory.load(&self.facts[from], size, site.tick).targets.is_empty()
    }

    pub(super) fn copy(&mut self, site: Site<'_>, to: Node, from: Node, size: i64) {
        if self.copies_constants(site, from, size) {
            return;
        }
        self.changed |= self.memory.copy(&self.facts[to], &self.facts[from], size, site.tick);
    }
}
