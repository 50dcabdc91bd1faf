//! The bytes of a C caller's memory that nothing gives a type, and the places where that could lose a derivative.
//!
//! Such bytes may be copied to locals, since any later use as a float would have typed them. They may not go on to
//! other duplicated memory or a global, into a float, or to code that we cannot see.

use super::accesses::Content;
use super::fact::Object;
use super::flow::Flow;
use super::instances::{Instance, Node, Site};
use super::memory::{ANY_SIZE, Kind, last_byte};
use super::offsets::Offsets;
use super::typing::{Copied, loaded_bytes, places_of, spans_items};
use crate::ir::layout::{Hint, Holds, SourceType};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Untyped {
    /// They would lose the derivative of whatever floats the bytes are.
    pub refused: FxHashSet<(Instance, Inst)>,
    /// They overwrite such bytes, whose shadow is then cleared, as is right for any type.
    pub overwriting: FxHashSet<(Instance, Inst)>,
}

struct Finder<'a, 'p> {
    flow: &'a Flow<'p>,
    /// Where integers are accessed, and how long they are.
    integers: SecondaryMap<Object, Vec<(Offsets, i64)>>,
}

fn has_member(set: Offsets, min: i64, max: i64) -> bool {
    set.within(min, max).is_some()
}

fn knows_byte(ty: &SourceType, byte: i64, in_all_items: bool) -> bool {
    let mut unknown =
        ty.fields.iter().filter(|field| field.holds == Holds::Unknown).flat_map(|it| places_of(ty, it, false));
    (in_all_items || (0..ty.size).contains(&byte))
        && !unknown.any(|it| has_member(it, byte.rem_euclid(ty.size), byte.rem_euclid(ty.size)))
}

impl Untyped {
    pub fn find(flow: &Flow<'_>, moves: &[(Node, Node)]) -> Self {
        let mut found = Untyped::default();
        if !flow.memory.objects.keys().any(|object| flow.memory.is_typed_by_use(object)) {
            return found;
        }
        let mut finder = Finder { flow, integers: SecondaryMap::new() };
        for site in flow.instances.sites().filter(|&site| moves_integer(flow, site)) {
            let size = flow.read_at(site).or(flow.write_at(site).map(|write| write.size)).unwrap_or(0);
            flow.facts[site.arg(0)].targets.iter().for_each(|it| finder.integers[it.object].push((it.at, size)));
        }
        let suspects = finder.suspects(moves);
        for site in flow.instances.sites().filter(|site| !flow.instances.all[site.instance].is_inactive) {
            if finder.loses_floats(site, &suspects) {
                found.refused.insert(site.place());
            } else if finder.overwrites(site) {
                found.overwriting.insert(site.place());
            }
        }
        found
    }
}

fn moves_integer(flow: &Flow<'_>, site: Site<'_>) -> bool {
    matches!(flow.instances.hint(site), Some(Hint::Integer | Hint::Number))
}

impl Finder<'_, '_> {
    fn is_typed_here(&self, object: Object, byte: i64, access: (Offsets, i64)) -> bool {
        let types = self.flow.typing.declared[object].iter().map(|&ty| &self.flow.instances.program.types[ty]);
        let cells = self.flow.memory.objects[object].cells.iter().filter(|cell| cell.size > 1);
        let cells =
            cells.map(|cell| (cell.at, if cell.size == Type::F80.bytes() { Type::F80.stride() } else { cell.size }));
        cells.chain(self.integers[object].iter().copied()).any(|(at, size)| has_member(at, byte + 1 - size, byte))
            || types.into_iter().any(|ty| knows_byte(ty, byte, spans_items(ty, access.0, access.1)))
    }

    /// Whether the byte is, or may be a copy of, one with no type.
    fn is_untyped(&self, object: Object, byte: i64, access: (Offsets, i64), seen: &mut Vec<Object>) -> bool {
        if self.flow.memory.is_typed_by_use(object) {
            return !self.is_typed_here(object, byte, access);
        }
        if seen.contains(&object) {
            return false;
        }
        seen.push(object);
        let found = self.flow.typing.copies[object].iter().any(|copy| {
            let bytes = copy.origin_of(Offsets::exactly(byte)).map(Offsets::samples).unwrap_or_default();
            let ends = bytes.first().into_iter().chain(bytes.last());
            ends.into_iter().any(|&byte| self.is_untyped(copy.from, byte, (copy.at, copy.size), seen))
        });
        seen.pop();
        found
    }

    /// Of the objects that `counts` accepts.
    fn has_untyped(&self, site: Site<'_>, pointer: Node, size: i64, counts: impl Fn(Object) -> bool) -> bool {
        let flow = self.flow;
        let own = if let Some(Hint::Accesses(ty)) = flow.instances.hint(site) {
            Some(&flow.instances.program.types[ty])
        } else {
            None
        };
        let step = if size % 4 == 0 { 4 } else { 1 };
        let mut bytes =
            Offsets::multiples_of(step).within(0, last_byte(size)).map(Offsets::samples).unwrap_or_default();
        bytes.retain(|&byte| !own.is_some_and(|ty| knows_byte(ty, byte, ty.repeats)));
        flow.facts[pointer].targets.iter().filter(|it| flow.is_traced(it.object) && counts(it.object)).any(|target| {
            let is_untyped = |byte| self.is_untyped(target.object, byte, (target.at, size), &mut Vec::new());
            target.at.samples().into_iter().any(|start| bytes.iter().any(|byte| is_untyped(start + byte)))
        })
    }

