//! Asks early for gathered rows and their adjoints, in a loop that is reversed at once.
//!
//! An iteration that holds both sweeps is too long for the processor to look past, so it would wait for each row.

use super::Transposer;
use crate::ir::cfg::Loop;
use crate::ir::extent::stride;
use crate::ir::induction::{Countdown, countdown, start_of_walk};
use crate::ir::*;
use crate::linearize::linear::Linear;
use std::collections::BTreeSet;

/// The processor notices a longer walk by itself.
const PREFETCHED_LINES: i64 = 4;
const ITERATIONS_AHEAD: i64 = 4;
const PAGE: i64 = 4096;
const DEEPEST: u32 = 6;

impl Transposer<'_, '_, '_> {
    pub(super) fn prefetch_gathered_rows(&mut self, of: Loop) {
        for (inner, _) in self.cfg.loops.iter().filter(|(_, data)| data.parent == Some(of)) {
            let shadow = |op: &Linear| if let Linear::Load { address, .. } = *op { Some(address) } else { None };
            let insts = self.cfg.insts_in(self.function, inner).map(|inst| &self.function.insts[inst]);
            let loads = insts.filter(|data| matches!(data.op, Op::Load(_))).map(|data| data.args[0]);
            let addresses = self.ops_in(inner).filter_map(shadow).chain(loads);
            let starts = addresses.filter_map(|address| start_of_walk(self.function, self.cfg, address, inner));
            let block = self.cfg.preds[self.cfg.loops[inner].header][0];
            for row in starts.filter(|&start| self.is_gathered(start, of, DEEPEST)).collect::<BTreeSet<Value>>() {
                let row = self.ahead(row, of, block).unwrap_or(row);
                let mut b = self.function.at(block);
                for line in 0..PREFETCHED_LINES {
                    let address = b.offset_by(row, 64 * line);
                    b.effect(Op::Prefetch, &[address]);
                }
            }
        }
    }

    /// Computes at the end of `block` what a gathered value will probably be some iterations later.
    fn ahead(&mut self, value: Value, of: Loop, block: Block) -> Option<Value> {
        let Some(data) = self.function.def_inst(value).filter(|_| self.is_gathered(value, of, DEEPEST)).cloned() else {
            return Some(value);
        };
        let op = match data.op {
            Op::Load(_) => return self.load_ahead(&data, of, block),
            Op::Int(op, _) if !op.divides() => Op::Int(op, Wrap::default()),
            Op::Offset { scale, .. } => Op::Offset { scale, wrap: Wrap::default() },
            Op::Cast(_) => data.op,
            _ => return None,
        };
        let args: Option<Values> = data.args.iter().map(|&arg| self.ahead(arg, of, block)).collect();
        let ty = self.function.ty(value);
        Some(self.function.at(block).value(op, &args?, ty))
    }

    /// It looks no further than the last iteration. A panic may come before that, so it also keeps to one page.
    fn load_ahead(&mut self, load: &InstData, of: Loop, block: Block) -> Option<Value> {
        let (cfg, address, ty) = (self.cfg, load.args[0], self.function.ty(load.results[0]));
        let (step, counted) = (stride(self.function, cfg, address, of)?, countdown(self.function, cfg, of)?);
        let Op::Load(access @ Access { space: Space::Primal, ordered: false, .. }) = load.op else { return None };
        if !cfg.dominators.dominates(load.block, cfg.shape(self.function, of).latch)
            || i64::from(access.align) < ty.bytes()
        {
            return None;
        }
        let mut b = self.function.at(block);
        let left = Countdown { start: counted.counter, ..counted }.emit(&mut b);
        let (later, far) = (b.offset_by(address, step.checked_mul(ITERATIONS_AHEAD)?), b.size(ITERATIONS_AHEAD));
        let ([from, to], page) = ([address, later].map(|it| b.as_int(it)), b.size(PAGE));
        let changed = b.arithmetic(IntOp::Xor, from, to);
        let [is_in_loop, is_in_page] =
            [[far, left], [changed, page]].map(|[a, limit]| b.compare(Comparison::ULt, a, limit));
        let is_safe = b.arithmetic(IntOp::And, is_in_loop, is_in_page);
        let address = b.select(is_safe, later, address);
        Some(b.value(Op::Load(Access::primal(access.align)), &[address], ty))
    }

    /// Whether the value comes from something that each iteration loads anew.
    fn is_gathered(&self, value: Value, of: Loop, depth: u32) -> bool {
        let inst = self.function.def_inst(value).filter(|inst| depth > 0 && self.cfg.contains(of, inst.block));
        inst.is_some_and(|inst| match inst.op {
            Op::Load(_) => !self.cfg.is_invariant(self.function, inst.args[0], of),
            _ => inst.args.iter().any(|&arg| self.is_gathered(arg, of, depth - 1)),
        })
    }
}
