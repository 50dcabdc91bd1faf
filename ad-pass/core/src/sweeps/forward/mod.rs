//! Forward mode: runs the [linear operations](crate::linearize::linear) where they stand.

mod pattern;

use crate::ir::cfg::Cfg;
use crate::ir::mode::{Direction, Mode};
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized, Sweeps, Tangent, TangentData};
use crate::options::Options;
use cranelift_entity::{PrimaryMap, SecondaryMap};

/// Writes the forward function of each. A pattern keeps its sets of inputs in `table`.
pub fn forward_all(
    all: Vec<(Sweeps, Linearized)>,
    mode: Mode,
    table: Table,
    options: Options,
    generated: &mut Generated,
) {
    let sets = (mode.direction == Direction::Pattern).then_some(table);
    let may_pair = !mode.is_batch_or_inner() && !options.tuning.fast_math;
    let mut ops = all.iter().flat_map(|(_, code)| code.ops.values().flatten());
    let has_unknowns = ops.any(|op| matches!(op, Linear::Unknown { .. }));
    for (sweeps, mut code) in all {
        let (block, function, tangents) = (code.function.entry, &mut code.function, &code.tangents);
        let (values, variables) = Default::default();
        let mut sweep = Sweep {
            function,
            tangents,
            block,
            values,
            variables,
            sets,
            masks: &code.masks,
            has_unknowns,
            may_pair,
            is_scalar: false,
        };
        for &param in &code.params {
            sweep.values[param] = Some(sweep.function.add_param(block, tangents[param].ty));
        }
        sweep.run(&code.ops, &code.places, &code.results);
        code.function.name.insert_str(0, "tangent.");
        generated.functions[sweeps.forward] = code.function;
    }
}

struct Sweep<'a> {
    function: &'a mut Function,
    tangents: &'a PrimaryMap<Tangent, TangentData>,
    block: Block,
    /// `None` is zero, and costs no code.
    values: SecondaryMap<Tangent, Option<Value>>,
    /// The stack slots of tangents that are assigned more than once. LLVM turns them into phis.
    variables: SecondaryMap<Tangent, Option<Value>>,
    sets: Option<Table>,
    masks: &'a SecondaryMap<Value, bool>,
    has_unknowns: bool,
    /// Two terms may become an [`Op::ScaledPair`].
    may_pair: bool,
    /// The block is in a loop that carries a float, whose strict order LLVM must keep.
    is_scalar: bool,
}