    /// The integers that may be untyped bytes.
    fn suspects(&self, moves: &[(Node, Node)]) -> FxHashSet<Node> {
        let (flow, mut onward, mut pending) = (self.flow, moves.to_vec(), Vec::new());
        let is_wide = |node: Node| matches!(flow.instances.node_types[node], Type::Int(32..));
        for site in flow.instances.sites() {
            match site.data.op {
                Op::Load(_)
                    if matches!(flow.instances.node_types[site.result()], Type::Int(8..))
                        && !moves_integer(flow, site) =>
                {
                    let size = flow.instances.node_types[site.result()].bytes();
                    pending.extend(self.has_untyped(site, site.arg(0), size, |_| true).then(|| site.result()));
                }
                Op::Cast(Cast::Truncate | Cast::ZeroExtend)
                | Op::Extract(_)
                | Op::Insert(_)
                | Op::Int(IntOp::And | IntOp::Or | IntOp::Xor | IntOp::Shl | IntOp::LShr, _) => {
                    onward.extend(site.args().map(|arg| (arg, site.result())))
                }
                _ => {}
            }
        }
        onward.retain(|&(from, to)| is_wide(from) && is_wide(to));
        onward.sort_unstable();
        let mut suspects = FxHashSet::default();
        while let Some(node) = pending.pop() {
            if suspects.insert(node) {
                let first = onward.partition_point(|edge| edge.0 < node);
                pending.extend(onward[first..].iter().take_while(|edge| edge.0 == node).map(|edge| edge.1));
            }
        }
        suspects
    }

    fn is_duplicated(&self, pointer: Node) -> bool {
        self.flow.facts[pointer].objects().any(|object| self.flow.memory.kind(object) == Kind::Caller)
    }

    /// Whether bytes that are written there can be used as floats without our finding out where they came from.
    fn hides_uses(&self, pointer: Node) -> bool {
        let memory = &self.flow.memory;
        let is_untraced =
            |object| !memory.has_layout(object) && !memory.is_frozen(object) && memory.kind(object) != Kind::Inactive;
        self.flow.facts[pointer].objects().any(|object| memory.objects[object].is_caller_owned || is_untraced(object))
    }

    fn loses_floats(&self, site: Site<'_>, suspects: &FxHashSet<Node>) -> bool {
        let flow = self.flow;
        let makes_float = || site.results().any(|result| flow.instances.node_types[result].is_float());
        let is_wider_than_integers = |node: Node| flow.instances.node_types[node].bits() > 64;
        match site.data.op {
            Op::Cast(Cast::Reinterpret) => suspects.contains(&site.arg(0)) && makes_float(),
            Op::Foreign(Effect::Arithmetic) => {
                site.args().any(|arg| suspects.contains(&arg) && (makes_float() || is_wider_than_integers(arg)))
            }
            Op::Store(_) if suspects.contains(&site.arg(1)) && !moves_integer(flow, site) => {
                self.hides_uses(site.arg(0)) || loaded_bytes(site.function, site.data.args[1]).is_none()
            }
            Op::Copy { .. } => {
                self.hides_uses(site.arg(0)) && self.has_untyped(site, site.arg(1), flow.size(site, 2), |_| true)
            }
            Op::Foreign(Effect::Reallocate { .. }) => {
                self.hides_uses(site.result()) && self.has_untyped(site, site.arg(0), ANY_SIZE, |_| true)
            }
            op if op.barrier().is_some_and(|it| it != Barrier::Inactive) && !flow.never_runs(site) => {
                let is_untyped = |copy: &Copied| {
                    let bytes =
                        copy.at.plus(Offsets::multiples_of(4).within(0, last_byte(copy.size)).unwrap_or(Offsets::ZERO));
                    bytes
                        .samples()
                        .into_iter()
                        .any(|byte| self.is_untyped(copy.from, byte, (copy.at, copy.size), &mut Vec::new()))
                };
                let locals =
                    flow.reach_of_args(site, site.tick).into_iter().filter(|&it| flow.memory.kind(it) != Kind::Outside);
                locals.flat_map(|object| &flow.typing.copies[object]).any(is_untyped)
            }
            _ => false,
        }
    }

    fn overwrites(&self, site: Site<'_>) -> bool {
        let flow = self.flow;
        let Some(write) = flow.write_at(site).filter(|write| self.is_duplicated(write.to)) else { return false };
        let may_cover_floats = match (site.data.op, write.content) {
            (Op::Store(_), _) => {
                let value = site.data.args[1];
                matches!(site.function.ty(value), Type::Int(32..))
                    && site.function.def_block(value).is_none()
                    && !moves_integer(flow, site)
            }
            (Op::Copy { .. }, Content::Copied(from)) => !self.is_duplicated(from),
            (op, _) => matches!(op, Op::Copy { .. } | Op::Fill(_)),
        };
        may_cover_floats
            && self.has_untyped(site, write.to, write.size, |object| flow.memory.kind(object) == Kind::Caller)
    }
}
