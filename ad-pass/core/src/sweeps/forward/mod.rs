//! Forward mode: runs the [linear operations](crate::linearize::linear) where they stand.

pub mod loops;
mod pattern;

use crate::ir::cfg::Cfg;
use crate::ir::mode::{Direction, Mode};
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized, Sweeps, Tangent, TangentData};
use cranelift_entity::{PrimaryMap, SecondaryMap};

/// Writes the forward function of each. A pattern keeps its sets of inputs in `table`.
pub fn forward_all(all: Vec<(Sweeps, Linearized)>, mode: Mode, table: Table, generated: &mut Generated) {
    let sets = (mode.direction == Direction::Pattern).then_some(table);
    let mut ops = all.iter().flat_map(|(_, code)| code.ops.values().flatten());
    let has_unknowns = ops.any(|op| matches!(op, Linear::Unknown { .. }));
    for (sweeps, mut code) in all {
        let (block, function, tangents) = (code.function.entry, &mut code.function, &code.tangents);
        let (values, params) = Default::default();
        let mut sweep = Sweep { function, tangents, block, values, params, sets, masks: &code.masks, has_unknowns };
        for &param in &code.params {
            sweep.values[param] = Some(sweep.function.add_param(block, tangents[param].ty));
        }
        sweep.declare_params(&code.ops, &code.params_of);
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
    /// For the tangents that edges assign: the block that they are parameters of, and which.
    params: SecondaryMap<Tangent, Option<(Block, usize)>>,
    sets: Option<Table>,
    masks: &'a SecondaryMap<Value, bool>,
    has_unknowns: bool,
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
            let insts = std::mem::take(&mut self.function.blocks[block].insts);
            let mut done = 0;
            for (op, &place) in ops[block].iter().zip(&places[block]) {
                self.function.blocks[block].insts.extend(&insts[std::mem::replace(&mut done, place)..place]);
                self.apply(op, &cfg);
            }
            self.function.blocks[block].insts.extend(&insts[done..]);
        }
        for &result in results {
            let value = self.read_or_zero(result);
            self.function.blocks[self.block].exit.args.push(value);
            self.function.results.push(self.tangents[result].ty);
        }
    }

    /// An edge that assigns nothing passes zero.
    fn declare_params(
        &mut self,
        ops: &SecondaryMap<Block, Vec<Linear>>,
        params_of: &SecondaryMap<Tangent, Option<Value>>,
    ) {
        for (block, ops) in ops.iter() {
            for &(out, _) in ops.iter().flat_map(Linear::moves) {
                let owner = params_of[out].and_then(|it| self.function.def_block(it)).expect("it is a parameter's");
                if self.params[out].is_none() && self.function.blocks[block].exit.edges.iter().any(|it| it.to == owner)
                {
                    self.params[out] = Some((owner, self.function.blocks[owner].params.len()));
                    self.values[out] = Some(self.function.add_param(owner, self.tangents[out].ty));
                }
            }
        }
        for block in self.function.blocks.keys() {
            let mut edges = std::mem::take(&mut self.function.blocks[block].exit.edges);
            for edge in &mut edges {
                let added = self.function.blocks[edge.to].params[edge.args.len()..].to_vec();
                edge.args.extend(added.into_iter().map(|param| self.function.zero(self.function.ty(param))));
            }
            self.function.blocks[block].exit.edges = edges;
        }
    }

    fn assign(&mut self, out: Tangent, input: Option<Tangent>, cfg: &Cfg) {
        let Some((owner, at)) = self.params[out] else {
            // After a loop, a tangent that it carries is what the last iteration has passed on.
            let edges = &self.function.blocks[cfg.preds[self.block][0]].exit.edges;
            let passed = |(owner, at): (Block, usize)| edges.iter().find(|it| it.to == owner).map(|it| it.args[at]);
            return self.values[out] =
                input.and_then(|input| self.params[input].and_then(passed).or(self.values[input]));
        };
        if let Some(value) = input.and_then(|input| self.values[input]) {
            let edges = self.function.blocks[self.block].exit.edges.iter_mut();
            edges.filter(|edge| edge.to == owner).for_each(|edge| edge.args[at] = value);
        }
    }

    fn b(&mut self) -> Builder<'_> {
        self.function.at(self.block)
    }

    fn read_or_zero(&mut self, tangent: Tangent) -> Value {
        self.values[tangent].unwrap_or_else(|| self.function.zero(self.tangents[tangent].ty))
    }

    fn apply(&mut self, op: &Linear, cfg: &Cfg) {
        match *op {
            Linear::Sum { out, ref terms } => {
                let terms: Vec<_> =
                    terms.iter().filter_map(|&(input, slope)| Some((self.values[input]?, slope))).collect();
                self.values[out] = self.sum(&terms, self.tangents[out].ty);
            }
            Linear::Moves(ref moves) => moves.iter().for_each(|&(out, input)| self.assign(out, input, cfg)),
            Linear::Load { out, address, align, .. } => {
                let ty = self.tangents[out].ty;
                self.values[out] = Some(self.b().load_shadow(address, ty, align));
            }
            Linear::Store { address, input, align } => {
                let value = self.read_or_zero(input);
                self.b().store_shadow(address, value, align);
            }
            Linear::AddShared { address, input, may_own } => match self.values[input] {
                Some(amount) if may_own == Access::ALONE.into() => self.b().add_alone(Space::Shadow, address, amount),
                Some(amount) => self.b().add_shared(address, amount, may_own),
                None => {}
            },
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
        if let [(a, Slope::When(condition, side)), (c, other)] = *terms
            && other == Slope::When(condition, !side)
        {
            return Some(if side { self.b().select(condition, a, c) } else { self.b().select(condition, c, a) });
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
