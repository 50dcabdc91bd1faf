//! Chooses between direct shadows and handles.
//!
//! Memory and integers that exchange active bytes must represent them alike, so they form a class. A class is direct
//! if every byte of it is only ever part of one float or of a pointer, and floats are only moved whole.

use super::accesses::{Content, Write};
use super::activity::{Activity, computed_from};
use super::copies::{floats_written, may_overlap};
use super::fact::{Object, Variation};
use super::flow::Flow;
use super::instances::{Instance, Node, Site};
use super::memory::{ANY_SIZE, Cell, Kind};
use super::offsets::Offsets;
use crate::ir::*;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

/// Why a class uses handles, and one instruction that shows it.
#[derive(Clone, Copy)]
pub struct Demotion {
    pub reason: &'static str,
    pub place: (Instance, Inst),
}

pub struct Classes {
    representative: Vec<Node>,
    demotions: FxHashMap<Node, Demotion>,
    /// By representative: the class holds active floats.
    has_floats: Vec<bool>,
}

struct Classifier<'a, 'p> {
    flow: &'a Flow<'p>,
    activity: &'a Activity,
    sets: UnionFind<Node>,
    demoted: Vec<(Node, Demotion)>,
    with_floats: Vec<Node>,
    force: bool,
    /// Some shadows are not ours, and must be direct.
    has_callers: bool,
    checked: Vec<bool>,
    /// Those that are demoted only if the fallback is forced.
    forced: Vec<(Node, Demotion)>,
}

impl Classes {
    pub fn new(flow: &Flow<'_>, activity: &Activity, moves: &[(Node, Node)], force_fallback: bool) -> Self {
        let count = flow.facts.len() + flow.memory.objects.len();
        let has_callers = flow.memory.objects.keys().any(|object| flow.memory.is_typed_by_use(object))
            || flow.instances.sites().any(|site| flow.applies_rule(site) && site.has_pointer_args());
        let (force, checked) = (force_fallback && !has_callers, vec![false; flow.memory.objects.len()]);
        let rules = flow
            .instances
            .sites()
            .filter(|&it| force && matches!(flow.instances.primitive(it), Some(Primitive::Rule(_))));
        let ports = rules.flat_map(|site| [apply_rule::INPUTS, apply_rule::OUTPUTS].map(|port| site.arg(port)));
        let ports = ports.flat_map(|port| flow.facts[port].objects());
        let mut classifier = Classifier {
            flow,
            activity,
            sets: UnionFind::new(count),
            demoted: Vec::new(),
            with_floats: Vec::new(),
            force,
            has_callers,
            checked,
            forced: Vec::new(),
        };
        for &(from, to) in moves {
            if classifier.carries(from) && classifier.carries(to) {
                classifier.sets.union(from, to);
            }
        }
        flow.instances.sites().for_each(|site| classifier.visit(site));
        let representative = classifier.sets.into_labeling();
        let mut classes = Classes { demotions: FxHashMap::default(), has_floats: vec![false; count], representative };
        // The arrays that rules are given must stay direct, and so must all that is copied to or from them.
        let spared = FxHashSet::from_iter(ports.map(|port| classes.representative[activity.object_node(port)]));
        classifier.forced.retain(|&(node, _)| !spared.contains(&classes.representative[node]));
        for (node, demotion) in classifier.forced.into_iter().chain(classifier.demoted) {
            classes.demotions.entry(classes.representative[node]).or_insert(demotion);
        }
        classifier.with_floats.into_iter().for_each(|node| classes.has_floats[classes.representative[node]] = true);
        classes
    }

    pub fn demotion(&self, node: Node) -> Option<Demotion> {
        self.demotions.get(&self.representative[node]).copied()
    }

    pub fn demotions(&self) -> impl Iterator<Item = Demotion> + '_ {
        self.demotions.values().copied()
    }

    /// Whether the reverse sweep reads or writes this object's shadow.
    pub fn holds_adjoints(&self, node: Node) -> bool {
        self.has_floats[self.representative[node]] && self.demotion(node).is_none()
    }
}

impl Classifier<'_, '_> {
    /// Whether a value's derivative travels as bytes. A float's does only if it may be a pointer in disguise.
    fn carries(&self, node: Node) -> bool {
        let (flow, activity) = (self.flow, self.activity);
        activity.is_active(node)
            && (!flow.instances.node_types[node].is_float() || activity.has_shadow(&flow.facts[node]))
    }

