//! The forward flow through one instruction.

use super::fact::{Fact, Marks, Object, Variation};
use super::flow::Flow;
use super::instances::{Instances, Node, Site};
use super::memory::{Kind, MALLOC_ALIGNMENT};
use super::numbers::is_address;
use super::offsets::{Offsets, gcd};
use crate::ir::layout::Hint;
use crate::ir::*;

impl Flow<'_> {
    pub(super) fn step(&mut self, site: Site<'_>) {
        self.find_types(site);
        self.guard_neighbours(site);
        let varies = |index: usize| self.facts[site.arg(index)].variation.vary();
        match site.data.op {
            _ if self.reads_digit(site) => self.learn(site.result(), &Fact::varying(Variation::MIXED)),
            Op::Math(math, _) if (0..site.data.args.len()).any(|index| math.depends_on(index) && varies(index)) => {
                self.learn(site.result(), &Fact::varying(Variation::MIXED));
            }
            Op::Cast(Cast::ResizeFloat | Cast::IntToFloat { .. }) => {
                self.learn(site.result(), &Fact::varying(self.facts[site.arg(0)].variation))
            }
            Op::Cast(Cast::Reinterpret | Cast::Freeze) => self.pass(site.arg(0), site.result()),
            Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend)
            | Op::Extract(_)
            | Op::Insert(_)
            | Op::SwapBytes => {
                site.args().for_each(|arg| self.learn(site.result(), &self.facts[arg].moved(Offsets::ZERO)));
            }
            Op::Select => [1, 2].into_iter().for_each(|index| self.pass(site.arg(index), site.result())),
            Op::Int(op, _) => {
                self.integer_arithmetic(site, op);
                self.follow_distances(site);
            }
            Op::Offset { scale, wrap } if !self.facts[site.arg(0)].is_empty() => {
                let index = self.number(site, site.data.args[1]);
                let index = index.within(0, i64::MAX).filter(|_| wrap.no_unsigned && wrap.no_signed).unwrap_or(index);
                let (mut moved, marks) =
                    (self.facts[site.arg(0)].moved(index.times(scale)), self.facts[site.arg(1)].marks);
                if marks.has(Marks::GUARD) && self.is_outside(site.arg(0)) {
                    moved.marks = moved.marks.or(Marks::GUARDED);
                }
                if marks.has(Marks::FAR) && scale == 1 {
                    moved.marks = moved.marks.or(Marks::REBUILT);
                }
                self.learn(site.result(), &moved);
            }
            Op::Stack { size, .. } => {
                self.create_at(site, Kind::Stack { size, in_root: site.instance == Instances::ROOT })
            }
            Op::Load(_) => self.load(site),
            Op::Store(_) => self.store(site, site.arg(1)),
            Op::Copy { .. } => self.copy(site, site.arg(0), site.arg(1), self.size(site, 2)),
            Op::Fill(_) if varies(1) => {
                let within = Offsets::between(0, self.size(site, 2));
                self.changed |=
                    self.memory.put(&self.facts[site.arg(0)], within, 1, &Fact::varying(Variation::MIXED), site.tick);
            }
            Op::Push { channel, .. } => {
                let first = self.open_channel(site, channel, &site.data.args);
                site.args().zip(first..).for_each(|(arg, slot)| self.pass(arg, slot));
            }
            Op::Pop(channel) => {
                let first = self.open_channel(site, channel, &site.data.results);
                site.results().zip(first..).for_each(|(result, slot)| self.pass(slot, result));
            }
            Op::Foreign(effect) => self.foreign(site, effect),
            Op::Marker(marker) => self.marker(site, marker),
            Op::Support(routine) if routine.allocates() => self.create_at(site, Kind::Heap),
            Op::Table { routine: routine @ (Routine::Slot | Routine::Key), table, unit } => {
                let (kind, at) = match routine {
                    Routine::Slot => (Kind::Heap, Offsets::multiples_of(unit.into())),
                    _ => (Kind::Outside, Offsets::ANY),
                };
                let object = *self.tables.entry((table, routine)).or_insert_with(|| self.memory.create(kind));
                self.learn(site.result(), &Fact::pointing(object, at));
            }
            Op::Support(Routine::Scratch | Routine::Zeros | Routine::Sink) => {
                self.learn(site.result(), &Fact::pointing(self.read_only, Offsets::ANY))
            }
            _ => {}
        }
    }

    fn open_channel(&mut self, site: Site<'_>, channel: Channel, values: &[Value]) -> Node {
        let first = self.instances.open_channel(channel, values.iter().map(|&value| site.function.ty(value)));
        self.facts.resize(self.instances.node_types.len(), Fact::default());
        first
    }

    /// Pointers survive the arithmetic that is done on addresses; floats survive none as floats.
    fn integer_arithmetic(&mut self, site: Site<'_>, op: IntOp) {
        let args = &site.data.args;
        let keeps_only_sign = site.function.as_bits(args[1]) == Some(u128::from(site.function.ty(args[0]).bits() - 1));
        if matches!(op, IntOp::LShr | IntOp::AShr) && keeps_only_sign {
            return;
        }
        for (this, other) in [(0, 1), (1, 0)] {
            let fact = &self.facts[site.arg(this)];
            if fact.is_empty() {
                continue;
            }
            let other_is_the_address =
                is_address(site.function, args[other]) && (op == IntOp::Sub || !is_address(site.function, args[this]));
            let is_packed = site.function.ty(args[0]).bits() > 64;
            let by = match (op, this) {
                (IntOp::Add, _) | (IntOp::Sub, 0) if other_is_the_address => None,
                (IntOp::Add, _) => Some(self.number(site, args[other])),
                (IntOp::Sub, 0) => Some(self.number(site, args[other]).times(-1)),
                _ if op.chooses() => Some(Offsets::ZERO),
                (IntOp::And | IntOp::Or, _) | (IntOp::Shl | IntOp::LShr, 0) if is_packed => Some(Offsets::ZERO),
                (IntOp::And | IntOp::Or | IntOp::Xor, _) | (IntOp::Shl | IntOp::LShr | IntOp::AShr, 0) => {
                    Some(Offsets::ANY)
                }
                _ => None,
            };
            let mut result = by.map_or_else(|| Fact::varying(fact.variation.seen_as(Type::Ptr)), |by| fact.moved(by));
            result.marks = fact.marks.only(Marks::TEXT.or(Marks::GUARD).or(Marks::GUARDED));
            // Rounding an address down keeps it among the items of an aligned block.
            if let Some(mask) =
                site.function.as_signed(args[other]).filter(|&mask| op == IntOp::And && (-4096..0).contains(&mask))
            {
                let aligned = result.targets.iter_mut().filter(|target| self.memory.objects[target.object].is_aligned);
                aligned.for_each(|target| {
                    target.at = Offsets::multiples_of(gcd(mask & mask.wrapping_neg(), MALLOC_ALIGNMENT))
                });
            }
            self.learn(site.result(), &result);
        }
    }

    pub(super) fn load(&mut self, site: Site<'_>) {
        let ty = site.function.ty(site.data.results[0]);
        let pointer = &self.accessed(site);
        let mut fact = self.memory.load(pointer, ty.bytes(), site.tick);
        // In a caller's union, the integer and the float are alternatives.
        if self.instances.hint(site) == Some(Hint::Number)
            && pointer.objects().all(|it| self.memory.kind(it) == Kind::Caller)
        {
            fact = fact.stopped();
        }
        if self.instances.hint(site) == Some(Hint::Code)
            && pointer.objects().any(|it| self.memory.kind(it) == Kind::Caller)
        {
            fact.join(&self.unknown());
        }
        self.learn(site.result(), &fact);
    }

    pub(super) fn store(&mut self, site: Site<'_>, value: Node) {
        let ty = self.instances.node_types[value];
        self.changed |= self.memory.store(&self.accessed(site), ty.bytes(), &self.facts[value], site.tick);
    }

    /// In an inactive function floats are constant, unless they move together with pointers, or because a block grows.
    pub(super) fn copies_constants(&self, site: Site<'_>, from: Node, size: i64) -> bool {
        self.instances.all[site.instance].is_inactive
            && matches!(site.data.op, Op::Copy { .. })
            && self.memory.load(&self.facts[from], size, site.tick).targets.is_empty()
    }

    pub(super) fn copy(&mut self, site: Site<'_>, to: Node, from: Node, size: i64) {
        if self.copies_constants(site, from, size) {
            return;
        }
        self.changed |= self.memory.copy(&self.facts[to], &self.facts[from], size, site.tick);
    }

    pub(super) fn object_at(&mut self, site: Site<'_>, kind: Kind) -> Object {
        *self.instances.all[site.instance].objects.entry(site.inst).or_insert_with(|| self.memory.create(kind))
    }

    pub(super) fn create_at(&mut self, site: Site<'_>, kind: Kind) {
        let object = self.object_at(site, kind);
        self.memory.objects[object].align = match (site.data.op, kind) {
            _ if self.memory.is_coarse() => None,
            (Op::Stack { align, .. }, _) => Some(align.into()),
            (_, Kind::Bound(float)) => Some(float.bytes()),
            (
                Op::Foreign(
                    Effect::Allocate { align: Some(index), .. } | Effect::Reallocate { align: Some(index), .. },
                ),
                _,
            ) => site.function.as_signed(site.data.args[usize::from(index)]),
            _ => None,
        };
        self.learn(site.result(), &Fact::pointing(object, Offsets::ZERO));
    }
}
