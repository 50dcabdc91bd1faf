//! Gives each lane its own copy of the memory that an iteration writes.
//!
//! The copies are interleaved, so what all lanes have at one place is one vector. A *wide* block is as many times as
//! large as there are lanes, and the iteration's own pointers hold its addresses divided by that number. So they can be
//! moved, compared and swapped as before, and only an access multiplies.

use super::outline::{Input, Outlined};
use super::roots::{Reach, Root, Roots};
use super::{Obstacle, Place, Shadows, ranges, tidy};
use crate::ir::cfg::Cfg;
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

const SHARED: Obstacle = "an iteration writes to memory that other code can reach";
const MIXED_TYPES: Obstacle = "an iteration writes to a buffer that holds values of several sizes";

#[derive(Default)]
pub struct Memory {
    /// The accesses of wide blocks.
    pub private: FxHashSet<Inst>,
    pub buffers: Vec<Buffer>,
}

/// A block from before the loop, and its wide copy.
pub struct Buffer {
    pub start: Value,
    pub size: Value,
    pub wide: Value,
    pub element: Element,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Element {
    pub ty: Type,
    pub space: Space,
    pub is_adjoint: bool,
}

/// Blocks that one pointer may lead into are of one *class*, which is named by one of them.
pub struct Classes {
    roots: Roots,
    names: FxHashMap<Root, Root>,
    private: FxHashSet<Root>,
    elements: FxHashMap<Root, Element>,
}

pub fn make_private(
    out: &mut Outlined,
    generated: &Generated,
    place: Place<'_>,
    width: u8,
) -> Result<Memory, Obstacle> {
    let outside = |reach: &Reach| {
        let roots = reach.roots.iter().map(|&(Root::Here(inst) | Root::Outside(inst))| Root::Outside(inst));
        Reach { roots: roots.collect(), is_mixed: reach.is_mixed }
    };
    let parent = &generated.functions[place.id];
    let given = out.function.params().iter().zip(&out.inputs).map(|(&param, &input)| match input {
        Input::Value(value) => (param, outside(&place.roots[value])),
        Input::Variable(at) => {
            (param, outside(&place.roots[parent.blocks[place.cfg.loops[place.of].header].params[at]]))
        }
        Input::Start { .. } | Input::Size(_) => unreachable!("those are added below"),
    });
    let classes = Classes::find(out, Roots::of(&out.function, given.collect()))?;
    classes.check(&out.function, generated, place)?;
    let mut widener = Widener { out, classes: &classes, width, wide: FxHashMap::default(), memory: Memory::default() };
    widener.run()?;
    Ok(widener.memory)
}

impl Classes {
    fn find(out: &Outlined, roots: Roots) -> Result<Self, Obstacle> {
        let function = &out.function;
        let mut classes = Classes {
            roots,
            names: FxHashMap::default(),
            private: FxHashSet::default(),
            elements: FxHashMap::default(),
        };
        function.values.keys().for_each(|value| classes.unite(&[value]));
        for push in function.reachable_insts() {
            let Op::PushBytes(channel) = push.op else { continue };
            let pop = function.reachable_insts().find(|data| data.op == Op::PopBytes(channel));
            classes.unite(&[push.args[0], pop.ok_or("its tape outlives an iteration")?.results[0]]);
        }
        for inst in function.reachable().into_iter().flat_map(|block| &function.blocks[block].insts) {
            let data = &function.insts[*inst];
            let written = match data.op {
                Op::Store(_) if out.additions.contains(inst) => continue,
                Op::Store(_) | Op::Copy { .. } | Op::Fill(_) => data.args[0],
                op if op.allocates() => data.results[0],
                _ => continue,
            };
            classes.private.insert(classes.of(written).ok_or(SHARED)?);
        }
        classes.find_elements(out)?;
        Ok(classes)
    }

    fn name(&self, root: Root) -> Root {
        self.names.get(&root).map_or(root, |&other| self.name(other))
    }

