//! The bytes that an access covers, over all iterations of the loop around it, as sums of values.

use super::cfg::{Cfg, Loop};
use super::induction::{countdown, induction};
use super::symbolic::{Known, Sum};
use super::*;
use std::collections::BTreeMap;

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
    /// Where the first iteration ends, if that may run although it starts past `end`.
    first_end: Option<Sum>,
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
            first_end: None,
            is_dense: true,
            guard: data.block,
        });
    };

    let (mut first, stride) = (Sum { terms: BTreeMap::new(), ..address }, stride(function, cfg, data.args[0], of)?);
    for (&value, &factor) in &address.terms {
        let walk = induction(function, cfg, value).filter(|walk| walk.of == of);
        first = first.plus(&Sum::of(function, walk.map_or(value, |walk| walk.start), 0), factor)?;
    }
    let counted = countdown(function, cfg, of).filter(|it| it.step > 0)?;
    if stride <= 0 || stride % counted.step != 0 || function.ty(counted.counter).bits() != 64 {
        return None;
    }
    let travelled = Sum::of(function, counted.bound, 0).plus(&Sum::of(function, counted.start, 0), -1)?;
    let mut end = first.clone().plus(&travelled, stride / counted.step)?.plus(&size, 1)?;
    end.constant -= if counted.after_step { stride } else { 0 };
    let shape = cfg.shape(function, of);
    let is_dense =
        size.terms.is_empty() && size.constant == stride && cfg.dominators.dominates(data.block, shape.latch);
    let first_end = if counted.comparison == Comparison::Ne { None } else { Some(first.clone().plus(&size, 1)?) };
    Some(Extent { first, end, first_end, is_dense, guard: shape.preheader })
}

impl Extent {
    /// Whether the access walks through an array with no gaps, from the same place in each iteration of `outer`.
    pub fn is_walk_in(&self, function: &Function, cfg: &Cfg, outer: Loop) -> bool {
        self.is_dense
            && self.first_end.is_none()
            && self.first.terms.keys().all(|&value| cfg.is_invariant(function, value, outer))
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
        let [own, theirs] = [self.guard, part.guard].map(|block| Known { function, cfg, block });
        let is_ordered = |(low, known): (&Sum, Known<'_>), (high, other): (&Sum, Known<'_>)| {
            let gap = || other.in_ints(high)?.plus(&known.in_ints(low)?, -1);
            gap().is_some_and(|gap| theirs.is_at_least_zero(&gap))
        };
        self.is_dense
            && is_ordered((&self.first, own), (&part.first, theirs))
            && [&part.end].into_iter().chain(&part.first_end).all(|end| is_ordered((end, theirs), (&self.end, own)))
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
