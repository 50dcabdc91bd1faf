//! Activity: what both varies with the argument and can affect the result, and so which memory needs a shadow.

use super::accesses::{Content, Write};
use super::fact::{Fact, Object};
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::{Cell, Kind, Tick};
use crate::ir::*;
use cranelift_entity::SecondaryMap;

pub struct Activity {
    /// Values, then objects, then one node for each write.
    active: Vec<bool>,
    first_object: Node,
    shadowed: SecondaryMap<Object, bool>,
    /// Shadowed, by a block that a pointer can point to. The others are shadowed by address.
    has_block: SecondaryMap<Object, bool>,
}

/// What matters to the derivative among the bytes of an access.
#[derive(Clone, Copy, Default)]
pub struct Touch {
    pub floats: bool,
    pub pointers: bool,
    /// Some of them are shadowed by address.
    pub keyed: bool,
}

impl Activity {
    pub fn new(flow: &Flow<'_>, moves: &[(Node, Node)]) -> Self {
        let first_object = flow.facts.len();
        let mut activity = Activity {
            active: Vec::new(),
            first_object,
            shadowed: SecondaryMap::new(),
            has_block: SecondaryMap::new(),
        };
        activity.find_active(flow, moves);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (object, data) in &flow.memory.objects {
                let is_shared = data.is_borrowed || data.is_caller_owned;
                let matters = |cell: &Cell| activity.holds_floats(object, cell) || activity.has_shadow(&cell.holds);
                if !activity.shadowed[object] && (is_shared || data.cells.iter().any(matters)) {
                    activity.shadowed[object] = true;
                    activity.has_block[object] = !flow.memory.is_keyed(object);
                    changed = true;
                }
            }
        }
        activity
    }

    /// Walks back from the seeds over whatever varies.
    fn find_active(&mut self, flow: &Flow<'_>, moves: &[(Node, Node)]) {
        let shared = flow.memory.objects.iter().filter(|(_, data)| data.is_borrowed || data.is_caller_owned);
        let mut roots: Vec<Node> = shared.map(|(object, _)| self.object_node(object)).collect();
        flow.instances.sites().for_each(|site| self.add_roots(flow, site, &mut roots));
        self.active = feeding(flow, moves, roots, |_, _| true);
    }

    /// Adds what an instruction makes active whatever becomes of its results.
    fn add_roots(&self, flow: &Flow<'_>, site: Site<'_>, pending: &mut Vec<Node>) {
        let varies = |node: &Node| flow.facts[*node].variation.vary();
        match site.data.op {
            Op::Marker(marker) if marker.takes_result() || marker == Marker::Anchor => {
                pending.extend(Some(site.arg(0)).filter(varies))
            }
            Op::Foreign(Effect::Ruled(_)) if flow.applies_rule(site) && site.has_pointer_args() => {
                pending.extend(site.args().filter(varies));
                let reached = flow
                    .reach_of_args(site, site.tick)
                    .into_iter()
                    .filter(|&it| matches!(flow.memory.kind(it), Kind::Bound(_)));
                pending.extend(reached.map(|object| self.object_node(object)));
            }
            Op::Foreign(Effect::Exchange) | Op::Store(Access { ordered: false, .. }) => {
                pending.extend(flow.ambiguous_operand(site).filter(varies))
            }
            Op::Support(Routine::FailUnlessZero) => pending.extend(Some(site.arg(2)).filter(varies)),
            _ => {}
        }
    }

    pub fn object_node(&self, object: Object) -> Node {
        self.first_object + object.as_u32() as usize
    }

    pub fn is_active(&self, node: Node) -> bool {
        self.active[node]
    }

    pub fn holds_floats(&self, object: Object, cell: &Cell) -> bool {
        cell.holds.variation.vary() && self.active[self.object_node(object)]
    }

    pub fn is_shadowed(&self, object: Object) -> bool {
        self.shadowed[object]
    }

    /// Whether these may be pointers to a shadowed block, and so have shadows themselves.
    pub fn has_shadow(&self, fact: &Fact) -> bool {
        fact.objects().any(|object| self.has_block[object])
    }

    /// Whether a pointer's shadow may turn out to be null.
    pub fn may_lack_shadow(&self, fact: &Fact) -> bool {
        fact.objects().any(|object| !self.has_block[object])
    }

    pub fn touch(&self, flow: &Flow<'_>, site: Site<'_>, pointer: Node, size: i64) -> Touch {
        self.touch_at(flow, &flow.facts[pointer], size, site.tick)
    }

    pub fn touch_at(&self, flow: &Flow<'_>, pointer: &Fact, size: i64, now: Tick) -> Touch {
        let mut touch = Touch::default();
        if !pointer.objects().any(|object| self.shadowed[object]) {
            return touch;
        }
        for overlap in flow.memory.overlaps(pointer, size, now) {
            let (floats, pointers) =
                (self.holds_floats(overlap.object, overlap.cell), self.has_shadow(&overlap.cell.holds));
            touch.floats |= floats;
            touch.pointers |= pointers;
            touch.keyed |= (floats || pointers) && flow.memory.is_keyed(overlap.object);
        }
        touch
    }
}

