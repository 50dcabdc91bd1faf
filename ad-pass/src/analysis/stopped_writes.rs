//! Writes to memory that has gone through `stop_gradient`.
//!
//! The result points to a *twin* of what the operand points to: the same bytes, but another object, whose shadows are
//! found by address. That is right if the operand was moved, and had no such shadows itself.

use super::fact::{Fact, Marks, Object};
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::Kind;
use super::offsets::Offsets;
use crate::ir::*;

impl Flow<'_> {
    /// Any word of the result may lead to the twin, a length too. The mark tells the owners' pointers from those.
    pub(super) fn mark_stopped(&mut self, stop: Site<'_>) {
        let is_owner = |fact: &Fact| fact.marks.has(Marks::STOPPED) || self.owned_by(fact).next().is_some();
        let cells = self.memory.overlaps(&self.facts[stop.arg(1)], self.size(stop, 2), stop.tick);
        let owners: Vec<_> = cells.filter(|it| is_owner(&it.cell.holds)).map(|it| (it.from, it.cell.size)).collect();
        let (result, mark) = (&self.facts[stop.arg(0)], Fact::marked(Marks::STOPPED));
        for (at, size) in owners {
            self.changed |= self.memory.put(result, at, size, &mark, stop.tick);
        }
    }

    /// An owner points to the start of its block. A length that was computed from addresses points anywhere.
    fn owned_by<'f>(&'f self, fact: &'f Fact) -> impl Iterator<Item = Object> + 'f {
        let starts = fact.targets.iter().filter(|target| target.at == Offsets::ZERO);
        starts.map(|target| target.object).filter(|&object| self.memory.has_layout(object))
    }

    fn is_twin(&self, object: Object) -> bool {
        object != self.outside && self.memory.kind(object) == Kind::Outside
    }

    /// Whether the operand owns memory, which is then freed by way of the twin.
    fn stops_an_owner(&self, stop: Site<'_>) -> bool {
        let mut frees = self.instances.sites().filter(|it| matches!(it.data.op, Op::Foreign(Effect::Free { .. })));
        frees.any(|free| self.facts[free.arg(0)].objects().any(|it| Some(it) == self.instances.object(stop)))
    }

    fn operand_of(&self, stop: Site<'_>) -> Fact {
        self.memory.load(&self.facts[stop.arg(1)], self.size(stop, 2), stop.tick)
    }

    fn originals_of(&self, stop: Site<'_>) -> Vec<Object> {
        if !self.stops_an_owner(stop) {
            return self.detached_from(stop);
        }
        let cells = self.memory.overlaps(&self.facts[stop.arg(1)], self.size(stop, 2), stop.tick);
        self.memory.reach(cells.flat_map(|it| self.owned_by(&it.cell.holds)), stop.tick)
    }

    /// Whether an instruction writes floats of a twin whose original is still in use.
    pub fn writes_behind_stop(&self, site: Site<'_>) -> bool {
        let Some(write) = self.write_at(site) else { return false };
        let twins: Vec<Object> = self.facts[write.to].objects().filter(|&it| self.is_twin(it)).collect();
        let varies = !twins.is_empty() && self.written(site, write).lanes.vary();
        if twins.is_empty() || !(varies || stores_float(site)) {
            return false;
        }
        let is_its_stop = |stop: &Site<'_>| self.instances.object(*stop).is_some_and(|it| twins.contains(&it));
        let stops = self.instances.sites().filter(|it| it.data.op == Op::Marker(Marker::Detach)).filter(is_its_stop);
        let mut originals: Vec<Object> = stops.flat_map(|stop| self.originals_of(stop)).collect();
        originals.retain(|&it| self.memory.has_layout(it) && (varies || self.memory.varies(it, site.tick)));

        let in_same_loop = self.instances.sites().filter(|other| other.tick == site.tick);
        let mut made: Vec<Object> = in_same_loop.filter_map(|other| self.instances.object(other)).collect();
        made.retain(|&it| self.memory.kind(it) == Kind::Heap);
        self.instances.sites().filter(|&other| other.tick >= site.tick && !self.is_doomed(other)).any(|other| {
            // A loop may make a block and use it, and only then move it through `stop_gradient`.
            let is_not_yet_moved = |original: Object| made.contains(&original) && self.instances.precedes(other, site);
            let is_direct = |pointer: Node| self.facts[pointer].objects().all(|it| !twins.contains(&it));
            let is_used = |pointer: Node| {
                let mut used = self.facts[pointer].objects().filter(|it| originals.contains(it));
                used.any(|it| other.tick > site.tick || (is_direct(pointer) && !is_not_yet_moved(it)))
            };
            // These would leave the twin's shadows behind.
            let overwrites = stores_float(other) || !matches!(other.data.op, Op::Store(_));
            let freed = (other.data.op.frees() && other.tick == site.tick).then(|| other.arg(0));
            let changed = self.write_at(other).filter(|_| overwrites).map(|write| write.to).or(freed);
            let is_float = |&result: &Value| other.function.ty(result).is_float();
            read_by(other).is_some_and(|it| other.data.results.iter().all(is_float) && is_used(it))
                || changed.is_some_and(|it| varies && is_direct(it) && is_used(it))
        })
    }

    fn is_doomed(&self, site: Site<'_>) -> bool {
        self.instances.call_chain(site.instance, site.inst).any(|(cfg, data)| cfg.is_doomed(data.block))
    }

    /// Whether a read by way of this `stop_gradient` may find a shadow by its address, which stopping does not change.
    pub fn finds_stopped_shadow(&self, stop: Site<'_>, is_shadowed: impl Fn(Object) -> bool) -> bool {
        let is_found = |object: Object| self.memory.is_keyed(object) && is_shadowed(object);
        let (Some(twin), originals) = (self.instances.object(stop), self.detached_from(stop)) else { return false };
        let stops_again = || {
            let mut cells = self.originals_of(stop).into_iter().flat_map(|it| &self.memory.objects[it].cells);
            !self.stops_an_owner(stop)
                || self.operand_of(stop).marks.has(Marks::STOPPED)
                || cells.any(|cell| cell.holds.marks.has(Marks::STOPPED))
        };
        originals.iter().any(|&it| is_found(it) && (!self.is_twin(it) || stops_again()))
            && originals.iter().any(|&it| self.memory.varies(it, stop.tick))
            && self.instances.sites().filter_map(read_by).any(|pointer| {
                self.facts[pointer].objects().any(|it| it == twin) && self.facts[pointer].objects().any(is_found)
            })
    }
}

fn stores_float(site: Site<'_>) -> bool {
    matches!(site.data.op, Op::Store(_)) && site.function.ty(site.data.args[1]).is_float()
}

fn read_by(site: Site<'_>) -> Option<Node> {
    match site.data.op {
        Op::Load(_) => Some(site.arg(0)),
        Op::Copy { .. } => Some(site.arg(1)),
        _ => None,
    }
}
