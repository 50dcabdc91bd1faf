//! The bytes that an access covers, over all iterations of the loop around it, as sums of values.

use super::cfg::{Cfg, Loop};
use super::induction::{countdown, induction};
use super::*;
use std::collections::BTreeMap;

const DEEPEST: u32 = 8;

/// A constant plus multiples of values. No address computation wraps around.
#[derive(Clone, Default, PartialEq)]
struct Sum {
    terms: BTreeMap<Value, i64>,
    constant: i64,
}

impl Sum {
    fn of(function: &Function, value: Value, depth: u32) -> Sum {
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

    fn plus(mut self, other: &Sum, times: i64) -> Option<Sum> {
        self.constant = self.constant.checked_add(other.constant.checked_mul(times)?)?;
        for (&value, &factor) in &other.terms {
            let term = self.terms.entry(value).or_default();
            *term = term.checked_add(factor.checked_mul(times)?)?;
        }
        self.terms.retain(|_, factor| *factor != 0);
        Some(self)
    }

    fn emit(&self, b: &mut Builder<'_>) -> Value {
        let start = b.size(self.constant);
        self.terms.iter().fold(start, |sum, (&value, &factor)| {
            let value = b.as_int(value);
            let term = b.with_constant(IntOp::Mul, value, factor.into());
            b.arithmetic(IntOp::Add, sum, term)
        })
    }

    /// Whether it is sure not to be negative, given that a minimum is at most either operand.
    fn is_at_least_zero(&self, function: &Function) -> bool {
        let mut minimums = self.terms.iter().filter(|term| *term.1 < 0).filter_map(|(&value, &factor)| {
            let inst = function.def_inst(value).filter(|inst| matches!(inst.op, Op::Int(IntOp::UMin, _)))?;
            Some((value, factor, inst))
        });
        let Some((value, factor, inst)) = minimums.next() else { return self.terms.is_empty() && self.constant >= 0 };
        inst.args.iter().any(|&bound| {
            let mut rest = self.clone();
            rest.terms.remove(&value);
            rest.plus(&Sum::of(function, bound, 0), factor).is_some_and(|rest| rest.is_at_least_zero(function))
        })
    }
}

/// How many bytes `to` is past `from`, if that is a constant.
pub fn distance(function: &Function, from: Value, to: Value) -> Option<i64> {
    let gap = Sum::of(function, to, 0).plus(&Sum::of(function, from, 0), -1)?;
    gap.terms.is_empty().then_some(gap.constant)
}

/// Whether an address is computed from values of before the loop, by offsets alone.
pub fn is_fixed(function: &Function, cfg: &Cfg, address: Value, of: Loop) -> bool {
    cfg.is_invariant(function, address, of)
        || function.def_inst(address).is_some_and(|inst| {
            matches!(inst.op, Op::Offset { .. }) && inst.args.iter().all(|&arg| is_fixed(function, cfg, arg, of))
        })
}

/// How many bytes an address moves in each iteration, if that is a constant.
pub fn stride(function: &Function, cfg: &Cfg, address: Value, of: Loop) -> Option<i64> {
    let mut moving =
        Sum::of(function, address, 0).terms.into_iter().filter(|term| !cfg.is_invariant(function, term.0, of));
    moving.try_fold(0i64, |stride, (value, factor)| {
        let walk = induction(function, cfg, value).filter(|walk| walk.of == of)?;
        stride.checked_add(walk.constant_step(function)?.checked_mul(factor)?)
    })
}

/// The start and size of what `count` copies of a range cover, when each lies `step` bytes from the last.
pub fn repeated(b: &mut Builder<'_>, [start, size]: [Value; 2], count: Value, step: Value) -> [Value; 2] {
    let steps = b.with_constant(IntOp::Sub, count, 1);
    let distance = b.arithmetic(IntOp::Mul, steps, step);
    let [below, above] = [IntOp::SMin, IntOp::SMax].map(|side| b.with_constant(side, distance, 0));
    let spread = b.arithmetic(IntOp::Sub, above, below);
    [b.offset(start, below, 1), b.arithmetic(IntOp::Add, size, spread)]
}

pub struct Extent {
    first: Sum,
    end: Sum,
    /// The write leaves no gaps, and is sure to cover it all once `guard` has run.
    is_dense: bool,
    /// The last block before the write, or before its loop.
    pub guard: Block,
}

/// `None` unless the access is alone or walks upwards in a counted loop. A loop around `outside` does not count.
pub fn extent(function: &Function, cfg: &Cfg, access: Inst, outside: Block) -> Option<Extent> {
    let data = &function.insts[access];
    let size = match data.op {
        Op::Load(_) => Sum { terms: BTreeMap::new(), constant: function.ty(data.results[0]).bytes() },
        Op::Store(_) => Sum { terms: BTreeMap::new(), constant: function.ty(data.args[1]).bytes() },
        Op::Copy { .. } | Op::Fill(_) => Sum::of(function, data.args[2], 0),
        _ => return None,
    };
    let address = Sum::of(function, data.args[0], 0);
    let Some(of) = cfg.innermost[data.block].filter(|&of| {
        !cfg.contains(of, outside) && address.terms.keys().any(|&value| !cfg.is_invariant(function, value, of))
    }) else {
        return Some(Extent {
            end: address.clone().plus(&size, 1)?,
            first: address,
            is_dense: true,
            guard: data.block,
        });
    };

    let (mut first, stride) = (Sum { terms: BTreeMap::new(), ..address }, stride(function, cfg, data.args[0], of)?);
    for (&value, &factor) in &address.terms {
        let walk = induction(function, cfg, value).filter(|walk| walk.of == of);
        first = first.plus(&Sum::of(function, walk.map_or(value, |walk| walk.start), 0), factor)?;
    }
    let counted = countdown(function, cfg, of).filter(|it| it.comparison == Comparison::Ne && it.step > 0)?;
    if stride <= 0 || stride % counted.step != 0 || function.ty(counted.counter).bits() != 64 {
        return None;
    }
    let travelled = Sum::of(function, counted.bound, 0).plus(&Sum::of(function, counted.start, 0), -1)?;
    let mut end = first.clone().plus(&travelled, stride / counted.step)?.plus(&size, 1)?;
    end.constant -= if counted.after_step { stride } else { 0 };
    let shape = cfg.shape(function, of);
    let is_dense =
        size.terms.is_empty() && size.constant == stride && cfg.dominators.dominates(data.block, shape.latch);
    Some(Extent { first, end, is_dense, guard: shape.preheader })
}

impl Extent {
    /// Whether the access walks through an array with no gaps, from the same place in each iteration of `outer`.
    pub fn is_walk_in(&self, function: &Function, cfg: &Cfg, outer: Loop) -> bool {
        self.is_dense && self.first.terms.keys().all(|&value| cfg.is_invariant(function, value, outer))
    }

