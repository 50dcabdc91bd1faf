//! Memory from outside the loss that other threads may use while it runs.
//!
//! A thread that is shown an active value there may answer with a function of it, which would pass for a constant.

use super::fact::{Fact, Marks, Object, Variation};
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::{Kind, Tick};
use super::offsets::Offsets;
use crate::ir::layout::Hint;
use crate::ir::*;

impl Flow<'_> {
    /// Whether the thread may see, from here on, what another has written outside the loss.
    pub fn synchronises(&self, site: Site<'_>) -> bool {
        let is_ordered = match site.data.op {
            Op::Load(access) => access.ordered,
            Op::Foreign(Effect::Exchange) => true,
            op => op.summary().is_some_and(|summary| summary.locks),
        };
        is_ordered && self.is_outside(site.arg(0))
    }

    /// A lock of unknown make guards what lies beside it.
    pub(super) fn guard_neighbours(&mut self, site: Site<'_>) {
        if !self.synchronises(site) || self.instances.hint(site) != Some(Hint::Acquires) {
            return;
        }
        let mut start = site.data.args[0];
        while let Some(offset) = site.function.def_inst(start).filter(|it| matches!(it.op, Op::Offset { .. })) {
            if self.facts[site.node(offset.args[1])].marks.has(Marks::GUARD) {
                return;
            }
            start = offset.args[0];
        }
        self.learn(site.node(start), &Fact::marked(Marks::GUARDED));
    }

    /// Whether an access through this pointer may meet another thread's.
    pub fn is_guarded(&self, site: Site<'_>, pointer: Node) -> bool {
        let is_ordered = match site.data.op {
            Op::Load(access) | Op::Store(access) => access.ordered,
            op => op == Op::Foreign(Effect::Exchange),
        };
        self.is_outside(pointer) && (is_ordered || self.guards_all || self.facts[pointer].marks.has(Marks::GUARDED))
    }

    /// What an instruction may show other threads, with the loss's own objects that it leads to.
    fn shown(&self, site: Site<'_>) -> Option<(Fact, Vec<Object>)> {
        let write = self.write_at(site).filter(|write| self.is_guarded(site, write.to))?;
        let written = self.written(site, write);
        let own = self.memory.reach(written.objects().filter(|&it| it != self.outside), Tick::MAX);
        Some((written, own))
    }

    fn shows_text(&self, written: &Fact, own: &[Object]) -> bool {
        let holds_text = |&it: &Object| self.memory.kind(it) != Kind::Outside && self.memory.holds_text(it, Tick::MAX);
        self.sent.contains(&Medium::Text) && (written.marks.has(Marks::TEXT) || own.iter().any(holds_text))
    }

    /// Whether an instruction may show other threads an active value or its text, or a way to one.
    pub fn publishes(&self, site: Site<'_>) -> bool {
        let varies = |&object: &Object| self.memory.varies(object, Tick::MAX);
        let Some((written, own)) = self.shown(site) else { return false };
        written.variation.vary() || own.iter().any(varies) || self.shows_text(&written, &own)
    }

    /// A thread may parse the text that it is shown, and leave the number beside it.
    pub(super) fn expect_parsed_answers(&mut self) {
        if !self.sent.contains(&Medium::Text) {
            return;
        }
        self.find_untied_locks();
        let shows_text = |site| self.shown(site).is_some_and(|(written, own)| self.shows_text(&written, &own));
        let texts = self.instances.sites().filter(|&site| shows_text(site));
        for (to, tick) in texts.filter_map(|site| Some((self.write_at(site)?.to, site.tick))).collect::<Vec<_>>() {
            self.changed |= self.memory.put(&self.facts[to], Offsets::ANY, 8, &Fact::varying(Variation::MIXED), tick);
        }
    }

    /// C does not tie a lock to what it guards.
    fn find_untied_locks(&mut self) {
        let is_untied = |site: Site<'_>| site.data.op.summary().is_some() || self.instances.program.stops_at_refusal;
        self.guards_all = self.instances.sites().any(|site| self.synchronises(site) && is_untied(site));
    }

    /// Another thread may move or free what it can reach, so no pointer there can keep a shadow. The same goes for
    /// what a rule may write.
    pub(super) fn share_guarded(&mut self) {
        self.find_untied_locks();
        self.has_published = self.instances.sites().any(|site| self.publishes(site));
        let mut shared = if self.has_published { self.memory.reach([self.outside], Tick::MAX) } else { Vec::new() };
        for site in self.instances.sites().filter(|&site| self.rule_has_effects(site)) {
            shared.extend(self.shared_with_rule(site));
            shared.extend(self.memory.reach([self.outside], Tick::MAX));
        }
        shared.into_iter().for_each(|object| self.memory.objects[object].escaped = true);
    }
}
