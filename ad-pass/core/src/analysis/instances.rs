//! Calling contexts. Each call site gets its own instance of the callee, so one function can serve constant and active
//! memory, and several element types, without mixing them up.

use super::fact::Object;
use super::memory::Tick;
use crate::ir::cfg::Cfg;
use crate::ir::layout::Hint;
use crate::ir::*;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

entities! { Instance "instance"; }

/// The number of a value of an instance, or of a slot of a channel, among all of them.
pub type Node = usize;

/// With this many values in all, further call sites share instances.
const MOST_NODES: usize = 1_500_000;
/// Where all memory is one object, contexts tell little apart. They may then add this many values to the program's.
const MOST_COARSE_COPIES: usize = 10_000;

pub struct InstanceData {
    pub function: FuncId,
    pub first_node: Node,
    /// The call that it was made for.
    pub caller: Option<(Instance, Inst)>,
    pub callees: FxHashMap<Inst, Instance>,
    pub objects: FxHashMap<Inst, Object>,
    pub ticks: SecondaryMap<Inst, Tick>,
    /// It runs within a function that is declared inactive.
    pub is_inactive: bool,
}

pub struct Instances<'p> {
    pub program: &'p Program,
    pub cfgs: PrimaryMap<FuncId, Cfg>,
    pub all: PrimaryMap<Instance, InstanceData>,
    pub node_types: Vec<Type>,
    /// The nodes of inactive instances, in order.
    inactive: Vec<Range<Node>>,
    pub is_recursive: SecondaryMap<FuncId, bool>,
    /// Some instance serves unrelated call sites, so it has no one place in time.
    pub shared: bool,
    most_nodes: usize,
    /// By function, and whether it is inactive.
    latest: FxHashMap<(FuncId, bool), Instance>,
    channels: FxHashMap<Channel, Node>,
}

/// An instruction in a calling context.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub instance: Instance,
    pub inst: Inst,
    pub function: &'a Function,
    pub data: &'a InstData,
    pub first_node: Node,
    pub tick: Tick,
}

impl Site<'_> {
    pub fn place(&self) -> (Instance, Inst) {
        (self.instance, self.inst)
    }

    pub fn node(&self, value: Value) -> Node {
        self.first_node + value.as_u32() as usize
    }

    pub fn arg(&self, index: usize) -> Node {
        self.node(self.data.args[index])
    }

    pub fn result(&self) -> Node {
        self.node(self.data.results[0])
    }

    pub fn args(&self) -> impl Iterator<Item = Node> + '_ {
        self.data.args.iter().map(|&value| self.node(value))
    }

    pub fn has_pointer_args(&self) -> bool {
        // A dispatcher's calls end with the pointer that they go through.
        let own = &self.data.args[..self.data.args.len() - usize::from(self.function.dispatches())];
        own.iter().any(|&arg| self.function.ty(arg) == Type::Ptr)
    }

    pub fn results(&self) -> impl Iterator<Item = Node> + '_ {
        self.data.results.iter().map(|&value| self.node(value))
    }
}

impl<'p> Instances<'p> {
    pub const ROOT: Instance = Instance(0);

    pub fn new(program: &'p Program, root: FuncId, is_coarse: bool) -> Self {
        let size: usize = program.functions.values().map(|function| function.values.len()).sum();
        let mut calls = DiGraphMap::<FuncId, ()>::new();
        for (caller, function) in &program.functions {
            for data in function.insts.values() {
                if let Op::Call(callee) = data.op {
                    calls.add_edge(caller, callee, ());
                }
            }
        }
        let mut is_recursive = SecondaryMap::new();
        for cycle in petgraph::algo::kosaraju_scc(&calls) {
            for &member in &cycle {
                is_recursive[member] = cycle.len() > 1 || calls.contains_edge(member, member);
            }
        }
        let mut instances = Instances {
            program,
            cfgs: program.functions.values().map(Cfg::new).collect(),
            all: PrimaryMap::new(),
            node_types: Vec::new(),
            inactive: Vec::new(),
            is_recursive,
            shared: false,
            most_nodes: if is_coarse { MOST_NODES.min(size + MOST_COARSE_COPIES) } else { MOST_NODES },
            latest: FxHashMap::default(),
            channels: FxHashMap::default(),
        };
        instances.create(root, None);
        instances
    }