impl Sweep<'_> {
    fn run(
        &mut self,
        ops: &SecondaryMap<Block, Vec<Linear>>,
        places: &SecondaryMap<Block, Vec<usize>>,
        results: &[Tangent],
    ) {
        let cfg = Cfg::new(self.function);
        for &block in &cfg.order {
            self.block = block;
            let mut carried =
                cfg.innermost[block].into_iter().flat_map(|of| &self.function.blocks[cfg.loops[of].header].params);
            self.is_scalar = carried.any(|&param| self.function.ty(param).is_float());
            let insts = std::mem::take(&mut self.function.blocks[block].insts);
            if block == self.function.entry {
                self.declare_variables(ops);
            }
            let mut done = 0;
            for (op, &place) in ops[block].iter().zip(&places[block]) {
                self.function.blocks[block].insts.extend(&insts[std::mem::replace(&mut done, place)..place]);
                self.apply(op);
            }
            self.function.blocks[block].insts.extend(&insts[done..]);
        }
        for &result in results {
            let value = self.read_or_zero(result);
            self.function.blocks[self.block].exit.args.push(value);
            self.function.results.push(self.tangents[result].ty);
        }
    }

    fn declare_variables(&mut self, ops: &SecondaryMap<Block, Vec<Linear>>) {
        let moves = ops.values().flatten().map(Linear::moves);
        for &(out, _) in moves.flatten() {
            if self.variables[out].is_none() {
                let size = self.tangents[out].ty.bytes();
                self.variables[out] = Some(self.b().new_shadow(Op::Stack { size, align: 8 }, &[]));
            }
        }
    }

    fn b(&mut self) -> Builder<'_> {
        self.function.at(self.block)
    }

    fn read(&mut self, tangent: Tangent) -> Option<Value> {
        let ty = self.tangents[tangent].ty;
        self.variables[tangent].map(|slot| self.b().load_shadow(slot, ty, 4)).or(self.values[tangent])
    }

    fn read_or_zero(&mut self, tangent: Tangent) -> Value {
        self.read(tangent).unwrap_or_else(|| self.function.zero(self.tangents[tangent].ty))
    }

    fn apply(&mut self, op: &Linear) {
        match *op {
            Linear::Sum { out, ref terms } => {
                let terms: Vec<_> =
                    terms.iter().filter_map(|&(input, slope)| Some((self.read(input)?, slope))).collect();
                self.values[out] = self.sum(&terms, self.tangents[out].ty);
            }
            Linear::Moves(ref moves) => {
                let inputs: Vec<_> = moves.iter().map(|(_, input)| input.and_then(|input| self.read(input))).collect();
                for (&(out, _), input) in moves.iter().zip(inputs) {
                    let value = input.unwrap_or_else(|| self.function.zero(self.tangents[out].ty));
                    let slot = self.variables[out].expect("it was declared");
                    self.b().store_shadow(slot, value, 4);
                }
            }
            Linear::Load { out, address, align, .. } => {
                let ty = self.tangents[out].ty;
                self.values[out] = Some(self.b().load_shadow(address, ty, align));
            }
            Linear::Store { address, input, align } => {
                let value = self.read_or_zero(input);
                self.b().store_shadow(address, value, align);
            }
            Linear::AddShared { address, input, may_own } => {
                if let Some(amount) = self.read(input) {
                    self.b().add_shared(address, amount, may_own);
                }
            }
            Linear::Seed { .. } => {}
            Linear::Output { input, address } => self.output(input, address),
            // NaN follows the tangent wherever it goes, and is dropped with it.
            Linear::Unknown { out, when, text } => {
                let (is_pattern, mut b) = (self.sets.is_some(), self.b());
                b.effect(Op::Support(Routine::NoteUnknown), &[when, text]);
                let unknown = b.function.float(Type::F64, if is_pattern { pattern::UNKNOWN } else { f64::NAN });
                let is_unknown = b.is_nonzero(when);
                self.values[out] = Some(b.value_or_zero(is_unknown, unknown));
            }
            Linear::Forbid { input, when, text } => {
                let tangent = self.read_or_zero(input);
                self.b().effect(Op::Support(Routine::FailUnlessZero), &[when, text, tangent]);
            }
            Linear::Range { op, ref args } => _ = self.b().effect(op, args),
            Linear::Through { inst, ref outs, ref inputs, .. } => {
                let args: Values = inputs.iter().map(|&input| self.read_or_zero(input)).collect();
                self.function.insts[inst].args.extend(args);
                for &out in outs {
                    self.values[out] = Some(self.function.add_result(inst, self.tangents[out].ty));
                }
            }
        }
    }

    fn sum(&mut self, terms: &[(Value, Slope)], ty: Type) -> Option<Value> {
        if let Some(table) = self.sets {
            let masks = self.masks;
            return pattern::union(&mut self.b(), table, masks, terms, ty);
        }
        if let (&[(a, Slope::Times(b)), (c, Slope::Times(d))], true) = (terms, self.may_pair && self.is_scalar) {
            return Some(self.b().value(Op::ScaledPair, &[a, b, c, d], ty));
        }
        let mut b = self.b();
        terms.iter().fold(None, |total, &(tangent, slope)| {
            let term = slope.apply(&mut b, tangent);
            let term = b.cast(Cast::ResizeFloat, term, ty);
            Some(total.map_or(term, |total| b.add_adjoints(total, term)))
        })
    }

    fn output(&mut self, input: Tangent, address: Value) {
        let (tangent, is_pattern) = (self.read_or_zero(input), self.sets.is_some());
        if self.has_unknowns {
            let mut b = self.b();
            let number = if is_pattern { pattern::nan_if_unknown(&mut b, tangent) } else { tangent };
            let number = b.cast(Cast::ResizeFloat, number, Type::F64);
            b.effect(Op::Support(Routine::FailIfUnknown), &[number]);
        }
        // The body may have made this memory itself.
        self.b().effect(Op::Store(Access::primal(1)), &[address, tangent]);
    }
}