    pub fn emit_first(&self, b: &mut Builder<'_>) -> Value {
        let address = self.first.emit(b);
        b.reinterpret(address, Type::Ptr)
    }

    pub fn emit_size(&self, b: &mut Builder<'_>) -> Value {
        let [first, end] = [&self.first, &self.end].map(|address| address.emit(b));
        b.arithmetic(IntOp::Sub, end, first)
    }

    /// Whether this write has covered all that `part` writes, by the time that `part` runs.
    pub fn covers(&self, part: &Extent, function: &Function, cfg: &Cfg) -> bool {
        let is_ordered =
            |low: &Sum, high: &Sum| high.clone().plus(low, -1).is_some_and(|gap| gap.is_at_least_zero(function));
        self.is_dense
            && is_ordered(&self.first, &part.first)
            && is_ordered(&part.end, &self.end)
            && (cfg.dominators.dominates(self.guard, part.guard) || self.is_skipped_only_if_empty(part, function, cfg))
    }

    /// Whether the write's one guard tests for an empty range, and runs before `part`.
    fn is_skipped_only_if_empty(&self, part: &Extent, function: &Function, cfg: &Cfg) -> bool {
        let skipped = || {
            let mut block = self.guard;
            let (test, edge) = loop {
                let &[pred] = &cfg.preds[block][..] else { return None };
                match &function.blocks[pred].exit {
                    exit if exit.kind == ExitKind::Jump => block = pred,
                    exit if exit.kind == ExitKind::Branch && cfg.dominators.dominates(pred, part.guard) => {
                        break (function.def_inst(exit.args[0])?, usize::from(exit.edges[0].to != block));
                    }
                    _ => return None,
                }
            };
            if test.op != Op::CompareInts([Comparison::Ne, Comparison::Eq][edge]) {
                return None;
            }
            let tested = Sum::of(function, test.args[0], 0).plus(&Sum::of(function, test.args[1], 0), -1)?;
            let length = self.end.clone().plus(&self.first, -1)?;
            let (value, factor) = tested.terms.first_key_value()?;
            Some(Sum::default().plus(&tested, length.terms.get(value)? / factor)? == length)
        };
        skipped() == Some(true)
    }
}