    fn create(&mut self, function: FuncId, caller: Option<(Instance, Inst)>) -> Instance {
        let first_node = self.node_types.len();
        self.node_types.extend(self.program.functions[function].values.values().map(|value| value.ty));
        let (callees, objects, ticks) = Default::default();
        let is_inactive =
            self.program.functions[function].is_inactive || caller.is_some_and(|it| self.all[it.0].is_inactive);
        self.inactive.extend(is_inactive.then_some(first_node..self.node_types.len()));
        let instance =
            self.all.push(InstanceData { function, first_node, caller, callees, objects, ticks, is_inactive });
        self.latest.insert((function, is_inactive), instance);
        instance
    }

    pub fn is_inactive(&self, node: Node) -> bool {
        let next = self.inactive.partition_point(|nodes| nodes.end <= node);
        self.inactive.get(next).is_some_and(|nodes| nodes.contains(&node))
    }

    /// The instance that a call runs. The functions of a cycle have one instance each for one call from outside it.
    pub fn enter(&mut self, caller: Instance, call: Inst, function: FuncId) -> Instance {
        if let Some(&known) = self.all[caller].callees.get(&call) {
            return known;
        }

        let cycle_start = self.ancestors(caller).filter(|&above| self.is_recursive[self.all[above].function]).last();
        let is_inactive = self.program.functions[function].is_inactive || self.all[caller].is_inactive;
        let latest = self.latest.get(&(function, is_inactive)).copied();
        let in_same_cycle = latest.filter(|&known| {
            self.is_recursive[function]
                && cycle_start.is_some_and(|start| self.ancestors(known).any(|above| above == start))
        });
        let reused = self
            .ancestors(caller)
            .find(|&above| (self.all[above].function, self.all[above].is_inactive) == (function, is_inactive))
            .or(in_same_cycle);
        let over_budget = latest.filter(|_| reused.is_none() && self.node_types.len() > self.most_nodes);
        self.shared |= over_budget.is_some();
        let callee = reused.or(over_budget).unwrap_or_else(|| self.create(function, Some((caller, call))));
        self.all[caller].callees.insert(call, callee);
        callee
    }

    /// The first of a channel's slots, which have these types.
    pub fn open_channel(&mut self, channel: Channel, types: impl Iterator<Item = Type>) -> Node {
        *self.channels.entry(channel).or_insert_with(|| {
            let first = self.node_types.len();
            self.node_types.extend(types);
            first
        })
    }

    pub fn channel(&self, channel: Channel) -> Node {
        self.channels[&channel]
    }

