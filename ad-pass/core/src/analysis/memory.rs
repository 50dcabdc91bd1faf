//! Abstract memory: objects, and the cells of each that may hold varying floats or pointers.

use super::fact::{Fact, Marks, Object, Variation, grow};
use super::offsets::Offsets;
use crate::ir::{Global, Type};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashSet;

/// A place in the order of execution. All of an outermost loop, with what it calls, is one tick.
pub type Tick = u32;

/// The size of an access that is not a constant.
pub const ANY_SIZE: i64 = 1 << 60;

/// That of `malloc`, `new` and `alloca`.
pub const MALLOC_ALIGNMENT: i64 = 16;

/// An object with more cells than this merges them by kind.
const MOST_CELLS: usize = 192;

/// The offset of the last byte of an access.
pub fn last_byte(size: i64) -> i64 {
    if size == ANY_SIZE { size } else { size - 1 }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    /// Memory that existed before the call, or that code we cannot see made. It points to itself.
    Outside,
    /// Constant data of the program, apart from tables of functions. It points to itself.
    ReadOnly,
    /// A function, or a constant with known pointers in it.
    Global(Global),
    /// Floats of the argument, which the loss cannot write.
    Bound(Type),
    /// Memory of a C caller, who supplies its shadow.
    Caller,
    /// A static that is declared to hold only constants. It points to itself.
    Inactive,
    Stack {
        size: i64,
        in_root: bool,
    },
    Heap,
}

/// `size` bytes at each of the offsets `at`, which hold either one float or pointers.
#[derive(Clone, Debug)]
pub struct Cell {
    pub at: Offsets,
    pub size: i64,
    pub holds: Fact,
    /// Earlier accesses cannot see it.
    pub born: Tick,
    growth: u8,
}

pub struct ObjectData {
    pub kind: Kind,
    pub cells: Vec<Cell>,
    /// Of its start, where that is known.
    pub align: Option<i64>,
    /// Code that we cannot see has had a pointer to it, and may have moved that pointer around.
    pub escaped: bool,
    /// A rule has had a pointer to it, with its shadow, and may have put floats anywhere.
    pub is_borrowed: bool,
    /// It starts at a multiple of [`MALLOC_ALIGNMENT`].
    pub is_aligned: bool,
    /// A C caller has it, or may be left with it, and so with its shadow. Set once the fixed point is found.
    pub is_caller_owned: bool,
    /// For a witness, when the argument was given its shadow.
    pub grafted: Option<Tick>,
    /// The iteration in which a cell last grew.
    pub changed_in: u32,
    merged: bool,
}

/// A cell that an access overlaps, and where it starts, counted from the start of the access.
pub struct Overlap<'m> {
    pub object: Object,
    pub cell: &'m Cell,
    pub from: Offsets,
}

impl Overlap<'_> {
    /// The cell's variation as an access of `size` bytes sees them.
    pub fn variation(&self, size: i64) -> Variation {
        let is_whole = self.from.min().is_some_and(|min| min >= 0)
            && (size == ANY_SIZE || self.from.max().is_some_and(|max| max + self.cell.size <= size));
        if is_whole || !self.cell.holds.variation.vary() { self.cell.holds.variation } else { Variation::MIXED }
    }
}

#[derive(Default)]
pub struct Memory {
    pub objects: PrimaryMap<Object, ObjectData>,
    /// If set, one object with no layout stands for all stack and heap memory, which is then on the slow path.
    pub everything: Option<Object>,
    /// The iteration of the fixed point.
    pub iteration: u32,
    /// How many pointers have been read or written so far.
    pub work: std::cell::Cell<usize>,
}

impl Memory {
    pub fn is_coarse(&self) -> bool {
        self.everything.is_some()
    }

    pub fn create(&mut self, kind: Kind) -> Object {
        if let (Some(everything), Kind::Stack { .. } | Kind::Heap) = (self.everything, kind) {
            return everything;
        }
        let object = self.objects.push(ObjectData {
            kind,
            cells: Vec::new(),
            align: None,
            escaped: false,
            is_borrowed: false,
            is_aligned: false,
            is_caller_owned: false,
            grafted: None,
            changed_in: 0,
            merged: false,
        });
        let (at, size, holds) = match kind {
            Kind::Outside | Kind::ReadOnly | Kind::Inactive => (Offsets::ANY, 1, Fact::pointing(object, Offsets::ANY)),
            Kind::Bound(float) => {
                (Offsets::multiples_of(float.bytes()), float.bytes(), Fact::varying(Variation::of(float)))
            }
            _ => return object,
        };
        self.objects[object].cells.push(Cell { at, size, holds, born: 0, growth: 0 });
        object
    }

    pub fn kind(&self, object: Object) -> Kind {
        self.objects[object].kind
    }

