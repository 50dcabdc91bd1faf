//! The memory that an instruction writes, in one shape for the analyses that follow the flow.

use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::ANY_SIZE;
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

    /// The size of what the instruction loads from operand 0 into its first result.
    pub fn read_at(&self, site: Site<'_>) -> Option<i64> {
        matches!(site.data.op, Op::Load(_) | Op::Foreign(Effect::Exchange))
            .then(|| self.instances.node_types[site.result()].bytes())
    }
}