    fn demote(&mut self, node: Node, site: Site<'_>, reason: &'static str) {
        self.demoted.push((node, Demotion { reason, place: site.place() }));
    }

    fn visit(&mut self, site: Site<'_>) {
        let (flow, activity) = (self.flow, self.activity);
        if let Some(size) = flow.read_at(site).filter(|_| activity.is_active(site.result())) {
            let class = self.unite_targets(site, site.arg(0));
            self.exchange(class, site.result());
            let variation = flow.memory.load(&flow.accessed(site), size, site.tick).variation;
            if variation == Variation::MIXED || variation != flow.facts[site.result()].variation {
                self.demote(class, site, "a load does not line up with the floats that were stored");
            }
        }
        if let Some(write) = flow.write_at(site).filter(|write| activity.touch(flow, site, write.to, write.size).floats)
        {
            self.visit_write(site, write);
        }
        if site.results().any(|result| activity.is_active(result)) {
            let touched: Vec<Node> = computed_from(site)
                .filter(|&node| self.carries(node) && !flow.instances.node_types[node].is_float())
                .collect();
            touched
                .into_iter()
                .for_each(|node| self.demote(node, site, "integer arithmetic is done on the bits of a float"));
        }
        for node in site.args().chain(site.results()) {
            self.check_value(site, node);
        }
        if site.data.op == Op::Cast(Cast::Reinterpret)
            && activity.is_active(site.result())
            && flow.facts[site.arg(0)].variation != flow.facts[site.result()].variation
        {
            self.demote(site.arg(0), site, "bits are read as a float of another width");
        }
        match site.data.op {
            Op::Marker(Marker::Detach { .. }) => self.visit_detach(site),
            Op::Foreign(Effect::Ruled(_)) if flow.applies_rule(site) => {
                let reached = flow.reach_of_args(site, site.tick).into_iter();
                reached
                    .filter(|&object| activity.is_shadowed(object))
                    .for_each(|object| self.check_layout(site, object));
            }
            // It may overwrite active floats, which only handles notice.
            op if op.barrier().is_some() && flow.is_ignored(site) && !self.has_callers => {
                for object in flow.reach_of_args(site, site.tick).into_iter().filter(|&it| !flow.memory.is_frozen(it)) {
                    let is_active = |cell| activity.holds_floats(object, cell);
                    if flow.memory.objects[object].cells.iter().any(is_active) {
                        self.demote(activity.object_node(object), site, "code that is not available may write to it");
                    }
                }
            }
            Op::Marker(Marker::Bind(_)) => {
                self.with_floats.extend(flow.facts[site.result()].objects().map(|object| activity.object_node(object)))
            }
            _ => {}
        }
    }

    fn check_value(&mut self, site: Site<'_>, node: Node) {
        let fact = &self.flow.facts[node];
        if !self.carries(node) {
            return;
        }
        if self.activity.has_shadow(fact) {
            self.demote(node, site, "one value is a float on some paths and a pointer on others");
        } else if fact.variation == Variation::MIXED {
            self.demote(node, site, "a value holds parts of floats, or floats of both widths");
        }
        self.demote_if_forced(node, site);
    }

    fn demote_if_forced(&mut self, node: Node, site: Site<'_>) {
        self.forced
            .extend(self.force.then(|| (node, Demotion { reason: "the fallback is forced", place: site.place() })));
    }

    fn exchange(&mut self, class: Node, value: Node) {
        if self.carries(value) {
            self.sets.union(class, value);
        }
    }

