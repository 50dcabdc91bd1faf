//! Writes to memory that has gone through `stop_gradient`.
//!
//! The result points to an *alias* of what the operand points to: the same bytes, but another object, whose shadows are
//! found by address. That is right if the operand was moved, and had no such shadows itself.

use super::fact::{Fact, Marks, Object};
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::{Kind, Tick};
use super::offsets::Offsets;
use crate::ir::*;

/// All that matters about a write to an alias, apart from its place within its loop.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct AliasWrite {
    aliases: Vec<Object>,
    varies: bool,
    may_be_outside: bool,
    tick: Tick,
}

impl Flow<'_> {
    /// Any word of the result may lead to the alias, a length too. So each is marked with where it led before, and
    /// counts only if it is used as a pointer.
    pub(super) fn mark_stopped(&mut self, stop: Site<'_>) {
        let marks_of = |fact: &Fact| {
            let mut inner = self.owned_by(fact).flat_map(|it| self.memory.reach([it], stop.tick));
            let is_again = fact.objects().any(|it| self.is_alias(it)) || inner.any(|it| self.is_alias(it));
            let is_outside = fact.objects().any(|it| it == self.outside) || fact.marks.has(Marks::STOPPED_OUTSIDE);
            let again = if is_again { Marks::STOPPED_AGAIN } else { Marks::NONE };
            Fact::marked(if is_outside { again.or(Marks::STOPPED_OUTSIDE) } else { again })
        };
        let cells = self.memory.overlaps(&self.facts[stop.arg(1)], self.size(stop, 2), stop.tick);
        let words: Vec<_> = cells.map(|it| (it.from, it.cell.size, marks_of(&it.cell.holds))).collect();
        for (at, size, marks) in words.iter().filter(|word| !word.2.is_empty()) {
            self.changed |= self.memory.put(&self.facts[stop.arg(0)], *at, *size, marks, stop.tick);
        }
    }

    /// An owner points to the start of its block. A length that was computed from addresses points anywhere.
    fn owned_by<'f>(&'f self, fact: &'f Fact) -> impl Iterator<Item = Object> + 'f {
        let starts = fact.targets.iter().filter(|target| target.at == Offsets::ZERO);
        starts.map(|target| target.object).filter(|&object| self.memory.has_layout(object))
    }

    fn is_alias(&self, object: Object) -> bool {
        object != self.outside && self.memory.kind(object) == Kind::Outside
    }

    /// Whether the operand owns memory, which is then freed by way of the alias.
    fn stops_an_owner(&self, stop: Site<'_>) -> bool {
        let mut frees = self.instances.sites().filter(|it| matches!(it.data.op, Op::Foreign(Effect::Free { .. })));
        frees.any(|free| self.facts[free.arg(0)].objects().any(|it| Some(it) == self.instances.object(stop)))
    }

    fn originals_of(&self, stop: Site<'_>) -> Vec<Object> {
        if !self.stops_an_owner(stop) {
            return self.detached_from(stop);
        }
        let cells = self.memory.overlaps(&self.facts[stop.arg(1)], self.size(stop, 2), stop.tick);
        self.memory.reach(cells.flat_map(|it| self.owned_by(&it.cell.holds)), stop.tick)
    }

    /// Whether an instruction writes floats of an alias whose original is still in use.
    pub fn writes_behind_stop(&self, site: Site<'_>) -> bool {
        let Some(write) = self.write_at(site) else { return false };
        let aliases: Vec<Object> = self.facts[write.to].objects().filter(|&it| self.is_alias(it)).collect();
        let varies = !aliases.is_empty() && self.written(site, write).variation.vary();
        if aliases.is_empty() || !(varies || stores_float(site)) {
            return false;
        }
        let may_be_outside = self.facts[write.to].marks.has(Marks::STOPPED_OUTSIDE);
        let write = AliasWrite { aliases, varies, may_be_outside, tick: site.tick };
        // Each answer reads the whole program, and a loop may have thousands of such writes.
        let mut known = self.alias_writes.borrow_mut();
        *known.entry(write.clone()).or_insert_with(|| self.is_original_used(&write, |_| false))
            && self.is_original_used(&write, |other| self.instances.precedes(other, site))
    }

    fn is_original_used(&self, write: &AliasWrite, comes_first: impl Fn(Site<'_>) -> bool) -> bool {
        let AliasWrite { ref aliases, varies, may_be_outside, tick } = *write;
        let is_its_stop = |stop: &Site<'_>| self.instances.object(*stop).is_some_and(|it| aliases.contains(&it));
        let stops = self
            .instances
            .sites()
            .filter(|it| matches!(it.data.op, Op::Marker(Marker::Detach { .. })))
            .filter(is_its_stop);
        let stops: Vec<Site<'_>> = stops.collect();
        if may_be_outside
            && (varies || self.memory.varies(self.outside, tick))
            && !stops.iter().all(|&it| self.stops_an_owner(it))
        {
            return true;
        }
        let mut originals: Vec<Object> = stops.into_iter().flat_map(|stop| self.originals_of(stop)).collect();
        originals.retain(|&it| self.memory.has_layout(it) && (varies || self.memory.varies(it, tick)));

        let in_same_loop = self.instances.sites().filter(|other| other.tick == tick);
        let mut made: Vec<Object> = in_same_loop.filter_map(|other| self.instances.object(other)).collect();
        made.retain(|&it| self.memory.kind(it) == Kind::Heap);
        let uses_original = |&other: &Site<'_>| {
            // A loop may make a block and use it, and only then move it through `stop_gradient`.
            let is_not_yet_moved = |original: Object| made.contains(&original) && comes_first(other);
            let is_direct = |pointer: Node| self.facts[pointer].objects().all(|it| !aliases.contains(&it));
            let is_used = |pointer: Node| {
                let mut used = self.facts[pointer].objects().filter(|it| originals.contains(it));
                used.any(|it| other.tick > tick || (is_direct(pointer) && !is_not_yet_moved(it)))
            };
            // These would leave the alias's shadows behind.
            let overwrites = stores_float(other) || !matches!(other.data.op, Op::Store(_));
            let freed = (other.data.op.frees() && other.tick == tick).then(|| other.arg(0));
            let changed = self.write_at(other).filter(|_| overwrites).map(|write| write.to).or(freed);
            let is_float = |&result: &Value| other.function.ty(result).is_float();
            read_by(other).is_some_and(|it| other.data.results.iter().all(is_float) && is_used(it))
                || changed.is_some_and(|it| varies && is_direct(it) && is_used(it))
        };
        let later = self.instances.sites().filter(|other| other.tick >= tick);
        !originals.is_empty() && later.filter(uses_original).any(|other| !self.is_dead_end(other))
    }

    fn is_dead_end(&self, site: Site<'_>) -> bool {
        self.instances.call_chain(site.instance, site.inst).any(|(cfg, data)| cfg.is_dead_end(data.block))
    }

    /// Whether a read by way of this `stop_gradient` may find a shadow by its address, which stopping does not change.
    pub fn finds_stopped_shadow(&self, stop: Site<'_>, is_shadowed: impl Fn(Object) -> bool) -> bool {
        let is_found = |object: Object| self.memory.is_keyed(object) && is_shadowed(object);
        let (Some(alias), originals) = (self.instances.object(stop), self.detached_from(stop)) else { return false };
        let may_be = |pointer: &Fact, original: Object| match original {
            _ if original == self.outside => pointer.marks.has(Marks::STOPPED_OUTSIDE),
            _ if self.is_alias(original) => pointer.marks.has(Marks::STOPPED_AGAIN),
            _ => true,
        };
        let found: Vec<Object> = originals.iter().copied().filter(|&it| is_found(it)).collect();
        !found.is_empty()
            && originals.iter().any(|&it| self.memory.varies(it, stop.tick))
            && self.instances.sites().filter_map(read_by).map(|pointer| &self.facts[pointer]).any(|pointer| {
                pointer.objects().any(|it| it == alias)
                    && pointer.objects().any(is_found)
                    && found.iter().any(|&original| may_be(pointer, original))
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