    fn unite(&mut self, values: &[Value]) {
        let roots = Vec::from_iter(values.iter().flat_map(|&value| self.roots[value].roots.iter().copied()));
        for &root in &roots {
            let (name, first) = (self.name(root), self.name(roots[0]));
            self.names.extend((name != first).then_some((name, first)));
        }
    }

    fn of(&self, pointer: Value) -> Option<Root> {
        self.roots[pointer].roots.first().map(|&root| self.name(root))
    }

    fn private_class(&self, pointer: Value) -> Option<Root> {
        self.of(pointer).filter(|class| self.private.contains(class))
    }

    pub fn is_private(&self, pointer: Value) -> bool {
        self.private_class(pointer).is_some()
    }

    /// What a private block is an array of.
    pub fn element(&self, pointer: Value) -> Element {
        let known = self.private_class(pointer).and_then(|class| self.elements.get(&class));
        known.copied().unwrap_or(Element { ty: Type::I8, space: Space::Any, is_adjoint: false })
    }

    pub fn may_overlap(&self, a: Value, b: Value) -> bool {
        self.of(a) == self.of(b)
    }

    fn find_elements(&mut self, Outlined { function, additions, shadows, .. }: &Outlined) -> Result<(), Obstacle> {
        let added_to = FxHashSet::from_iter(additions.iter().filter_map(|&it| self.of(function.insts[it].args[0])));
        for data in function.reachable_insts() {
            let (access, moved) = match data.op {
                Op::Load(access) => (access, data.results[0]),
                Op::Store(access) | Op::LongSum(LongSum::Add { access, .. }) => (access, data.args[1]),
                _ => continue,
            };
            let (Some(class), ty) = (self.private_class(data.args[0]), function.ty(moved)) else { continue };
            // Shadows and snapshots are laid out as the program's own memory is.
            if ty.bits() < 8 || (access.space == Space::Primal && i64::from(access.align) < ty.bytes()) {
                return Err(MIXED_TYPES);
            }
            let space = if access.space == Space::Tape { Space::Primal } else { access.space };
            let is_adjoint = match shadows {
                Shadows::Adjoints => space == Space::Shadow && ty.is_float(),
                Shadows::Tangents => added_to.contains(&class),
            };
            self.note(class, Element { ty, space, is_adjoint })?;
        }
        let copies = function.reachable_insts().filter(|data| matches!(data.op, Op::Copy { .. }));
        let pairs =
            Vec::from_iter(copies.filter_map(|it| self.private_class(it.args[0]).zip(self.private_class(it.args[1]))));
        for _ in 0..pairs.len() {
            for (to, from) in pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
                self.elements.get(&from).copied().map_or(Ok(()), |element| self.note(to, element))?;
            }
        }
        Ok(())
    }

    fn note(&mut self, class: Root, element: Element) -> Result<(), Obstacle> {
        let known = *self.elements.entry(class).or_insert(element);
        let is_alike = known.space == element.space && known.ty.bits() == element.ty.bits();
        if is_alike && known.is_adjoint == element.is_adjoint { Ok(()) } else { Err(MIXED_TYPES) }
    }

    /// Whether all that can reach a private block is in sight, and nothing depends on where it lies.
    fn check(&self, function: &Function, generated: &Generated, place: Place<'_>) -> Result<(), Obstacle> {
        let (cfg, parent) = (Cfg::new(function), &generated.functions[place.id]);
        let header = function.blocks[function.entry].exit.edges[0].to;
        let mut escaped = self.roots.escaping(generated, (function, &cfg), |_| false);
        escaped.extend(function.blocks[header].params.iter().flat_map(|&param| self.roots[param].roots.clone()));
        if self.private.is_empty() {
            return Ok(());
        }
        let outside = place.roots.escaping(generated, (parent, place.cfg), |block| place.cfg.contains(place.of, block));
        // An earlier block from the same instruction may still be in use.
        let is_carried = |inst: Inst| {
            let headers = place.cfg.loops_around(parent.insts[inst].block).map(|of| place.cfg.loops[of].header);
            headers
                .flat_map(|it| &parent.blocks[it].params)
                .any(|&it| place.roots[it].roots.contains(&Root::Here(inst)))
        };
        let is_lost = |root: &Root| {
            escaped.contains(root)
                || matches!(*root, Root::Outside(inst) if outside.contains(&Root::Here(inst)) || is_carried(inst))
        };
        let used = function.reachable_insts().flat_map(|data| &data.args).filter(|&&value| self.is_private(value));
        if used.map(|&value| &self.roots[value]).any(|reach| reach.is_mixed || reach.roots.iter().any(is_lost)) {
            return Err(SHARED);
        }
        let tells_apart = |data: &InstData| {
            let is_placed = |&arg: &Value| function.as_bits(arg).is_none();
            matches!(data.op, Op::CompareInts(_))
                && data.args.iter().all(is_placed)
                && self.private_class(data.args[0]) != self.private_class(data.args[1])
        };
        if function.reachable_insts().any(tells_apart) {
            Err("it compares the addresses of two buffers")
        } else {
            Ok(())
        }
    }
}

