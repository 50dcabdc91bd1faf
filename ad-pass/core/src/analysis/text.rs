//! Active values that leave as text or through a file, and what may bring them back.

use super::fact::{Fact, Marks, Object};
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::{ANY_SIZE, Kind};
use super::offsets::Offsets;
use crate::ir::*;

impl Flow<'_> {
    pub fn is_given_text(&self, site: Site<'_>) -> bool {
        site.args().any(|arg| self.facts[arg].marks.has(Marks::TEXT))
            || self.reach_of_args(site, site.tick).into_iter().any(|it| self.memory.holds_text(it, site.tick))
    }

    /// Likewise, but not by way of outside memory, which would make every capture suspect once a line is logged.
    pub(super) fn is_given_own_text(&self, site: Site<'_>) -> bool {
        let is_own = |&object: &Object| self.memory.kind(object) != Kind::Outside;
        site.args().any(|arg| self.facts[arg].marks.has(Marks::TEXT))
            || self
                .reach_of_args(site, site.tick)
                .into_iter()
                .filter(is_own)
                .any(|it| self.memory.holds_text(it, site.tick))
    }

    /// The ways by which a call may send an active value off.
    pub fn sends(&self, site: Site<'_>) -> Vec<Medium> {
        let Some(summary) = site.data.op.summary().filter(|_| !self.is_ignored(site)) else { return Vec::new() };
        let (formats, stays) = match summary.carries {
            Carries::Text { sink } => {
                (self.is_given_varying(site, site.tick), sink.is_some() || summary.result_size > 0)
            }
            _ => (false, false),
        };
        let medium = summary.sends.filter(|_| formats || self.is_given_text(site));
        // What went into a file may be read as any text is.
        let is_text = (formats && stays) || medium == Some(Medium::File);
        medium.into_iter().chain(is_text.then_some(Medium::Text)).collect()
    }

    pub(super) fn note_sent(&mut self, site: Site<'_>) {
        for medium in self.sends(site) {
            if !self.sent.contains(&medium) {
                self.sent.push(medium);
                self.changed = true;
            }
        }
    }

    /// Marks what a call that makes or copies text writes, if that may be the text of an active value.
    pub(super) fn spread_text(&mut self, site: Site<'_>, result: &mut Fact) {
        let formats = || self.sends(site).contains(&Medium::Text);
        if self.is_ignored(site) || !(formats() || self.is_given_text(site)) {
            return;
        }
        result.marks = result.marks.or(Marks::TEXT);
        for object in self.clobbers(site).objects {
            let anywhere = Fact::pointing(object, Offsets::ANY);
            self.changed |= self.memory.put(&anywhere, Offsets::ZERO, 1, &Fact::marked(Marks::TEXT), site.tick);
        }
    }

    pub(super) fn parses_active(&self, site: Site<'_>) -> bool {
        self.sent.contains(&Medium::Text) || self.parses_bits(site)
    }

    /// Whether a parser is given characters that the loss's own code has computed from an active value's bits.
    pub fn parses_bits(&self, site: Site<'_>) -> bool {
        let has_result = site.data.op.summary().is_some_and(|summary| summary.result_size > 0);
        site.args().nth(has_result.into()).is_some_and(|text| {
            let overlaps = self.memory.overlaps(&self.facts[text], ANY_SIZE, site.tick);
            let mut own = overlaps.filter(|overlap| self.memory.has_layout(overlap.object));
            own.any(|overlap| overlap.cell.size < 4 && overlap.cell.holds.variation.vary())
        })
    }

    /// The index by which an instruction takes a character or two from a constant table.
    pub fn table_index(&self, site: Site<'_>) -> Option<Node> {
        let is_narrow = matches!(site.data.op, Op::Load(_)) && site.function.ty(site.data.results[0]).bytes() <= 2;
        let is_constant = || self.facts[site.arg(0)].objects().any(|it| self.memory.kind(it) == Kind::ReadOnly);
        let address =
            |&pointer: &Value| site.function.def_inst(pointer).filter(|it| matches!(it.op, Op::Offset { .. }));
        let offsets = std::iter::successors(address(site.data.args.first()?), |offset| address(&offset.args[0]));
        let mut indices = offsets.take(3).map(|offset| site.node(offset.args[1]));
        let is_suspect = |&index: &Node| self.facts[index].variation.vary() || self.facts[index].marks.has(Marks::TEXT);
        (is_narrow && is_constant()).then(|| indices.find(is_suspect))?
    }

    /// Whether the result is a digit of an active value: text less `'0'`, or what a table has for its text or its bits.
    pub fn reads_digit(&self, site: Site<'_>) -> bool {
        let Op::Int(op, _) = site.data.op else { return self.table_index(site).is_some() };
        self.facts[site.arg(0)].marks.has(Marks::TEXT)
            && matches!(
                (op, site.function.as_signed(site.data.args[1])),
                (IntOp::Add, Some(-48)) | (IntOp::Sub | IntOp::Xor, Some(48)) | (IntOp::And, Some(15))
            )
    }

    /// The way by which a call may bring back what was sent off, if it can hand the loss a float.
    pub fn receives(&self, site: Site<'_>) -> Option<Medium> {
        let summary = site.data.op.summary().filter(|_| !self.is_ignored(site))?;
        let medium = summary.receives.filter(|medium| self.sent.contains(medium))?;
        let can_answer = || {
            let is_buffer =
                |&it: &_| !self.memory.is_frozen(it) && (it == self.outside || !self.memory.holds_text(it, site.tick));
            let mut globals = self.instances.program.globals.values();
            site.data.results.iter().any(|&result| site.function.ty(result).is_float())
                || self.reach_of_args(site, site.tick).iter().any(is_buffer)
                || globals.any(|global| global.named_by == NamedBy::AnyFile)
        };
        // A function that is known to read does so whatever its type.
        (summary.calls_back == CallsBack::Nothing || can_answer()).then_some(medium)
    }
}
