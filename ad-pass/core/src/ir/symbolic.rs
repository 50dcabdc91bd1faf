//! Addresses and lengths as sums of values, and proofs that one is at most another.

use super::cfg::Cfg;
use super::induction::{countdown, induction};
use super::*;
use std::collections::BTreeMap;

const DEEPEST: u32 = 8;

/// A constant plus multiples of values. No address computation wraps around.
#[derive(Clone, Default, PartialEq)]
pub struct Sum {
    pub terms: BTreeMap<Value, i64>,
    pub constant: i64,
}

impl Sum {
    pub fn of(function: &Function, value: Value, depth: u32) -> Sum {
        let Some(constant) = function.as_signed(value) else {
            let inst = function.def_inst(value).filter(|_| depth < DEEPEST && function.ty(value).bits() == 64);
            let whole = || Sum { terms: [(value, 1)].into(), constant: 0 };
            return inst.and_then(|inst| Sum::of_result(function, inst, depth + 1)).unwrap_or_else(whole);
        };
        Sum { terms: BTreeMap::new(), constant }
    }

    fn of_result(function: &Function, inst: &InstData, depth: u32) -> Option<Sum> {
        let operand = |index: usize| Sum::of(function, inst.args[index], depth);
        let constant = || function.as_signed(inst.args[1]);
        match inst.op {
            Op::Int(IntOp::Add, _) => operand(0).plus(&operand(1), 1),
            Op::Int(IntOp::Sub, _) => operand(0).plus(&operand(1), -1),
            Op::Offset { scale, .. } => operand(0).plus(&operand(1), scale),
            Op::Int(IntOp::Mul, _) => Sum::default().plus(&operand(0), constant()?),
            Op::Int(IntOp::Shl, _) => {
                Sum::default().plus(&operand(0), 1 << constant().filter(|shift| (0..32).contains(shift))?)
            }
            _ => None,
        }
    }

    pub fn plus(mut self, other: &Sum, times: i64) -> Option<Sum> {
        self.constant = self.constant.checked_add(other.constant.checked_mul(times)?)?;
        for (&value, &factor) in &other.terms {
            let term = self.terms.entry(value).or_default();
            *term = term.checked_add(factor.checked_mul(times)?)?;
        }
        self.terms.retain(|_, factor| *factor != 0);
        Some(self)
    }

    pub fn emit(&self, b: &mut Builder<'_>) -> Value {
        let start = b.size(self.constant);
        self.terms.iter().fold(start, |sum, (&value, &factor)| {
            let value = b.as_int(value);
            let term = b.with_constant(IntOp::Mul, value, factor.into());
            b.arithmetic(IntOp::Add, sum, term)
        })
    }
}

/// What is known on entering a block.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub block: Block,
}