    fn visit_write(&mut self, site: Site<'_>, write: Write) {
        let (flow, activity) = (self.flow, self.activity);
        let class = self.unite_targets(site, write.to);
        let sized_by_operand = write.size == ANY_SIZE && matches!(site.data.op, Op::Copy { .. } | Op::Fill(_));
        let unit = match site.data.op {
            // A size that only the alignment vouches for is checked when the copy runs. So is any size from C.
            _ if self.has_callers => 0,
            Op::Copy { access, .. } | Op::Fill(access) if sized_by_operand => {
                let divisor = flow.number(site, site.data.args[2]).divisor();
                if divisor % i64::from(access.align) == 0 { divisor } else { access.align.into() }
            }
            _ => 0,
        };
        let target =
            if matches!(site.data.op, Op::Store(_)) { flow.accessed(site) } else { flow.facts[write.to].clone() };
        let cuts_a_float = flow.memory.overlaps(&target, write.size, site.tick).any(|overlap| {
            let stride = overlap.cell.holds.variation.float().map_or(overlap.cell.size, Type::stride);
            let is_cut = overlap.variation(write.size) == Variation::MIXED
                || (sized_by_operand && (unit % stride != 0 || overlap.from.divisor() % stride != 0));
            activity.holds_floats(overlap.object, overlap.cell) && is_cut
        });
        if cuts_a_float || site.data.op == Op::Foreign(Effect::Exchange) {
            self.demote(class, site, "a write may cover part of a float");
        }
        match write.content {
            Content::Value(value) => self.exchange(class, value),
            Content::Copied(from) => {
                let source = activity.touch(flow, site, from, write.size);
                if !source.floats {
                    return;
                }
                let other = self.unite_targets(site, from);
                self.sets.union(class, other);
                let holds_adjoints_already =
                    flow.facts[from].objects().any(|object| matches!(flow.memory.kind(object), Kind::Bound(_)));
                if source.pointers && holds_adjoints_already {
                    self.demote(class, site, "a copy mixes pointers with floats of the argument");
                } else if may_overlap(flow, site, write.to, from)
                    && floats_written(flow, activity, site, write).len() > 1
                {
                    self.demote(class, site, "a copy of mixed fields may overlap itself");
                }
            }
            Content::Constant | Content::Poison => {}
        }
    }

    /// A write through a detached pointer changes the original behind our back, which only handles notice.
    fn visit_detach(&mut self, site: Site<'_>) {
        let flow = self.flow;
        let Some(alias) = flow.instances.object(site) else { return };
        let writes_alias = |other: Site<'_>| {
            flow.write_at(other).is_some_and(|write| flow.facts[write.to].objects().any(|object| object == alias))
        };
        if flow.instances.sites().any(writes_alias) {
            for object in flow.detached_from(site).into_iter().filter(|&object| !flow.memory.is_frozen(object)) {
                self.demote(self.activity.object_node(object), site, "memory is written after `stop_gradient`");
            }
        }
    }

    /// Puts everything shadowed that the pointer may point to in one class, and returns a member.
    fn unite_targets(&mut self, site: Site<'_>, pointer: Node) -> Node {
        let (flow, activity) = (self.flow, self.activity);
        let mut class = None;
        for object in flow.facts[pointer].objects().filter(|&object| activity.is_shadowed(object)) {
            let node = activity.object_node(object);
            self.sets.union(*class.get_or_insert(node), node);
            self.check_layout(site, object);
        }
        class.expect("active floats have a shadow")
    }

    fn check_layout(&mut self, site: Site<'_>, object: Object) {
        let node = self.activity.object_node(object);
        if !std::mem::replace(&mut self.checked[object.as_u32() as usize], true) {
            self.with_floats.push(node);
            self.demote_if_forced(node, site);
            if let Some(reason) = self.layout_problem(object) {
                self.demote(node, site, reason);
            }
        }
    }

    fn layout_problem(&self, object: Object) -> Option<&'static str> {
        let data = &self.flow.memory.objects[object];
        if self.flow.memory.is_coarse() {
            return Some("the loss has too many pointers to tell apart");
        }
        if data.kind == Kind::Outside {
            return Some("an active value is kept in memory from outside the loss");
        }
        if self.flow.memory.is_keyed(object) {
            return Some("it was passed to code that is not available, while it was still constant");
        }
        let floats = data.cells.iter().filter(|cell| self.activity.holds_floats(object, cell));
        let clash = |float: &Cell, other: &Cell| {
            let apart = other.at.minus(float.at).within(1 - other.size, float.size - 1)?;
            if self.activity.has_shadow(&other.holds) {
                return Some("the same bytes may hold a float or a pointer");
            }
            let is_same_float = apart == Offsets::ZERO
                && other.holds.variation == float.holds.variation
                && float.holds.variation != Variation::MIXED;
            (other.holds.variation.vary() && !is_same_float)
                .then_some("the same bytes may hold floats of different widths or places")
        };
        floats.flat_map(|float| data.cells.iter().filter_map(|other| clash(float, other))).next()
    }
}
