//! Pointers that are kept as distances from other pointers. The shadows of their targets are found by address.

use super::fact::{Fact, Marks};
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::Kind;
use super::numbers::is_address;
use super::offsets::Offsets;
use crate::ir::*;

impl Flow<'_> {
    /// Whether this is the difference of two addresses that cannot lie in one object.
    pub(super) fn spans_objects(&self, site: Site<'_>) -> bool {
        let ends = || [0, 1].map(|index| &self.facts[site.arg(index)]);
        matches!(site.data.op, Op::Int(IntOp::Sub, _))
            && site.data.args.iter().all(|&arg| is_address(site.function, arg))
            && ends().iter().all(|end| end.objects().any(|it| self.memory.has_layout(it) || self.memory.is_frozen(it)))
            && ends()[0].objects().all(|object| ends()[1].objects().all(|other| other != object))
    }

    pub(super) fn follow_distances(&mut self, site: Site<'_>) {
        let Op::Int(op, wrap) = site.data.op else { return };
        let addresses = [0, 1].map(|index| is_address(site.function, site.data.args[index]));
        let given = self.facts[site.arg(0)].marks.or(self.facts[site.arg(1)].marks);
        let mut marks = given.only(Marks::DISTANCE.or(Marks::FAR).or(Marks::REBUILT));
        let loses_address = match op {
            IntOp::Sub | IntOp::Xor => addresses == [true; 2],
            IntOp::Mul | IntOp::UDiv | IntOp::SDiv => addresses[0],
            _ => false,
        };
        if loses_address {
            for object in site.args().flat_map(|arg| self.facts[arg].objects()).collect::<Vec<_>>() {
                self.changed |= self.measured.join(&Fact::pointing(object, Offsets::ANY));
            }
            let place = (self.instances.all[site.instance].function, site.inst);
            marks = match op {
                IntOp::Sub if self.settled.as_ref().is_some_and(|it| it.far.contains(&place)) => {
                    Marks::DISTANCE.or(Marks::FAR)
                }
                IntOp::Sub | IntOp::Xor => Marks::DISTANCE,
                _ => Marks::REBUILT,
            };
        } else if wrap.exact && op != IntOp::Or && !marks.has(Marks::REBUILT) {
            // A distance in items lies within one array.
            marks = Marks::NONE;
        } else if marks.has(Marks::DISTANCE) && addresses.contains(&true) {
            marks = Marks::REBUILT;
        }
        if marks != Marks::NONE {
            self.learn(site.result(), &Fact::marked(marks));
        }
    }

    /// A pointer that was made from a distance may lead wherever any was measured.
    pub(super) fn learn_rebuilt(&mut self, node: Node, fact: &Fact) {
        let mut pointer = fact.clone();
        self.changed |= self.measured.join(&Fact::marked(Marks::REBUILT));
        pointer.join(&self.measured);
        pointer.marks = pointer.marks.without(Marks::REBUILT);
        pointer.objects().for_each(|object| self.memory.objects[object].escaped = true);
        self.learn(node, &pointer);
    }

    /// Whether an instruction makes such a pointer, which may lead to a shadow that cannot be found by address.
    pub fn rebuilds_pointer_to_argument(&self, site: Site<'_>) -> bool {
        let rebuilds = match site.data.op {
            _ if !self.measured.marks.has(Marks::REBUILT) => false,
            Op::Offset { scale: 1, .. } => self.facts[site.arg(1)].marks.has(Marks::FAR),
            Op::Int(..) => self.facts[site.result()].marks.has(Marks::REBUILT),
            _ => false,
        };
        let is_given = |it| {
            matches!(self.memory.kind(it), Kind::Bound(_) | Kind::Caller) || self.memory.objects[it].grafted.is_some()
        };
        rebuilds && self.measured.objects().any(is_given)
    }
}