    pub fn function(&self, instance: Instance) -> &'p Function {
        &self.program.functions[self.all[instance].function]
    }

    pub fn cfg(&self, instance: Instance) -> &Cfg {
        &self.cfgs[self.all[instance].function]
    }

    pub fn node(&self, instance: Instance, value: Value) -> Node {
        self.all[instance].first_node + value.as_u32() as usize
    }

    pub fn params(&self, instance: Instance) -> impl Iterator<Item = Node> + '_ {
        self.function(instance).params().iter().map(move |&param| self.node(instance, param))
    }

    /// Empty if it never returns.
    pub fn returned(&self, instance: Instance) -> impl Iterator<Item = Node> + '_ {
        let values =
            self.cfg(instance).last().into_iter().flat_map(move |last| &self.function(instance).blocks[last].exit.args);
        values.map(move |&value| self.node(instance, value))
    }

    pub fn callee(&self, call: Site<'_>) -> Option<Instance> {
        self.all[call.instance].callees.get(&call.inst).copied()
    }

    /// The object that an instruction makes.
    pub fn object(&self, site: Site<'_>) -> Option<Object> {
        self.all[site.instance].objects.get(&site.inst).copied()
    }

    /// The instance, and then those that it was made for.
    pub fn ancestors(&self, instance: Instance) -> impl Iterator<Item = Instance> + '_ {
        std::iter::successors(Some(instance), |&below| self.all[below].caller.map(|(above, _)| above))
    }

    /// `first`, and all that it may call.
    pub fn below(&self, first: Option<Instance>) -> FxHashSet<Instance> {
        let (mut pending, mut found) = (Vec::from_iter(first), FxHashSet::default());
        while let Some(instance) = pending.pop() {
            if found.insert(instance) {
                pending.extend(self.all[instance].callees.values());
            }
        }
        found
    }

    /// The instances that a call may run.
    pub fn under(&self, call: Site<'_>) -> FxHashSet<Instance> {
        self.below(self.callee(call))
    }

    /// Whether the instance runs at most once in a call of the root.
    pub fn runs_once(&self, instance: Instance) -> bool {
        let InstanceData { function, caller, .. } = self.all[instance];
        let is_called_once = |(caller, call): (Instance, Inst)| {
            self.cfg(caller).depth(self.function(caller).insts[call].block) == 0 && self.runs_once(caller)
        };
        !self.shared && !self.is_recursive[function] && caller.is_none_or(is_called_once)
    }

    /// An instruction, and then the calls that its instance was made for.
    fn places_around(&self, place: (Instance, Inst)) -> impl Iterator<Item = (Instance, Inst)> {
        std::iter::successors(Some(place), |&(instance, _)| self.all[instance].caller)
    }

    pub fn call_chain(&self, instance: Instance, inst: Inst) -> impl Iterator<Item = (&Cfg, &'p InstData)> {
        let places = self.places_around((instance, inst));
        places.map(|(instance, inst)| (self.cfg(instance), &self.function(instance).insts[inst]))
    }

    /// Whether `first` comes before `second` within one iteration of the loops around both.
    pub fn precedes(&self, first: Site<'_>, second: Site<'_>) -> bool {
        let [first, second] = [first, second].map(|site| {
            let positions = self.places_around(site.place()).map(|(instance, inst)| {
                let (function, mut blocks) = (self.function(instance), self.cfg(instance).order.iter());
                let block = function.insts[inst].block;
                (blocks.position(|&it| it == block), function.blocks[block].insts.iter().position(|&it| it == inst))
            });
            positions.collect::<Vec<_>>()
        });
        first.iter().rev().lt(second.iter().rev())
    }

    pub fn thread_use(&self, site: Site<'_>) -> Option<ThreadUse> {
        self.origin_of_kept(site).and_then(|origin| self.program.thread_uses.get(&origin)).copied()
    }

    pub fn guard(&self, site: Site<'_>) -> Option<Guard> {
        self.origin_of_kept(site).and_then(|origin| self.program.guarded.get(&origin)).copied()
    }

    fn origin_of_kept(&self, site: Site<'_>) -> Option<Origin> {
        site.data.origin.filter(|_| matches!(site.data.op, Op::Foreign(_)))
    }

    pub fn site(&self, instance: Instance, inst: Inst) -> Site<'p> {
        let (function, data) = (self.function(instance), &self.all[instance]);
        Site {
            instance,
            inst,
            function,
            data: &function.insts[inst],
            first_node: data.first_node,
            tick: data.ticks[inst],
        }
    }

    pub fn hint(&self, site: Site<'_>) -> Option<Hint> {
        self.program.hints.get(&site.data.origin?).copied()
    }

    /// The instructions of an instance that are not dead ends.
    pub fn sites_of(&self, instance: Instance) -> impl Iterator<Item = Site<'p>> + '_ {
        let function = self.function(instance);
        self.cfg(instance)
            .order
            .iter()
            .flat_map(move |&block| &function.blocks[block].insts)
            .map(move |&inst| self.site(instance, inst))
    }

    pub fn sites(&self) -> impl Iterator<Item = Site<'p>> + '_ {
        self.all.keys().flat_map(|instance| self.sites_of(instance))
    }

    /// Every `(from, to)` where a value is passed on unchanged.
    pub fn moves(&self) -> Vec<(Node, Node)> {
        let mut moves = Vec::new();
        for instance in self.all.keys() {
            let (function, cfg) = (self.function(instance), self.cfg(instance));
            for edge in cfg.order.iter().flat_map(|&block| cfg.live_edges(function, block)) {
                let pairs = edge.args.iter().zip(&function.blocks[edge.to].params);
                moves.extend(pairs.map(|(&arg, &param)| (self.node(instance, arg), self.node(instance, param))));
            }
        }
        for site in self.sites() {
            match site.data.op {
                Op::Select => moves.extend([1, 2].map(|index| (site.arg(index), site.result()))),
                Op::Cast(Cast::Freeze | Cast::Reinterpret) => moves.push((site.arg(0), site.result())),
                Op::Push { channel, .. } => moves.extend(site.args().zip(self.channel(channel)..)),
                Op::Pop(channel) => moves.extend((self.channel(channel)..).zip(site.results())),
                Op::Call(_) => {
                    if let Some(callee) = self.callee(site) {
                        moves.extend(
                            site.args().zip(self.params(callee)).chain(self.returned(callee).zip(site.results())),
                        );
                    }
                }
                _ => {}
            }
        }
        moves
    }
}
