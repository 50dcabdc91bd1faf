//! Finds the floats and pointers in memory whose shadow somebody else fills: a C caller's, or what a rule is given.
//!
//! Typed accesses say where they are, also through any number of copies. Where bytes move with no type, the types of
//! the source are asked.

use super::fact::{Fact, Object, Variation};
use super::flow::Flow;
use super::instances::{Instance, Node, Site};
use super::memory::{ANY_SIZE, Kind, last_byte};
use super::offsets::Offsets;
use crate::ir::layout::{Field, Hint, Holds, SourceType};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// `size` bytes at `to` were copied from `at` in another object.
#[derive(Clone, Copy)]
pub struct Copied {
    pub to: Offsets,
    pub from: Object,
    pub at: Offsets,
    pub size: i64,
    by: (Instance, Inst),
}

/// What first showed a pointer. All that it points to is one object, so linked structures have finitely many.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Witness {
    Load(Instance, Inst),
    /// Of a source type.
    Field(usize, i64),
}

#[derive(Default)]
pub struct Typing {
    /// The source types of each object, from its start.
    pub declared: SecondaryMap<Object, Vec<usize>>,
    /// Only those that lead back to an object that is typed by use.
    pub copies: SecondaryMap<Object, Vec<Copied>>,
    pointees: FxHashMap<Witness, Object>,
    /// The iteration in which any of this last grew.
    pub(super) changed_in: u32,
}

impl Copied {
    /// Where the bytes at `offsets` of the copy came from.
    pub fn origin_of(&self, offsets: Offsets) -> Option<Offsets> {
        Some(self.at.plus(offsets.minus(self.to).within(0, last_byte(self.size))?))
    }
}

/// Whether an access may be taken to go beyond the first item of this type, into others like it.
pub fn spans_items(ty: &SourceType, at: Offsets, size: i64) -> bool {
    ty.repeats && (size == ANY_SIZE || at.stride() != 0 || (size % ty.size == 0 && at.divisor() % ty.size == 0))
}

/// Where a field lies.
pub fn places_of(ty: &SourceType, field: &Field, in_all_items: bool) -> Vec<Offsets> {
    let last = field.offset + field.stride * (field.count - 1);
    let in_one = Offsets::multiples_of(field.stride).plus(Offsets::exactly(field.offset));
    let Some(in_one) = in_one.within(field.offset, last) else { return Vec::new() };
    let items = Offsets::multiples_of(ty.size);
    match in_one.members(ANY_SIZE) {
        _ if !in_all_items => vec![in_one],
        Some(members) if field.stride * field.count != ty.size => {
            members.map(|offset| items.plus(Offsets::exactly(offset))).collect()
        }
        _ => vec![in_one.plus(items)],
    }
}

/// The load that an integer is some whole bytes of, and how far into it they start.
pub fn loaded_bytes(function: &Function, value: Value) -> Option<(Inst, i64)> {
    let Def::Result(inst) = function.values[value].def else { return None };
    let data = &function.insts[inst];
    let skipped = match data.op {
        Op::Load(_) => return matches!(function.ty(value), Type::Int(_)).then_some((inst, 0)),
        Op::Cast(Cast::Truncate | Cast::Freeze) => 0,
        Op::Extract(offset) => offset.into(),
        Op::Int(IntOp::LShr, _) => function.as_signed(data.args[1]).filter(|bits| bits % 8 == 0)? / 8,
        _ => return None,
    };
    loaded_bytes(function, data.args[0]).map(|(load, offset)| (load, offset + skipped))
}