struct Widener<'a> {
    out: &'a mut Outlined,
    classes: &'a Classes,
    width: u8,
    /// The wide address for a pointer.
    wide: FxHashMap<Value, Value>,
    memory: Memory,
}

impl Widener<'_> {
    fn run(&mut self) -> Result<(), Obstacle> {
        let classes = self.classes;
        let function = &mut self.out.function;
        let mut accesses = Vec::new();
        for inst in
            function.reachable().into_iter().flat_map(|block| function.blocks[block].insts.clone()).collect::<Vec<_>>()
        {
            let InstData { op, args, results, .. } = &mut function.insts[inst];
            match op {
                Op::Copy { .. } | Op::Fill(_) => accesses.extend(ranges::expand(function, inst, classes)?),
                // No block lies at such an address.
                Op::Offset { wrap, .. } if classes.is_private(results[0]) => *wrap = Wrap::default(),
                Op::Load(_) | Op::Store(_) | Op::LongSum(_) | Op::PushBytes(_) if classes.is_private(args[0]) => {
                    accesses.push(inst)
                }
                Op::PopBytes(_) if classes.is_private(results[0]) => accesses.push(inst),
                _ => {}
            }
        }
        self.copy_buffers()?;
        let made =
            self.out.function.reachable().into_iter().skip(1).flat_map(|it| self.out.function.blocks[it].insts.clone());
        let made = Vec::from_iter(made.filter(|&inst| self.out.function.insts[inst].op.allocates()));
        made.into_iter().for_each(|inst| self.allocate_wide(inst));
        accesses.into_iter().for_each(|inst| self.redirect(inst));
        Ok(())
    }

    fn allocate(b: &mut Builder<'_>, size: Value, width: u8) -> Value {
        // A size that is cut short here is refused before the block is made.
        let size = b.with_constant(IntOp::UMin, size, 1 << 40);
        let args = [b.with_constant(IntOp::Mul, size, width.into()), b.size(16 * i64::from(width))];
        b.support(Routine::Allocate, &args, Type::Ptr)
    }

    fn narrow(b: &mut Builder<'_>, wide: Value, width: u8) -> Value {
        let address = b.as_int(wide);
        b.with_constant(IntOp::UDiv, address, width.into())
    }

    fn allocate_wide(&mut self, inst: Inst) {
        let (function, width) = (&mut self.out.function, self.width);
        let InstData { op, args, results, block, .. } = function.insts[inst].clone();
        let place = function.blocks[block].insts.iter().position(|&it| it == inst).expect("it is in its block");
        let [wide, narrow] = function.insert_at(block, place, |b| {
            let [size, _] = b.size_and_alignment(op, &args);
            let wide = Self::allocate(b, size, width);
            [wide, Self::narrow(b, wide, width)]
        });
        function.redefine(inst, Op::Cast(Cast::Reinterpret), &[narrow]);
        self.wide.insert(results[0], wide);
    }

    /// Makes the wide copies of the blocks from before the loop, and has the pointers that it is given lead into them.
    fn copy_buffers(&mut self) -> Result<(), Obstacle> {
        let Outlined { function, inputs, .. } = &mut *self.out;
        let passed = function.blocks.values().flat_map(|data| &data.exit.edges).flat_map(|edge| &edge.args);
        let is_used =
            FxHashSet::from_iter(function.reachable_insts().flat_map(|data| &data.args).chain(passed).copied());
        let (mut copies, entry) = (FxHashMap::default(), function.entry);
        for (param, input) in function.params().to_vec().into_iter().zip(inputs.clone()) {
            if !self.classes.is_private(param) || !is_used.contains(&param) {
                continue;
            }
            let reach = &self.classes.roots[param];
            let (Input::Value(pointer), Some(&Root::Outside(made)), 1) =
                (input, reach.roots.first(), reach.roots.len())
            else {
                return Err("it writes through a pointer that may lead to one of several buffers");
            };
            inputs.extend([Input::Start { made, pointer }, Input::Size(made)]);
            let [start, size] = [Type::Ptr, Type::I64].map(|ty| function.add_param(entry, ty));
            let base = *copies.entry(made).or_insert_with(|| {
                let wide = Self::allocate(&mut function.at(entry), size, self.width);
                self.memory.buffers.push(Buffer { start, size, wide, element: self.classes.element(param) });
                wide
            });
            // It gets its operand once its own uses have been replaced.
            let moved = function.new_inst(entry, Op::Cast(Cast::Reinterpret), &[]);
            let result = function.add_result(moved, function.ty(param));
            tidy::replace_uses(function, &FxHashMap::from_iter([(param, result)]));
            let mut b = function.at(entry);
            let [address, start] = [param, start].map(|pointer| b.as_int(pointer));
            let distance = b.arithmetic(IntOp::Sub, address, start);
            let wide = b.offset(base, distance, self.width.into());
            let narrow = Self::narrow(&mut b, wide, self.width);
            function.insts[moved].args.push(narrow);
            function.blocks[entry].insts.push(moved);
            self.wide.insert(result, wide);
        }
        Ok(())
    }

    fn redirect(&mut self, inst: Inst) {
        let InstData { op, args, block, .. } = self.out.function.insts[inst].clone();
        if !matches!(op, Op::PopBytes(_)) {
            self.out.function.insts[inst].args[0] = self.widen(args[0]);
        }
        let (function, width) = (&mut self.out.function, self.width);
        if matches!(op, Op::PushBytes(_) | Op::PopBytes(_) | Op::LongSum(LongSum::Take { .. })) {
            let place = function.blocks[block].insts.iter().position(|&it| it == inst).expect("it is in its block");
            let last = args.len() - 1;
            function.insts[inst].args[last] =
                function.insert_at(block, place, |b| b.with_constant(IntOp::Mul, args[last], width.into()));
        }
        self.memory.private.insert(inst);
    }

    /// It is computed where the pointer is, so that a loop that walks with the one walks with the other.
    fn widen(&mut self, pointer: Value) -> Value {
        if let Some(&known) = self.wide.get(&pointer) {
            return known;
        }
        let (data, width) = (self.out.function.def_inst(pointer).cloned(), self.width);
        let moved = match data {
            // A snapshot is read only by offsets from here.
            Some(InstData { op: Op::PopBytes(_), .. }) => return pointer,
            Some(InstData { op: Op::Offset { scale, .. }, args, .. }) => Some((self.widen(args[0]), args[1], scale)),
            _ => None,
        };
        let function = &mut self.out.function;
        let block = function.def_block(pointer).unwrap_or(function.entry);
        let defines = |&inst: &Inst| function.insts[inst].results.contains(&pointer);
        let place = function.blocks[block].insts.iter().position(defines).map_or(0, |place| place + 1);
        let wide = function.insert_at(block, place, |b| match moved {
            Some((base, index, scale)) => b.offset(base, index, scale * i64::from(width)),
            None => {
                let address = b.as_int(pointer);
                let address = b.with_constant(IntOp::Mul, address, width.into());
                b.reinterpret(address, Type::Ptr)
            }
        });
        self.wide.insert(pointer, wide);
        wide
    }
}
