//! The numbers that an index or a size may be, read as signed, from the code around it.

use super::fact::Fact;
use super::offsets::{Offsets, gcd};
use crate::ir::cfg::Cfg;
use crate::ir::induction::{countdown, induction, inputs};
use crate::ir::*;

pub struct Numbers<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    /// By value.
    pub facts: &'a [Fact],
    /// Where the number is used; the tests that guard this block bound it.
    pub block: Block,
}

const DEEPEST: u32 = 6;
const FARTHEST_GUARD: usize = 24;

impl Numbers<'_> {
    pub fn of(&self, value: Value) -> Offsets {
        self.at_depth(value, 0)
    }

    fn at_depth(&self, value: Value, depth: u32) -> Offsets {
        if let Some(number) = self.function.as_signed(value) {
            return Offsets::exactly(number);
        }
        let found = match self.function.values[value].def {
            _ if depth > DEEPEST => return Offsets::ANY,
            Def::Constant(Constant::Undefined) => return Offsets::ZERO,
            Def::Constant(_) => return Offsets::ANY,
            Def::Param(block) => self.of_param(value, block, depth + 1),
            Def::Result(inst) => self.of_result(&self.function.insts[inst], depth + 1),
        };
        self.guard(value).and_then(|max| found.within(0, max)).unwrap_or(found)
    }

    fn of_param(&self, value: Value, block: Block, depth: u32) -> Offsets {
        if self.cfg.loop_with_header(block).is_none() {
            let joined = (self.cfg.preds[block].len() <= 4)
                .then(|| inputs(self.function, self.cfg, value).map(|input| self.at_depth(input, depth + 1)));
            return joined.and_then(|all| all.reduce(Offsets::join)).unwrap_or(Offsets::ANY);
        }
        let Some(found) = induction(self.function, self.cfg, value) else { return Offsets::ANY };
        let step = self.at_depth(found.step, depth).times(found.scale);
        let mut steps = Offsets::multiples_of(step.divisor());
        let ty = self.function.ty(value);
        if step.min().is_some_and(|min| min >= 0) && never_wraps(ty, found.wrap) {
            steps = steps.within(0, i64::MAX).unwrap_or(steps);
        }
        let all = self.at_depth(found.start, depth).plus(steps);
        let counted = countdown(self.function, self.cfg, found.of).filter(|countdown| countdown.counter == value);
        let range = counted.and_then(|countdown| countdown.constant_range(self.function));
        let all = range.and_then(|(first, last)| all.within(first.min(last), first.max(last))).unwrap_or(all);
        if never_wraps(ty, found.wrap) { all } else { all.wrapped(ty.bits()) }
    }

    fn of_result(&self, inst: &InstData, depth: u32) -> Offsets {
        let operand = |index: usize| self.at_depth(inst.args[index], depth);
        let constant = inst.args.get(1).and_then(|&value| self.function.as_signed(value));
        let ty = self.function.ty(inst.results[0]);
        let Op::Int(op, wrap) = inst.op else {
            return match inst.op {
                Op::Marker(Marker::Guard) => Offsets::ZERO,
                Op::Select => operand(1).join(operand(2)),
                Op::Cast(Cast::SignExtend | Cast::Freeze) => operand(0),
                Op::Cast(Cast::ZeroExtend) => {
                    let (narrow, bits) = (operand(0), self.function.ty(inst.args[0]).bits());
                    if narrow.min().is_some_and(|min| min >= 0) {
                        return narrow;
                    }
                    let unsigned = narrow.join(narrow.plus(Offsets::exactly(1 << bits.min(62))));
                    unsigned.within(0, (1 << bits.min(62)) - 1).unwrap_or(Offsets::ANY)
                }
                _ => Offsets::ANY,
            };
        };
        let exact = match (op, constant) {
            (IntOp::Add, _) => operand(0).plus(operand(1)),
            (IntOp::Or, _) if wrap.exact => return operand(0).plus(operand(1)),
            (IntOp::Sub, _) => match self.pointer_difference(inst) {
                Some(distance) => return distance,
                None => operand(0).minus(operand(1)),
            },
            (IntOp::Mul, Some(factor)) => operand(0).times(factor),
            (IntOp::Mul, None) => {
                Offsets::multiples_of(operand(0).divisor().checked_mul(operand(1).divisor()).unwrap_or(1))
            }
            (IntOp::Shl, Some(shift @ 0..=32)) => operand(0).times(1 << shift),
            // How LLVM extends the sign of a narrow index and scales it, all in one.
            (IntOp::AShr, Some(shift @ 0..=32)) => {
                return Offsets::multiples_of(
                    1 << operand(0).divisor().trailing_zeros().min(32).saturating_sub(shift as u32),
                );
            }
            (IntOp::And, Some(mask)) if mask != 0 => {
                let aligned = Offsets::multiples_of(1 << mask.trailing_zeros().min(32));
                return if mask > 0 { aligned.within(0, mask).unwrap_or(aligned) } else { aligned };
            }
            (IntOp::URem, Some(divisor @ 1..)) => return Offsets::between(0, divisor - 1),
            (IntOp::UMin, Some(max @ 0..)) => {
                let either = operand(0).join(operand(1)).unbounded();
                return either.within(0, max).unwrap_or(either);
            }
            _ if op.chooses() => return operand(0).join(operand(1)),
            _ => Offsets::ANY,
        };
        if never_wraps(ty, wrap) { exact } else { exact.wrapped(ty.bits()) }
    }

    fn pointer_difference(&self, inst: &InstData) -> Option<Offsets> {
        let [left, right] = [0, 1].map(|index| &self.facts[inst.args[index].as_u32() as usize]);
        if !inst.args.iter().all(|&operand| is_address(self.function, operand)) {
            return None;
        }
        let pairs = left.targets.iter().filter_map(|a| Some((a, right.targets.iter().find(|b| b.object == a.object)?)));
        pairs.map(|(a, b)| a.at.minus(b.at).divisor()).reduce(gcd).map(Offsets::multiples_of)
    }

    /// The largest that the value can be, unsigned, given the branches taken to get here.
    fn guard(&self, value: Value) -> Option<i64> {
        let above = std::iter::successors(Some(self.block), |&block| self.cfg.dominators.parent(block));
        above.take(FARTHEST_GUARD).find_map(|block| {
            let &[pred] = &self.cfg.preds[block][..] else { return None };
            let exit = &self.function.blocks[pred].exit;
            let test = self.function.def_inst(*exit.args.first().filter(|_| exit.kind == ExitKind::Branch)?)?;
            let Op::CompareInts(comparison) = test.op else { return None };
            let bound = self.function.as_signed(test.args[1]).filter(|&bound| test.args[0] == value && bound > 0)?;
            match if exit.edges[0].to == block { comparison } else { comparison.negated() } {
                Comparison::ULt => Some(bound - 1),
                Comparison::ULe => Some(bound),
                _ => None,
            }
        })
    }
}

/// An unsigned number of full width is too large for an index long before it looks negative.
fn never_wraps(ty: Type, wrap: Wrap) -> bool {
    wrap.no_signed || (wrap.no_unsigned && ty.bits() >= 64)
}

/// Whether an integer is plainly a pointer's address.
pub fn is_address(function: &Function, value: Value) -> bool {
    function
        .def_inst(value)
        .is_some_and(|inst| inst.op == Op::Cast(Cast::Reinterpret) && function.ty(inst.args[0]) == Type::Ptr)
}