impl Flow<'_> {
    /// Whether it is typed by use, or holds a copy of what is.
    pub(super) fn is_traced(&self, object: Object) -> bool {
        self.memory.is_typed_by_use(object) || !self.typing.copies[object].is_empty()
    }

    fn traced_targets(&self, pointer: Node) -> Vec<(Object, Offsets)> {
        let targets = self.facts[pointer].targets.iter().filter(|target| self.is_traced(target.object));
        targets.map(|target| (target.object, target.at)).collect()
    }

    fn note_progress(&mut self) {
        (self.changed, self.typing.changed_in) = (true, self.memory.iteration);
    }

    pub(super) fn find_types(&mut self, site: Site<'_>) {
        // Every program without such memory stops here.
        if self.typing.changed_in == 0 {
            return;
        }
        let (ty, args) = (|value| site.function.ty(value), &site.data.args);
        let is_integer = matches!(self.instances.hint(site), Some(Hint::Integer | Hint::Number));
        match site.data.op {
            Op::Load(_) if self.instances.hint(site) == Some(Hint::Code) => {}
            Op::Load(_) => match ty(site.data.results[0]) {
                Type::Int(_) if is_integer => {}
                int @ Type::Int(_) => self.ask_source(site, site.arg(0), int.bytes()),
                typed => self.note_access(site, site.arg(0), 0, typed),
            },
            Op::Store(_) if ty(args[1]).is_float() => self.note_access(site, site.arg(0), 0, ty(args[1])),
            Op::Store(_) if ty(args[1]) != Type::Ptr => {
                if let Some((load, offset)) = loaded_bytes(site.function, args[1]) {
                    let from = site.node(site.function.insts[load].args[0]);
                    self.note_copy(site, site.arg(0), (from, offset), ty(args[1]).bytes());
                }
                if !is_integer {
                    self.ask_source(site, site.arg(0), ty(args[1]).bytes());
                }
            }
            Op::Cast(Cast::Reinterpret) if !matches!(ty(site.data.results[0]), Type::Int(_)) => {
                if let Some((load, offset)) = loaded_bytes(site.function, args[0]) {
                    let from = site.node(site.function.insts[load].args[0]);
                    self.note_access(site, from, offset, ty(site.data.results[0]));
                }
            }
            Op::Copy { .. } => {
                self.note_copy(site, site.arg(0), (site.arg(1), 0), self.size(site, 2));
                [0, 1].into_iter().for_each(|end| self.ask_source(site, site.arg(end), self.size(site, 2)));
            }
            Op::Fill(_) => self.ask_source(site, site.arg(0), self.size(site, 2)),
            Op::Foreign(Effect::Reallocate { .. }) => {
                self.note_copy(site, site.result(), (site.arg(0), 0), ANY_SIZE);
                self.ask_source(site, site.arg(0), ANY_SIZE);
            }
            _ => {}
        }
    }

    /// Of a duplicated argument.
    pub(super) fn declare_pointee(&mut self, site: Site<'_>) {
        if self.typing.changed_in == 0 {
            self.note_progress();
        }
        if let Some(Hint::PointsTo(ty)) = self.instances.hint(site) {
            self.facts[site.result()].objects().collect::<Vec<_>>().into_iter().for_each(|it| self.declare(it, ty));
        }
    }

    fn declare(&mut self, object: Object, ty: usize) {
        if !self.typing.declared[object].contains(&ty) {
            self.typing.declared[object].push(ty);
            self.note_progress();
        }
    }

    pub(super) fn lend_operands(&mut self, site: Site<'_>) {
        for object in self.reach_of_args(site, site.tick) {
            let data = &mut self.memory.objects[object];
            if matches!(data.kind, Kind::Stack { .. } | Kind::Heap) && !std::mem::replace(&mut data.is_borrowed, true) {
                self.note_progress();
            }
        }
    }

    fn note_copy(&mut self, site: Site<'_>, to: Node, (from, offset): (Node, i64), size: i64) {
        let (by, targets) = (site.place(), self.facts[to].targets.clone());
        for (from, at) in self.traced_targets(from) {
            for target in targets.iter().filter(|target| self.memory.has_layout(target.object)).collect::<Vec<_>>() {
                let copy = Copied { to: target.at, from, at: at.plus(Offsets::exactly(offset)), size, by };
                let known = &mut self.typing.copies[target.object];
                match known.iter_mut().find(|known| (known.by, known.from) == (by, from)) {
                    Some(known) if (known.to, known.at) == (copy.to, copy.at) => continue,
                    Some(known) => *known = copy,
                    None => known.push(copy),
                }
                self.note_progress();
            }
        }
    }

    fn note_access(&mut self, site: Site<'_>, pointer: Node, offset: i64, ty: Type) {
        let witness = Witness::Load(site.instance, site.inst);
        for (object, at) in self.traced_targets(pointer) {
            self.note_type(object, at.plus(Offsets::exactly(offset)), ty, witness);
        }
        if let (Some(Hint::PointsTo(pointee)), Op::Load(_)) = (self.instances.hint(site), site.data.op) {
            let callers = self.facts[site.result()].objects().filter(|&it| self.memory.kind(it) == Kind::Caller);
            callers.collect::<Vec<_>>().into_iter().for_each(|object| self.declare(object, pointee));
        }
    }

    /// There is a `ty` at these places, and so wherever they were copied from.
    fn note_type(&mut self, object: Object, at: Offsets, ty: Type, witness: Witness) {
        const MOST_STEPS: usize = 64;
        let (mut pending, mut seen) = (vec![(object, at)], FxHashSet::default());
        while let Some((object, at)) = pending.pop() {
            // Memory that is copied onto itself could shift for ever.
            if seen.len() == MOST_STEPS || !seen.insert((object, at)) {
                continue;
            }
            let sources = self.typing.copies[object].iter().filter(|copy| copy.from != object);
            pending.extend(sources.filter_map(|copy| Some((copy.from, copy.origin_of(at)?))));
            if self.memory.is_typed_by_use(object) {
                let holds = if ty == Type::Ptr {
                    self.pointee(object, at, witness)
                } else {
                    Some(Fact::varying(Variation::of(ty)))
                };
                self.changed |= holds.is_some_and(|holds| self.memory.initialise(object, at, ty.bytes(), holds));
            }
        }
    }

    /// What the pointers at these places point to, unless that is known already.
    fn pointee(&mut self, object: Object, at: Offsets, witness: Witness) -> Option<Fact> {
        // The pointers in a local are ours, and a rule may not make new ones.
        if self.memory.kind(object) != Kind::Caller {
            return None;
        }
        let is_callers = |target: &Object| self.memory.kind(*target) == Kind::Caller;
        let mut cells =
            self.memory.objects[object].cells.iter().filter(|cell| cell.born == 0 && cell.at.join(at) == cell.at);
        let known = cells.find_map(|cell| cell.holds.objects().find(is_callers));
        let child = known.unwrap_or_else(|| {
            *self.typing.pointees.entry(witness).or_insert_with(|| self.memory.create(Kind::Caller))
        });
        let types = &self.instances.program.types;
        for ty in self.typing.declared[object].clone().into_iter().map(|ty| &types[ty]) {
            for field in &ty.fields {
                let is_there = |places: Offsets| places.minus(at).within(0, 0).is_some();
                if let Holds::Pointer(Some(pointee)) = field.holds
                    && places_of(ty, field, spans_items(ty, at, 8)).into_iter().any(is_there)
                {
                    self.declare(child, pointee);
                }
            }
        }
        known.is_none().then(|| Fact::pointing(child, Offsets::ZERO))
    }

    /// Takes the types of the bytes that are accessed from the source.
    fn ask_source(&mut self, site: Site<'_>, pointer: Node, size: i64) {
        let own = if let Some(Hint::Accesses(ty)) = self.instances.hint(site) { Some(ty) } else { None };
        for (object, at) in self.traced_targets(pointer) {
            let bounds = (at.min().unwrap_or(-ANY_SIZE), at.max().map_or(ANY_SIZE, |max| max + last_byte(size)));
            let declared = self.typing.declared[object].iter().map(|&ty| (ty, Offsets::ZERO, at, bounds));
            for (number, start, at, (min, max)) in
                declared.chain(own.map(|ty| (ty, at, Offsets::ZERO, (0, last_byte(size))))).collect::<Vec<_>>()
            {
                let ty = &self.instances.program.types[number];
                for field in &ty.fields {
                    let held = match field.holds {
                        Holds::Float(32) => Type::F32,
                        Holds::Float(64) => Type::F64,
                        Holds::Float(_) => Type::F80,
                        Holds::Pointer(_) => Type::Ptr,
                        Holds::Unknown => continue,
                    };
                    for places in
                        places_of(ty, field, spans_items(ty, at, size)).into_iter().filter_map(|it| it.within(min, max))
                    {
                        self.note_type(object, start.plus(places), held, Witness::Field(number, field.offset));
                    }
                }
            }
        }
    }
}