    pub fn is_frozen(&self, object: Object) -> bool {
        matches!(self.kind(object), Kind::ReadOnly | Kind::Global(_) | Kind::Bound(_))
    }

    /// Whether it is memory that the program writes, and whose offsets we know.
    pub fn has_layout(&self, object: Object) -> bool {
        matches!(self.kind(object), Kind::Stack { .. } | Kind::Heap | Kind::Caller) && self.everything != Some(object)
    }

    /// Whether code that we cannot see reads and writes its shadow. Its floats are then wherever floats are accessed.
    pub fn is_typed_by_use(&self, object: Object) -> bool {
        self.kind(object) == Kind::Caller || self.objects[object].is_borrowed
    }

    /// Whether its shadow must be found by address, because not every pointer to it passed through our code.
    pub fn is_keyed(&self, object: Object) -> bool {
        match self.kind(object) {
            Kind::Outside => true,
            Kind::Stack { .. } | Kind::Heap => self.objects[object].escaped,
            _ => false,
        }
    }

    /// The offsets at which `size` bytes lie inside the object.
    fn clamp(&self, object: Object, at: Offsets, size: i64) -> Option<Offsets> {
        match self.kind(object) {
            Kind::Outside | Kind::ReadOnly | Kind::Inactive => Some(Offsets::ANY),
            _ if self.everything == Some(object) => Some(Offsets::ANY),
            Kind::Stack { size: whole, .. } => at.within(0, whole - if size == ANY_SIZE { 1 } else { size }),
            Kind::Heap | Kind::Global(_) => at.within(0, ANY_SIZE),
            Kind::Bound(_) | Kind::Caller => Some(at),
        }
    }

    pub fn overlaps<'m>(&'m self, pointer: &'m Fact, size: i64, now: Tick) -> impl Iterator<Item = Overlap<'m>> {
        let places = pointer
            .targets
            .iter()
            .filter_map(move |target| Some((target.object, self.clamp(target.object, target.at, size)?)));
        places.flat_map(move |(object, at)| {
            self.objects[object].cells.iter().filter(move |cell| cell.born <= now).filter_map(move |cell| {
                self.work.set(self.work.get() + 1 + cell.holds.targets.len());
                Some(Overlap { object, cell, from: cell.at.minus(at).within(1 - cell.size, last_byte(size))? })
            })
        })
    }

    /// What a load of `size` bytes may give, if floats must be aligned within it.
    pub fn load(&self, pointer: &Fact, size: i64, now: Tick) -> Fact {
        let mut fact = Fact::marked(pointer.marks.only(Marks::INHERITED));
        for overlap in self.overlaps(pointer, size, now) {
            let variation = overlap.variation(size);
            let is_aligned = overlap.from.divisor() % overlap.cell.size == 0;
            fact.join_variation(if is_aligned || !variation.vary() { variation } else { Variation::MIXED });
            fact.join_targets(&overlap.cell.holds);
        }
        fact
    }

    pub fn store(&mut self, pointer: &Fact, size: i64, value: &Fact, now: Tick) -> bool {
        let mut changed = false;
        if value.variation.vary() {
            let width = value.variation.float().map_or(size, Type::bytes);
            let within = Offsets::multiples_of(width).within(0, size - width).unwrap_or(Offsets::ZERO);
            changed |= self.put(pointer, within, width, &Fact::varying(value.variation), now);
        }
        if !value.targets.is_empty() || value.marks != Marks::NONE {
            changed |= self.put(pointer, Offsets::ZERO, size, &value.stopped(), now);
        }
        changed
    }

    pub fn copy(&mut self, to: &Fact, from: &Fact, size: i64, now: Tick) -> bool {
        let moved = self.overlaps(from, size, now).map(|overlap| {
            let holds = Fact { variation: overlap.variation(size), ..overlap.cell.holds.clone() };
            if overlap.variation(size) == Variation::MIXED || overlap.from.min().is_none_or(|min| min < 0) {
                // A cut cell is known only by the bytes that it may cover.
                let bytes = overlap.from.plus(Offsets::between(0, overlap.cell.size - 1));
                (bytes.within(0, last_byte(size)).unwrap_or(Offsets::ZERO), 1, holds)
            } else {
                (overlap.from, overlap.cell.size, holds)
            }
        });
        let mut cells: Vec<(Offsets, i64, Fact)> = Vec::new();
        let marks = from.marks.only(Marks::INHERITED);
        cells.extend((marks != Marks::NONE).then(|| (Offsets::between(0, last_byte(size)), 1, Fact::marked(marks))));
        for (within, size, holds) in moved {
            match cells.iter_mut().find(|cell| (cell.0, cell.1, cell.2.variation) == (within, size, holds.variation)) {
                Some(same_place) => _ = same_place.2.join(&holds),
                None => cells.push((within, size, holds)),
            }
        }
        cells.iter().fold(false, |changed, (within, size, holds)| changed | self.put(to, *within, *size, holds, now))
    }