/// Which nodes the roots are computed from, among those that vary. Only the writes that count hand anything on.
pub fn feeding(
    flow: &Flow<'_>,
    moves: &[(Node, Node)],
    mut roots: Vec<Node>,
    counts: impl Fn(Site<'_>, Write) -> bool,
) -> Vec<bool> {
    let varies = |node: &Node| flow.facts[*node].variation.vary();
    let object_node = |object: Object| flow.facts.len() + object.as_u32() as usize;
    let mut needs: Vec<(Node, Node)> =
        moves.iter().filter(|(from, _)| varies(from)).map(|&(from, to)| (to, from)).collect();
    let mut count = flow.facts.len() + flow.memory.objects.len();
    for site in flow.instances.sites() {
        let sources = |pointer: Node, size: i64| {
            let overlaps = flow.memory.overlaps(&flow.facts[pointer], size, site.tick);
            overlaps.filter(|overlap| overlap.cell.holds.variation.vary()).map(|overlap| object_node(overlap.object))
        };
        if let Some(size) = flow.read_at(site).filter(|_| varies(&site.result())) {
            needs.extend(sources(site.arg(0), size).map(|source| (site.result(), source)));
        }
        if let Some(write) = flow.write_at(site).filter(|&write| counts(site, write)) {
            let before = needs.len();
            match write.content {
                Content::Value(value) => needs.extend(Some(value).filter(varies).map(|value| (count, value))),
                Content::Copied(from) => needs.extend(sources(from, write.size).map(|source| (count, source))),
                Content::Constant | Content::Poison => {}
            }
            if needs.len() > before {
                // If one target is active all are, so that the write finds a shadow whichever it hits.
                let targets = flow.facts[write.to].objects().filter(|&object| !flow.memory.is_frozen(object));
                needs.extend(targets.map(object_node).flat_map(|target| [(target, count), (count, target)]));
                count += 1;
            }
        }
        for operand in computed_from(site).chain(flow.table_index(site)).filter(varies) {
            needs.extend(site.results().map(|result| (result, operand)));
        }
    }
    needs.sort_unstable();
    let mut found = vec![false; count];
    while let Some(node) = roots.pop() {
        if !std::mem::replace(&mut found[node], true) {
            let first = needs.partition_point(|&(user, _)| user < node);
            roots.extend(needs[first..].iter().take_while(|&&(user, _)| user == node).map(|&(_, needed)| needed));
        }
    }
    found
}

/// The operands whose derivative or shadow an instruction needs in order to compute its results'.
pub fn computed_from<'a>(site: Site<'a>) -> impl Iterator<Item = Node> + 'a {
    let is_needed = move |index: usize, value: Value| match site.data.op {
        Op::Math(math, _) => math.depends_on(index),
        Op::Cast(Cast::Reinterpret | Cast::Freeze) => false,
        Op::Int(..) | Op::Cast(_) | Op::Extract(_) | Op::Insert(_) | Op::SwapBytes => true,
        Op::Offset { .. } => index == 0,
        Op::Foreign(Effect::Ruled(_)) => site.function.ty(value).is_float(),
        Op::Foreign(Effect::Arithmetic) => !site.function.ty(value).is_float(),
        _ => false,
    };
    site.data
        .args
        .iter()
        .enumerate()
        .filter(move |&(index, &value)| is_needed(index, value))
        .map(move |(_, &value)| site.node(value))
}
