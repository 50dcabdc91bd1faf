//! The checks for an active value that leaves the loss and comes back: as text, by a file, or from another thread.

use super::{Linearizer, Shared};
use crate::analysis::accesses::Content;
use crate::analysis::instances::{Node, Site};
use crate::analysis::memory::ANY_SIZE;
use crate::ir::*;
use crate::report::refusals;
use zymase_abi::support::handle::POISON_BYTE;

/// The keys of an inner derivative are no addresses, and no other thread has them.
fn takes_keys(site: Site<'_>) -> bool {
    matches!(site.data.op, Op::Copy { access, .. } | Op::Fill(access) if access.keyed)
}

impl Shared<'_, '_> {
    /// The media, as bits, by which a call sends what some other instruction may bring back.
    fn sends(&self, site: Site<'_>) -> i64 {
        if self.comes_back { self.analysis.flow.sends(site).into_iter().map(|medium| medium as i64).sum() } else { 0 }
    }

    pub(super) fn has_round_trip(&self, site: Site<'_>) -> bool {
        let flow = &self.analysis.flow;
        let is_shared = |pointer: Node| {
            flow.is_outside(pointer) || flow.facts[pointer].objects().any(|it| flow.memory.is_keyed(it))
        };
        self.sends(site) != 0
            || flow.receives(site).is_some()
            || (flow.has_published && site.args().chain(site.results()).take(2).any(is_shared))
    }
}

impl Linearizer<'_, '_, '_> {
    pub(super) fn was_sent(&mut self, medium: Medium) -> Value {
        let mut b = self.b();
        let medium = b.size(medium as i64);
        b.support(Routine::WasSent, &[medium], Type::I64)
    }

    /// Comes before an instruction.
    pub(super) fn check_return(&mut self, site: Site<'_>) {
        let flow = &self.analysis.flow;
        if let media @ 1.. = self.shared.sends(site) {
            let media = self.b().size(media);
            self.b().effect(Op::Support(Routine::NoteSent), &[media]);
        }
        if let Some(medium) = flow.receives(site) {
            let was_sent = self.was_sent(medium);
            self.fail_if(site, was_sent, refusals::comes_back(&self.callee(site)));
        }
        if !flow.has_published || takes_keys(site) {
            return;
        }
        if flow.synchronises(site) {
            self.b().effect(Op::Support(Routine::Synchronise), &[]);
        }
        let (operand, size) = match (flow.read_at(site), site.data.op) {
            (Some(size), _) if self.ty(site.data.results[0]) != Type::Ptr => (0, self.b().size(size)),
            (_, Op::Copy { .. }) => (1, self.b().resize(site.data.args[2], Type::I64)),
            _ => return,
        };
        // Another thread's bytes come from no instruction, and only now can they be told from the loss's own.
        if flow.is_guarded(site, site.arg(operand)) && site.data.op != Op::Foreign(Effect::Exchange) {
            let (pointer, mut b) = (site.data.args[operand], self.b());
            let answered = b.support(Routine::IsAnswer, &[pointer, size], Type::I64);
            let (key, poison) = (self.key(pointer), self.b().int(Type::I8, POISON_BYTE.cast_signed().into()));
            self.b().effect(Op::Fill(Access { keyed: true, ..Access::shadow(1) }), &[key, poison, answered]);
        }
    }

    /// Comes after an instruction, and records what it has written where other threads may write too.
    pub(super) fn note_departure(&mut self, site: Site<'_>) {
        let (flow, args) = (&self.analysis.flow, &site.data.args);
        if !flow.has_published || takes_keys(site) {
            return;
        }
        let is_keyed =
            |pointer: Node| flow.facts[pointer].objects().any(|it| it != flow.outside && flow.memory.is_keyed(it));
        let [start, size] = match (site.data.op, flow.write_at(site)) {
            (Op::Foreign(Effect::Allocate { size, count: None, unit: 1, .. } | Effect::Reallocate { size, .. }), _)
                if is_keyed(site.result()) =>
            {
                [site.data.results[0], args[usize::from(size)]]
            }
            (Op::Foreign(_), _) => return,
            (_, Some(write)) if flow.is_guarded(site, write.to) || is_keyed(write.to) => {
                let is_fixed = write.size != ANY_SIZE || matches!(write.content, Content::Value(_));
                [args[0], if is_fixed { self.b().size(write.size) } else { args[2] }]
            }
            _ => return,
        };
        let size = self.b().resize(size, Type::I64);
        self.b().effect(Op::Support(Routine::Remember), &[start, size]);
        if flow.publishes(site) {
            self.b().effect(Op::Support(Routine::Publish), &[]);
        }
    }
}
