//! Batches: widens a finished derivative, of either mode, from one direction to several.
//!
//! The primal code and the tape stay single. A value that differs by direction becomes a vector or several values, its
//! *parts*, of which the first is the original.

mod apart;
mod interleaved;
mod spread;

use super::Purpose;
use crate::ir::mode::Mode;
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use spread::Place;

/// Interleaved tangents become vectors, unless the code is to be differentiated again.
pub fn widen(single: &Generated, mode: Mode, purpose: Purpose) -> Generated {
    let per_direction = spread::per_direction(single);
    let granule = interleaved::granule(single);
    let mut wide = single.clone();
    for (id, function) in wide.functions.iter_mut() {
        let (block, vectors) = (function.entry, purpose == Purpose::Run && !mode.apart);
        let parts = SecondaryMap::new();
        Widener { single, id, function, block, mode, vectors, granule, per_direction: &per_direction, parts }.run();
    }
    wide
}

struct Widener<'a> {
    single: &'a Generated,
    id: FuncId,
    function: &'a mut Function,
    block: Block,
    mode: Mode,
    vectors: bool,
    granule: i64,
    per_direction: &'a FxHashSet<Place>,
    /// Empty for a value that has only itself.
    parts: SecondaryMap<Value, Values>,
}

impl Widener<'_> {
    fn run(&mut self) {
        let single = &self.single.functions[self.id];
        let order = single.reachable();
        for &block in &order {
            self.define(&single.blocks[block].params, |function, ty| function.add_param(block, ty));
        }
        let returned = spread::returned(self.id, single.results.len());
        for (index, (&ty, place)) in single.results.iter().zip(&returned).enumerate() {
            if self.per_direction.contains(place) {
                self.function.results[index] = self.part_type(ty);
                self.function.results.extend(vec![ty; self.part_count(ty) - 1]);
            }
        }
        for block in order {
            self.block = block;
            for inst in std::mem::take(&mut self.function.blocks[block].insts) {
                self.instruction(inst, &single.insts[inst]);
            }
            let exit = &single.blocks[block].exit;
            for (number, edge) in exit.edges.iter().enumerate() {
                let args = self.pass(&edge.args, &spread::values(self.id, &single.blocks[edge.to].params));
                self.function.blocks[block].exit.edges[number].args = args.into_vec();
            }
            if exit.kind == ExitKind::Return {
                self.function.blocks[block].exit.args = self.pass(&exit.args, &returned);
            }
        }
    }

    fn instruction(&mut self, inst: Inst, data: &InstData) {
        let places = match data.op {
            Op::CallGenerated(callee) => spread::values(callee, self.single.functions[callee].params()),
            Op::Push { channel, .. } | Op::Pop(channel) => spread::saved(channel, data.args.len()),
            Op::Reserve { .. } if self.mode.apart => return self.keep_with_size_scaled(inst, 0),
            Op::Support(Routine::LoopTangent | Routine::LoopReverse) => return self.end_loop(inst, data),
            _ if !data.makes_shadow && !data.args.iter().any(|&arg| self.differs(arg)) => return self.keep(inst),
            _ if self.mode.apart => return self.apart(inst, data),
            _ => return self.interleaved(inst, data),
        };
        self.function.insts[inst].args = self.pass(&data.args, &places);
        self.keep(inst);
        self.define(&data.results, |function, ty| function.add_result(inst, ty));
    }

    fn b(&mut self) -> Builder<'_> {
        self.function.at(self.block)
    }

    fn width(&self) -> usize {
        self.mode.width.into()
    }

    /// The type that a value had before.
    fn single_type(&self, value: Value) -> Type {
        self.single.functions[self.id].ty(value)
    }

    fn differs(&self, value: Value) -> bool {
        self.per_direction.contains(&Place::Value(self.id, value))
    }

    fn part_count(&self, ty: Type) -> usize {
        if self.mode.apart || (ty.is_float() && !self.vectors) { self.width() } else { 1 }
    }

    fn part_type(&self, ty: Type) -> Type {
        ty.in_lanes(self.mode.width).filter(|_| ty.is_float() && self.vectors).unwrap_or(ty)
    }

    /// Gives parameters or results their parts. The new ones come after all the old.
    fn define(&mut self, values: &[Value], mut add: impl FnMut(&mut Function, Type) -> Value) {
        for &value in values {
            if self.differs(value) {
                let ty = self.single_type(value);
                self.function.values[value].ty = self.part_type(ty);
                let more: Values = (1..self.part_count(ty)).map(|_| add(self.function, ty)).collect();
                self.parts[value] = [value].into_iter().chain(more).collect();
            }
        }
    }

    /// The arguments for places that were given their parts by `define`.
    fn pass(&mut self, args: &[Value], places: &[Place]) -> Values {
        let mut passed = Values::from_slice(args);
        for (index, (&arg, place)) in args.iter().zip(places).enumerate() {
            if self.per_direction.contains(place) {
                passed[index] = self.part(arg, 0);
                passed.extend((1..self.part_count(self.single_type(arg))).map(|direction| self.part(arg, direction)));
            }
        }
        passed
    }

    /// A value that is the same in all directions is each of its own parts.
    fn part(&mut self, value: Value, direction: usize) -> Value {
        let (ty, part) = (self.part_type(self.single_type(value)), self.parts[value].get(direction).copied());
        self.b().cast(Cast::Splat, part.unwrap_or(value), ty)
    }

    fn keep(&mut self, inst: Inst) {
        self.function.blocks[self.block].insts.push(inst);
    }

    fn keep_with_size_scaled(&mut self, inst: Inst, operand: usize) {
        let (size, width) = (self.function.insts[inst].args[operand], self.mode.width);
        self.function.insts[inst].args[operand] = self.b().with_constant(IntOp::Mul, size, width.into());
        self.keep(inst);
    }

    /// Runs the instruction once for each direction, on the operands that `args` gives.
    fn repeat(&mut self, inst: Inst, data: &InstData, mut args: impl FnMut(&mut Self, usize) -> Values) {
        let types: Vec<Type> = data.results.iter().map(|&result| self.single_type(result)).collect();
        self.function.insts[inst].args = args(self, 0);
        self.keep(inst);
        let mut parts = data.results.clone();
        for direction in 1..self.width() {
            let args = args(self, direction);
            let copy = self.b().inst(data.op, &args, &types);
            self.function.insts[copy].unwind = self.function.insts[inst].unwind.clone();
            parts.extend(self.function.insts[copy].results.clone());
        }
        data.results.iter().for_each(|&result| self.parts[result] = parts.clone());
    }

    fn repeat_on_parts(&mut self, inst: Inst, data: &InstData) {
        self.repeat(inst, data, |this, direction| data.args.iter().map(|&arg| this.part(arg, direction)).collect());
    }

    /// Likewise, for an access whose directions lie `step` bytes apart.
    fn repeat_along(&mut self, inst: Inst, data: &InstData, step: i64) {
        self.repeat(inst, data, |this, direction| {
            let address = this.b().offset_by(data.args[0], direction as i64 * step);
            [address].into_iter().chain(data.args[1..].iter().map(|&arg| this.part(arg, direction))).collect()
        });
    }
}
