//! Jumps over a reverse loop that would only add zeros, as for all but the winner of a minimum.
//!
//! A batch has several adjoints, and in an inner derivative an adjoint of zero still has a derivative. There the test
//! is whether a choice has made it zero, which then holds in every direction and at every level.

use crate::ir::cfg::Loop;
use crate::ir::*;
use crate::linearize::linear::Linear;
use crate::sweeps::transpose::Transposer;
use crate::sweeps::transpose::counted::Reversed;
use rustc_hash::FxHashMap;

impl Transposer<'_, '_, '_> {
    pub(in crate::sweeps::transpose) fn skip_if_zero(
        &mut self,
        of: Loop,
        before: Block,
        entering: &[Value],
        reversed: &Reversed,
    ) {
        let only_adds =
            self.ops_in(of).all(|op| matches!(op, Linear::Sum { .. } | Linear::Moves(_) | Linear::Load { .. }));
        let assigned = self.assigned_in(of);
        let sources = reversed.carried.iter().zip(entering).filter(|(tangent, _)| assigned.contains(tangent));
        let sources: Vec<Value> =
            sources.map(|(_, &adjoint)| adjoint).filter(|&adjoint| self.function.as_bits(adjoint) != Some(0)).collect();
        let (&[adjoint], true) = (&sources[..], only_adds && !self.whole.settings.on_device) else { return };

        let zero = self.function.zero(self.function.ty(adjoint));
        let test =
            self.function.at(before).inst(Op::CompareFloats(FloatComparison::EQUAL), &[adjoint, zero], &[Type::BOOL]);
        self.skips.push(test);
        let (join, into_loop) = (self.function.new_block(), self.function.blocks[before].exit.edges.remove(0));
        self.function.blocks[before].exit =
            Exit::branch(self.function.insts[test].results[0], Edge { to: join, args: entering.to_vec() }, into_loop);
        self.function.blocks[before].skips = true;
        self.function.blocks[reversed.after].exit = Exit::jump(join, reversed.totals.clone());
        self.state().block = join;
        for (&tangent, &total) in reversed.carried.iter().zip(&reversed.totals) {
            let adjoint = self.function.add_param(join, self.function.ty(total));
            self.state().adjoints.insert(tangent, adjoint);
        }
    }
}

/// Has each of these tests for zero look at the choices instead. The function has all its edges.
pub fn test_choices(function: &mut Function, tests: &[Inst]) {
    let mut preds = FxHashMap::<Block, Vec<(Block, usize)>>::default();
    for (block, data) in &function.blocks {
        data.exit.edges.iter().enumerate().for_each(|(at, edge)| preds.entry(edge.to).or_default().push((block, at)));
    }
    let mut choices = Choices { function, preds, known: FxHashMap::default() };
    for &test in tests {
        let is_dropped = choices.is_dropped(choices.function.insts[test].args[0], Choices::DEEPEST);
        choices.function.redefine(test, Op::Cast(Cast::Reinterpret), &[is_dropped]);
    }
}

struct Choices<'f> {
    function: &'f mut Function,
    /// The edges to each block, by their blocks and numbers.
    preds: FxHashMap<Block, Vec<(Block, usize)>>,
    known: FxHashMap<Value, Value>,
}

impl Choices<'_> {
    const DEEPEST: u32 = 24;

    /// Computes, beside an adjoint, whether it is zero whatever the seeds and slopes are.
    fn is_dropped(&mut self, adjoint: Value, depth: u32) -> Value {
        if let Some(&known) = self.known.get(&adjoint) {
            return known;
        }
        let never = self.function.zero(Type::BOOL);
        let answer = match self.function.values[adjoint].def {
            Def::Constant(constant) => self.function.int(Type::BOOL, (constant == Constant::Bits(0)).into()),
            Def::Param(block) if depth > 0 && self.preds.contains_key(&block) => {
                self.of_param(block, adjoint, depth - 1)
            }
            Def::Result(inst) if depth > 0 => self.of_result(inst, depth - 1).unwrap_or(never),
            _ => never,
        };
        self.known.insert(adjoint, answer);
        answer
    }

    fn of_param(&mut self, block: Block, adjoint: Value, depth: u32) -> Value {
        let at = self.function.blocks[block].params.iter().position(|&it| it == adjoint).expect("it is a parameter");
        let (place, answer) = (self.function.blocks[block].params.len(), self.function.add_param(block, Type::BOOL));
        self.known.insert(adjoint, answer);
        // Each edge gets its place first, since the search may come back to this block.
        let preds = self.preds[&block].clone();
        preds.iter().for_each(|&(pred, edge)| self.function.blocks[pred].exit.edges[edge].args.push(answer));
        for (pred, edge) in preds {
            let given = self.is_dropped(self.function.blocks[pred].exit.edges[edge].args[at], depth);
            self.function.blocks[pred].exit.edges[edge].args[place] = given;
        }
        answer
    }

    fn of_result(&mut self, inst: Inst, depth: u32) -> Option<Value> {
        let InstData { op, args, block, .. } = self.function.insts[inst].clone();
        let mut of = |index: usize| self.is_dropped(args[index], depth);
        let (op, args) = match op {
            Op::Select => (op, vec![args[0], of(1), of(2)]),
            Op::Math(Math::Add, FastMath::ADJOINT) => (Op::Int(IntOp::And, Wrap::default()), vec![of(0), of(1)]),
            // A slope's other products have an ordinary number for their second operand, or a first that is no zero.
            Op::Math(Math::Mul | Math::Div, FastMath::CONTRACT)
            | Op::Math(Math::Scale | Math::ScaleDown | Math::ScaleEither | Math::Neg, _)
            | Op::Cast(Cast::ResizeFloat) => return Some(of(0)),
            _ => return None,
        };
        let place = self.function.blocks[block].insts.iter().position(|&it| it == inst)?;
        Some(self.function.insert_at(block, place, |b| b.value(op, &args, Type::BOOL)))
    }
}