impl Known<'_> {
    /// Writes C's `int`s as the signed numbers that they are, however they were widened. Such a sum cannot be emitted.
    pub fn in_ints(self, sum: &Sum) -> Option<Sum> {
        let start = Sum { terms: BTreeMap::new(), constant: sum.constant };
        sum.terms.iter().try_fold(start, |all, (&value, &factor)| {
            let narrow = self.function.def_inst(value).and_then(|data| match data.op {
                Op::Cast(Cast::SignExtend) => Some(data.args[0]),
                Op::Cast(Cast::ZeroExtend) => Some(data.args[0]).filter(|&it| self.least(it, DEEPEST) >= 0),
                _ => None,
            });
            all.plus(&self.int(narrow.unwrap_or(value)), factor)
        })
    }

    fn int(self, value: Value) -> Sum {
        let with_constant =
            self.function.def_inst(value).filter(|data| data.args.len() == 2 && self.function.ty(value).bits() < 64);
        let simpler = with_constant.and_then(|data| match (data.op, self.function.as_signed(data.args[1])?) {
            // LLVM counts the iterations of a loop as if its guard could have failed.
            (Op::Int(IntOp::SMax | IntOp::UMax, _), floor @ 0..) if self.least(data.args[0], DEEPEST) >= floor => {
                Some(self.int(data.args[0]))
            }
            (Op::Int(IntOp::Add, Wrap { no_signed: true, .. }), constant) => {
                self.int(data.args[0]).plus(&Sum { terms: BTreeMap::new(), constant }, 1)
            }
            _ => None,
        });
        simpler.unwrap_or_else(|| Sum { terms: [(value, 1)].into(), constant: 0 })
    }

    /// A signed number that the value is at least.
    fn least(self, value: Value, depth: u32) -> i64 {
        let (function, cfg) = (self.function, self.cfg);
        let by_definition = function.def_inst(value).filter(|_| depth > 0).and_then(|data| {
            let of = |index: usize| self.least(data.args[index], depth - 1);
            match data.op {
                Op::Int(IntOp::SMax, _) => Some(of(0).max(of(1))),
                Op::Int(IntOp::UMax, _) if of(0).min(of(1)) >= 0 => Some(of(0).max(of(1))),
                Op::Int(IntOp::Add, Wrap { no_signed: true, .. }) if of(0).min(of(1)) > i64::MIN => {
                    of(0).checked_add(of(1))
                }
                _ => None,
            }
        });
        let by_guard = |block: Block| {
            let &[pred] = &cfg.preds[block][..] else { return None };
            let exit = Some(&function.blocks[pred].exit)
                .filter(|it| it.kind == ExitKind::Branch && it.edges[0].to != it.edges[1].to)?;
            let InstData { op: Op::CompareInts(comparison), args, .. } = function.def_inst(exit.args[0])? else {
                return None;
            };
            let limit = function.as_signed(args[1]).filter(|_| args[0] == value)?;
            match if exit.edges[0].to == block { *comparison } else { comparison.negated() } {
                Comparison::SGt => limit.checked_add(1),
                Comparison::SGe => Some(limit),
                _ => None,
            }
        };
        let above = std::iter::successors(Some(self.block), |&block| cfg.dominators.parent(block));
        above.filter_map(by_guard).chain(by_definition).chain(function.as_signed(value)).max().unwrap_or(i64::MIN)
    }

    /// Whether a sum is sure not to be negative. Its terms are replaced by their bounds until none is left.
    pub fn is_at_least_zero(self, sum: &Sum) -> bool {
        self.is_at_least_zero_within(sum, DEEPEST)
    }

    fn is_at_least_zero_within(self, sum: &Sum, depth: u32) -> bool {
        let Some(sum) = self.in_ints(sum).filter(|_| depth > 0) else { return false };
        let bounded = |(&value, &factor): (&Value, &i64)| Some((value, factor, self.bounds(value, factor < 0)?));
        let Some((value, factor, bounds)) = sum.terms.iter().find_map(bounded) else {
            return sum.terms.is_empty() && sum.constant >= 0;
        };
        bounds.iter().any(|bound| {
            let mut rest = sum.clone();
            rest.terms.remove(&value);
            rest.plus(bound, factor).is_some_and(|rest| self.is_at_least_zero_within(&rest, depth - 1))
        })
    }

    /// Of a minimum, or of a counter that rises by one.
    fn bounds(self, value: Value, is_upper: bool) -> Option<Vec<Sum>> {
        let (function, cfg, sum) = (self.function, self.cfg, |value: Value| Sum::of(self.function, value, 0));
        if let Some(data) = function.def_inst(value) {
            let is_least = is_upper && matches!(data.op, Op::Int(IntOp::UMin, _)) && function.ty(value).bits() == 64;
            return is_least.then(|| data.args.iter().map(|&it| sum(it)).collect());
        }
        let rises = |value: Value| {
            induction(function, cfg, value).filter(|it| {
                it.constant_step(function) == Some(1)
                    && function.ty(value) == Type::I64
                    && cfg.contains(it.of, self.block)
            })
        };
        let counter = rises(value)?;
        if !is_upper {
            return Some(vec![sum(counter.start)]);
        }
        let counted = countdown(function, cfg, counter.of).filter(|it| it.comparison == Comparison::Ne)?;
        let mut last =
            sum(counter.start).plus(&sum(counted.bound), 1)?.plus(&sum(rises(counted.counter)?.start), -1)?;
        last.constant -= i64::from(counted.after_step);
        Some(vec![last])
    }
}
