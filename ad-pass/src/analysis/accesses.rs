//! The memory that an instruction writes, in one shape for the analyses that follow the flow.

use super::fact::Fact;
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::ANY_SIZE;
use super::offsets::Offsets;
use crate::ir::*;

#[derive(Clone, Copy)]
pub struct Write {
    pub to: Node,
    pub size: i64,
    pub content: Content,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Value(Node),
    /// The bytes that this pointer points to.
    Copied(Node),
    Constant,
    /// Bytes that vary in a way that has no derivative.
    Poison,
}

impl Flow<'_> {
    pub fn write_at(&self, site: Site<'_>) -> Option<Write> {
        let stored = |value: Node| (self.instances.node_types[value].bytes(), Content::Value(value));
        let (size, content) = match site.data.op {
            Op::Store(_) => stored(site.arg(1)),
            Op::Copy { .. } if self.copies_constants(site, site.arg(1), self.size(site, 2)) => {
                (self.size(site, 2), Content::Constant)
            }
            Op::Copy { .. } => (self.size(site, 2), Content::Copied(site.arg(1))),
            Op::Fill(_) if self.facts[site.arg(1)].lanes.vary() => (self.size(site, 2), Content::Poison),
            Op::Fill(_) | Op::Marker(Marker::Detach) => (self.size(site, 2), Content::Constant),
            Op::Foreign(Effect::Exchange) => stored(site.arg(site.data.args.len() - 1)),
            Op::Foreign(Effect::Reallocate { .. }) => {
                return Some(Write { to: site.result(), size: ANY_SIZE, content: Content::Copied(site.arg(0)) });
            }
            Op::Foreign(Effect::Parse { result_size: size @ 1.. }) => (size.into(), Content::Poison),
            Op::Foreign(Effect::Inert { result_size: size @ 1.. } | Effect::Format { result_size: size @ 1.. }) => {
                (size.into(), Content::Constant)
            }
            _ => return None,
        };
        Some(Write { to: site.arg(0), size, content })
    }

    /// Where operand 0 may point, given that an aligned float cannot lie across two others in an aligned block.
    /// An enum whose pointer shares its bytes with a counter would otherwise seem to point anywhere.
    pub fn accessed(&self, site: Site<'_>) -> Fact {
        let (mut pointer, moved) =
            (self.facts[site.arg(0)].clone(), site.data.results.first().or(site.data.args.get(1)));
        let (Op::Load(access) | Op::Store(access), Some(&moved)) = (site.data.op, moved) else { return pointer };
        let (ty, size) = (site.function.ty(moved), site.function.ty(moved).bytes());
        for target in pointer.targets.iter_mut().filter(|_| ty.is_float() && i64::from(access.align) >= size) {
            if target.at.stride() % size != 0
                && self.memory.objects[target.object].align.is_some_and(|align| align % size == 0)
            {
                let (first, last) = (target.at.min().unwrap_or(i64::MIN), target.at.max().unwrap_or(i64::MAX));
                target.at = Offsets::multiples_of(size).within(first, last).unwrap_or(target.at);
            }
        }
        pointer
    }

    /// What an atomic write stores, if that came from memory with no types and so may well be a plain counter.
    /// Only its shadow can tell, when the program runs.
    pub fn doubtful_atomic_operand(&self, site: Site<'_>) -> Option<Node> {
        let is_atomic = matches!(site.data.op, Op::Store(Access { ordered: true, .. }) | Op::Foreign(Effect::Exchange));
        let is_untyped = |&value: &Node| self.facts[value].objects().any(|object| object == self.outside);
        is_atomic.then(|| site.args().last().filter(is_untyped))?
    }

    /// The size of what the instruction loads from operand 0 into its first result.
    pub fn read_at(&self, site: Site<'_>) -> Option<i64> {
        matches!(site.data.op, Op::Load(_) | Op::Foreign(Effect::Exchange))
            .then(|| self.instances.node_types[site.result()].bytes())
    }
}
