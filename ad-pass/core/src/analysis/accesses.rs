//! The memory that an instruction writes, in one shape for the analyses that follow the flow.

use super::fact::{Fact, Object, Variation};
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::{ANY_SIZE, Kind};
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
            Op::Fill(_) if self.facts[site.arg(1)].variation.vary() => (self.size(site, 2), Content::Poison),
            Op::Fill(_) | Op::Marker(Marker::Detach { .. }) => (self.size(site, 2), Content::Constant),
            Op::Foreign(Effect::Exchange) => stored(site.arg(site.data.args.len() - 1)),
            Op::Foreign(Effect::Reallocate { .. }) => {
                return Some(Write { to: site.result(), size: ANY_SIZE, content: Content::Copied(site.arg(0)) });
            }
            Op::Foreign(Effect::Opaque(Summary { result_size: size @ 1.., parses, .. })) => {
                (size.into(), if parses { Content::Poison } else { Content::Constant })
            }
            _ => return None,
        };
        Some(Write { to: site.arg(0), size, content })
    }

    /// What a write may put there.
    pub fn written(&self, site: Site<'_>, write: Write) -> Fact {
        match write.content {
            Content::Value(value) => self.facts[value].clone(),
            Content::Copied(from) => self.memory.load(&self.facts[from], write.size, site.tick),
            Content::Constant | Content::Poison => Fact::default(),
        }
    }

    /// Whether an instruction in a loop moves pointers about within one block. A container that does so is broken for
    /// a while, and only the destructors of its own code can mend it.
    pub fn rearranges_pointers(&self, site: Site<'_>) -> bool {
        let from = match site.data.op {
            Op::Copy { .. } => site.arg(1),
            Op::Store(_) => match site.function.def_inst(site.data.args[1]) {
                Some(InstData { op: Op::Load(_), args, .. }) if !site.function.ty(site.data.args[1]).is_float() => {
                    site.node(args[0])
                }
                _ => return false,
            },
            _ => return false,
        };
        let is_container = |&object: &Object| {
            matches!(self.memory.kind(object), Kind::Heap | Kind::Outside)
                && self.memory.objects[object].cells.iter().any(|cell| !cell.holds.targets.is_empty())
        };
        self.facts[site.arg(0)].objects().filter(is_container).any(|to| self.facts[from].objects().any(|it| it == to))
            && self
                .instances
                .call_chain(site.instance, site.inst)
                .any(|(cfg, data)| cfg.innermost[data.block].is_some())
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

    /// What a write to an atomic or to the argument stores, if that came from memory whose types are not clear, and so
    /// may well be a plain counter, such as an `Rc`'s. Only its shadow can tell, when the program runs.
    pub fn ambiguous_operand(&self, site: Site<'_>) -> Option<Node> {
        let is_untyped = |&value: &Node| self.facts[value].objects().any(|object| object == self.outside);
        match site.data.op {
            Op::Store(Access { ordered: true, .. }) | Op::Foreign(Effect::Exchange) => {
                site.args().last().filter(is_untyped)
            }
            Op::Store(_) if self.is_in_argument(site, site.arg(0)) => {
                Some(site.arg(1)).filter(|&value| self.facts[value].variation == Variation::MIXED)
            }
            _ => None,
        }
    }

    /// The size of what the instruction loads from operand 0 into its first result.
    pub fn read_at(&self, site: Site<'_>) -> Option<i64> {
        (matches!(site.data.op, Op::Load(_) | Op::Foreign(Effect::Exchange)) && !self.reads_digit(site))
            .then(|| self.instances.node_types[site.result()].bytes())
    }
}
