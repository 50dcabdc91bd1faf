//! What passes through `stop_gradient`, which the warnings about an empty gradient take to be meant.
//!
//! Activity follows only what varies. This follows constants too, and takes each object as a whole.

use super::accesses::Content;
use super::fact::Object;
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::Tick;
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Stopped {
    /// What reaches a `stop_gradient`, and no result by another way.
    places: FxHashSet<Place>,
    /// A result depends on the argument by way of a `stop_gradient`.
    pub hides_argument: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Value(Node),
    Memory(Object),
    /// Between what an instruction reads and what it writes. An opaque call may do both to thousands of objects.
    Junction(usize),
}

impl Stopped {
    pub fn find(flow: &Flow<'_>) -> Self {
        let stops: Vec<Site<'_>> = flow.instances.sites().filter(is_stop).collect();
        if stops.is_empty() {
            return Stopped::default();
        }
        let mut sources = Sources::new(flow);
        let results = flow.instances.sites().filter(|site| matches!(site.data.op, Op::Marker(it) if it.takes_result()));
        let used = sources.behind(results.map(|site| Place::Value(site.arg(0))));
        let given = |&stop: &Site<'_>| pointees(flow, stop.arg(1)).chain(memory(flow.detached_from(stop)));
        let made = |&stop: &Site<'_>| pointees(flow, stop.arg(0)).chain(memory(flow.instances.object(stop)));
        let places = &sources.behind(stops.iter().flat_map(given)) - &used;

        // One `stop_gradient` may get its value from another.
        stops.iter().for_each(|stop| sources.connect(made(stop), given(stop)));
        let used_stops = stops.iter().filter(|stop| made(stop).any(|it| used.contains(&it)));
        let varies = |place: &Place| match *place {
            Place::Value(node) => flow.facts[node].variation.vary(),
            Place::Memory(object) => flow.memory.varies(object, Tick::MAX),
            Place::Junction(_) => false,
        };
        Stopped { places, hides_argument: sources.behind(used_stops.flat_map(given)).iter().any(varies) }
    }

    /// Whether what a load, a copy or a matrix product reads counts only by way of a `stop_gradient`.
    pub fn takes_what_is_read(&self, flow: &Flow<'_>, site: Site<'_>) -> bool {
        let to = match site.data.op {
            Op::Load(_) => return self.places.contains(&Place::Value(site.result())),
            Op::Copy { .. } => site.arg(0),
            Op::Call(_) if matches!(flow.instances.primitive(site), Some(Primitive::Product { .. })) => {
                site.arg(product::C)
            }
            _ => return false,
        };
        pointees(flow, to).any(|it| self.places.contains(&it))
    }
}

/// What each place gets its contents from.
struct Sources(FxHashMap<Place, Vec<Place>>);

impl Sources {
    /// Nothing leads through a `stop_gradient`.
    fn new(flow: &Flow<'_>) -> Self {
        let mut sources = Sources(FxHashMap::default());
        for (from, to) in flow.instances.moves() {
            sources.add(Place::Value(to), [Place::Value(from)]);
        }
        for site in flow.instances.sites().filter(|site| !is_stop(site) && flow.instances.callee(*site).is_none()) {
            // A result depends on what an address leads to, and not on the address.
            let is_data = |&node: &Node| flow.instances.node_types[node] != Type::Ptr;
            let mut read: Vec<Place> = site.args().filter(is_data).map(Place::Value).collect();
            let mut written: Vec<Place> = site.results().filter(is_data).map(Place::Value).collect();
            if flow.read_at(site).is_some() {
                read.extend(pointees(flow, site.arg(0)));
            }
            if let Some(write) = flow.write_at(site) {
                written.extend(pointees(flow, write.to));
                if let Content::Copied(from) = write.content {
                    read.extend(pointees(flow, from));
                }
            }
            if matches!(site.data.op, Op::Foreign(Effect::Opaque(_) | Effect::Ruled(_))) {
                read.extend(memory(flow.reach_of_args(site, site.tick)));
                written.extend(memory(flow.clobbers(site).objects));
            }
            sources.connect(written, read);
        }
        sources
    }

    fn add(&mut self, to: Place, from: impl IntoIterator<Item = Place>) {
        self.0.entry(to).or_default().extend(from);
    }

    fn connect(&mut self, to: impl IntoIterator<Item = Place>, from: impl IntoIterator<Item = Place>) {
        let junction = Place::Junction(self.0.len());
        self.add(junction, from);
        to.into_iter().for_each(|to| self.add(to, [junction]));
    }

    /// These places, and all that they depend on.
    fn behind(&self, places: impl Iterator<Item = Place>) -> FxHashSet<Place> {
        let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(places));
        while let Some(place) = pending.pop() {
            if found.insert(place) {
                pending.extend(self.0.get(&place).into_iter().flatten());
            }
        }
        found
    }
}

fn is_stop(site: &Site<'_>) -> bool {
    matches!(site.data.op, Op::Marker(Marker::Detach { .. }))
}

fn pointees(flow: &Flow<'_>, pointer: Node) -> impl Iterator<Item = Place> {
    memory(flow.facts[pointer].objects())
}

fn memory(objects: impl IntoIterator<Item = Object>) -> impl Iterator<Item = Place> {
    objects.into_iter().map(Place::Memory)
}