    /// Adds a cell at `within` bytes past everything that `pointer` may point to.
    pub fn put(&mut self, pointer: &Fact, within: Offsets, size: i64, holds: &Fact, now: Tick) -> bool {
        let mut changed = false;
        for target in &pointer.targets {
            if self.is_frozen(target.object) {
                continue;
            }
            self.work.set(self.work.get() + 1 + holds.targets.len());
            let start = self.clamp(target.object, target.at, 1);
            let grew = match start.and_then(|start| self.clamp(target.object, start.plus(within), size)) {
                _ if self.kind(target.object) == Kind::Outside => self.put_outside(target.object, holds, now),
                _ if self.kind(target.object) == Kind::Inactive => {
                    self.put_outside(target.object, &holds.stopped(), now)
                }
                Some(at) => self.add_cell(target.object, Cell { at, size, holds: holds.clone(), born: now, growth: 0 }),
                None => false,
            };
            if grew {
                (changed, self.objects[target.object].changed_in) = (true, self.iteration);
            }
        }
        changed
    }

    /// Outside memory has no layout, but keeps apart what arrives at different times.
    fn put_outside(&mut self, object: Object, holds: &Fact, now: Tick) -> bool {
        let cells = &mut self.objects[object].cells;
        let variation = holds.variation.vary().then(|| Fact::varying(Variation::MIXED));
        let pointers = holds.targets.iter().map(|target| Fact::pointing(target.object, target.at));
        let marks =
            Some(Fact::marked(holds.marks.without(Marks::GUARDED.or(Marks::STRING)))).filter(|it| !it.is_empty());
        let mut changed = false;
        for holds in variation.into_iter().chain(pointers).chain(marks) {
            match cells
                .iter_mut()
                .find(|cell| cell.holds.variation == holds.variation && cell.holds.objects().eq(holds.objects()))
            {
                Some(cell) => changed |= cell.absorb(Offsets::ANY, &holds, now),
                None => {
                    cells.push(Cell { at: Offsets::ANY, size: 1, holds, born: now, growth: 0 });
                    changed = true;
                }
            }
        }
        changed
    }

    pub fn initialise(&mut self, object: Object, at: Offsets, size: i64, holds: Fact) -> bool {
        let grew = self.add_cell(object, Cell { at, size, holds, born: 0, growth: 0 });
        if grew {
            self.objects[object].changed_in = self.iteration;
        }
        grew
    }

    fn add_cell(&mut self, object: Object, new: Cell) -> bool {
        let data = &mut self.objects[object];
        let is_alike = |cell: &&mut Cell| {
            cell.size == new.size && cell.holds.variation == new.holds.variation && (data.merged || cell.at == new.at)
        };
        if let Some(cell) = data.cells.iter_mut().find(is_alike) {
            return cell.absorb(new.at, &new.holds, new.born);
        }
        data.cells.push(new);
        if data.cells.len() > MOST_CELLS && !std::mem::replace(&mut data.merged, true) {
            for cell in std::mem::take(&mut data.cells) {
                self.add_cell(object, cell);
            }
        }
        true
    }

    /// The objects that these pointers lead to by `now`, through any number of others.
    pub fn reach(&self, roots: impl IntoIterator<Item = Object>, now: Tick) -> Vec<Object> {
        let mut seen = FxHashSet::default();
        let mut found: Vec<Object> = roots.into_iter().filter(|&object| seen.insert(object)).collect();
        let mut next = 0;
        while let Some(&object) = found.get(next) {
            let cells = self.objects[object].cells.iter().filter(|cell| cell.born <= now);
            found.extend(cells.flat_map(|cell| cell.holds.objects()).filter(|&object| seen.insert(object)));
            next += 1;
        }
        found
    }

    pub fn holds_text(&self, object: Object, now: Tick) -> bool {
        self.objects[object].cells.iter().any(|cell| cell.born <= now && cell.holds.marks.has(Marks::TEXT))
    }

    pub fn varies(&self, object: Object, now: Tick) -> bool {
        self.is_typed_by_use(object)
            || self.objects[object].cells.iter().any(|cell| cell.born <= now && cell.holds.variation.vary())
    }
}

impl Cell {
    fn absorb(&mut self, at: Offsets, holds: &Fact, born: Tick) -> bool {
        let is_earlier = born < self.born;
        self.born = self.born.min(born);
        is_earlier | grow(&mut self.at, &mut self.growth, at) | self.holds.join(holds)
    }
}
