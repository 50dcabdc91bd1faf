//! The forward flow through markers, and the answers to those that ask something.

use super::accesses::Write;
use super::fact::{Fact, Marks, Object, Variation};
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::{Kind, Tick};
use super::offsets::Offsets;
use crate::ir::*;

impl Flow<'_> {
    pub(super) fn marker(&mut self, site: Site<'_>, marker: Marker) {
        match marker {
            Marker::Input | Marker::Anchor => self.learn(site.result(), &Fact::varying(Variation::MIXED)),
            Marker::Bind(float) => self.create_at(site, Kind::Bound(float)),
            Marker::Duplicate => {
                self.create_at(site, Kind::Caller);
                self.declare_pointee(site);
            }
            Marker::Graft => {
                for object in self.memory.reach(self.facts[site.arg(1)].objects(), site.tick) {
                    if self.memory.has_layout(object) && self.memory.objects[object].grafted.is_none() {
                        (self.memory.objects[object].grafted, self.changed) = (Some(site.tick), true);
                    }
                }
                self.learn(site.result(), &self.facts[site.arg(1)].clone())
            }
            Marker::Guard => self.learn(site.result(), &Fact::marked(Marks::GUARD)),
            Marker::Unbind => {
                let mut pointer = self.facts[site.arg(0)].clone();
                if self.is_in_argument(site, site.arg(0)) {
                    pointer.targets.retain(|target| self.memory.objects[target.object].grafted.is_none());
                    // One access cannot find some shadows by address and others by pointer.
                    pointer.objects().for_each(|object| self.memory.objects[object].escaped = true);
                    pointer.join(&Fact::pointing(self.outside, Offsets::ANY));
                }
                self.learn(site.result(), &pointer)
            }
            Marker::Detach { .. } => {
                // The copy's pointers lead to a constant alias of what the original's lead to.
                let sources = self.detached_from(site);
                if sources.is_empty() {
                    return;
                }
                let mut holds = Fact::pointing(self.object_at(site, Kind::Outside), Offsets::ANY);
                for object in sources.into_iter().filter(|&object| matches!(self.memory.kind(object), Kind::Global(_)))
                {
                    holds.join(&Fact::pointing(object, Offsets::ANY));
                }
                let within = Offsets::between(0, self.size(site, 2).saturating_sub(1));
                self.changed |= self.memory.put(&self.facts[site.arg(0)], within, 1, &holds, site.tick);
                self.mark_stopped(site);
            }
            Marker::SavedBytes
            | Marker::Hindsight
            | Marker::OverBudget
            | Marker::MayIgnoreArgument
            | Marker::SharedShadows
            | Marker::IsKept
            | Marker::Independent
            | Marker::Trim
            | Marker::Constant
            | Marker::Levels
            | Marker::Varies
            | Marker::Mode
            | Marker::Output
            | Marker::Seed
            | Marker::Export
            | Marker::Attach => {}
        }
    }

    /// The answer to `__zymase_varies`.
    pub fn bytes_vary(&self, site: Site<'_>) -> bool {
        let size = self.size(site, 1);
        size > 0 && self.memory.load(&self.facts[site.arg(0)], size, site.tick).variation.vary()
    }

    /// The answer to `__zymase_is_kept`. The constant parts of an argument cannot be told from other outside memory.
    pub fn is_kept(&self, site: Site<'_>) -> bool {
        let is_outside = |object: Object| matches!(self.memory.kind(object), Kind::Outside | Kind::Global(_));
        let own = self.reach_of_args(site, Tick::MAX);
        let keeps = |site: Site<'_>, write: Write| {
            let reached = || self.memory.reach(self.written(site, write).objects(), Tick::MAX);
            write.size >= 8
                && self.facts[write.to].objects().any(is_outside)
                && reached().iter().any(|it| own.contains(it) || self.memory.kind(*it) == Kind::Outside)
        };
        self.instances
            .sites()
            .any(|it| self.clobbers(it).keeps || self.write_at(it).is_some_and(|write| keeps(it, write)))
    }

    /// Whether a pointer may lead into the argument itself, for which a witness stands.
    pub fn is_in_argument(&self, site: Site<'_>, pointer: Node) -> bool {
        self.facts[pointer].objects().any(|it| self.memory.objects[it].grafted.is_some_and(|tick| tick < site.tick))
    }

    /// Whether a graft's witness has its shadows by address, where no read of the argument would find them.
    pub fn has_lost_witness(&self, graft: Site<'_>) -> bool {
        let is_witness = |it: Object| self.memory.objects[it].grafted.is_some() || self.memory.everything == Some(it);
        let reached = self.memory.reach(self.facts[graft.arg(1)].objects(), graft.tick);
        reached.into_iter().any(|object| is_witness(object) && self.memory.is_keyed(object))
    }

    /// The objects that the value given to `detach` leads to.
    pub fn detached_from(&self, site: Site<'_>) -> Vec<Object> {
        let value = self.memory.load(&self.facts[site.arg(1)], self.size(site, 2), site.tick);
        self.memory.reach(value.objects(), site.tick)
    }
}
