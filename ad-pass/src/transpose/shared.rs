//! Adds to shadows that other rounds of a parallel loop add to as well, by way of `support/pending.rs`.
//!
//! A loop that walks through such a shadow asks once for a dense array to stand in for it, and so still vectorises.

use super::Transposer;
use crate::ir::affine::{in_round, is_walk};
use crate::ir::cfg::Loop;
use crate::ir::extent::stride;
use crate::ir::induction::countdown;
use crate::ir::*;
use crate::parallel::Sharing;

impl Transposer<'_, '_, '_> {
    /// Where the reverse of a load in `block` adds its adjoint, or `None` if that is done.
    pub(super) fn place_to_add(&mut self, address: Value, block: Block, adjoint: Value) -> Option<Value> {
        let Sharing::Rounds { doubts } = self.sharing[address] else { return Some(self.fetch(address)) };
        let width = self.function.ty(adjoint).bytes();
        self.place_in_walk(address, block, width, doubts).or_else(|| {
            let (address, mut b) = (self.fetch(address), self.b());
            let args = [address, b.size(width), b.size(doubts), b.cast(Cast::ResizeFloat, adjoint, Type::F64)];
            b.effect(Op::Support(Routine::AddShared), &args);
            None
        })
    }

    fn place_in_walk(&mut self, address: Value, block: Block, width: i64, doubts: i64) -> Option<Value> {
        let of = self.cfg.innermost[block].filter(|&of| is_walk(self.function, self.cfg, address, of))?;
        let (counted, shape) = (countdown(self.function, self.cfg, of)?, self.cfg.shape(self.function, of));
        // Only an address that is used is sure to lie in the array, and so to tell whose that is.
        let is_whole = self.cfg.dominators.dominates(block, shape.latch);
        if doubts != 0 && !is_whole {
            return None;
        }
        let (known_step, mut b) = (stride(self.function, self.cfg, address, of), self.function.at(shape.preheader));
        let (start, count) = (in_round(&mut b, self.cfg, of, address, 0), counted.emit(&mut b));
        let step = known_step.map(|step| b.size(step)).unwrap_or_else(|| {
            let second = in_round(&mut b, self.cfg, of, address, 1);
            let [first, second] = [start, second].map(|address| b.as_int(address));
            b.arithmetic(IntOp::Sub, second, first)
        });

        let depth = self.cfg.loops[of].depth;
        let ([start, count, step], before, round) = match self.levels[depth].round {
            Some(round) => {
                ([start, count, step].map(|value| self.fetch(value)), self.levels[depth - 1].state.block, round)
            }
            None => ([start, count, step], shape.preheader, self.round_number(of)),
        };
        let mut b = self.function.at(before);
        let [one, zero, dense, doubts, is_whole] = [1, 0, width, doubts, is_whole.into()].map(|number| b.size(number));
        let span = b.support(Routine::SharedSpan, &[start, count, step, one, zero, dense, doubts, is_whole], Type::Ptr);
        let is_own = b.compare(Comparison::Eq, span, start);
        let step = if doubts == zero { dense } else { b.select(is_own, step, dense) };
        let mut b = self.b();
        let distance = b.arithmetic(IntOp::Mul, round, step);
        Some(b.offset(span, distance, 1))
    }

    /// Counts the rounds of a loop that is reversed at once.
    fn round_number(&mut self, of: Loop) -> Value {
        let (latch, mut number) = (self.cfg.shape(self.function, of).latch, None);
        self.carry(of, Type::I64, |this, done| {
            this.function.at(latch).with_constant(IntOp::Add, *number.insert(done), 1)
        });
        number.expect("it was counted")
    }

    /// Changes the `fetched` operands of a matrix product that adds to a shared shadow.
    pub(super) fn redirect_product(&mut self, op: Op, args: &[Value], fetched: &mut [Value]) {
        let Op::CallStrided { float, strides: 2, .. } = op else { return };
        let only_adds = self.function.as_float(args[product::BETA]) == Some(1.0);
        let (Sharing::Rounds { doubts }, true) = (self.sharing[args[product::C]], only_adds) else { return };
        let (rows, columns, mut b) = (fetched[0], fetched[2], self.b());
        let [start, row, column] = [0, 1, 2].map(|part| fetched[product::C + part]);
        let [zero, one, width, doubts] = [0, 1, float.bytes(), doubts].map(|number| b.size(number));

        let is_by_columns = b.compare(Comparison::Eq, row, one);
        let ordered = |b: &mut Builder<'_>, x, y| [b.select(is_by_columns, y, x), b.select(is_by_columns, x, y)];
        let ([lines, count], [line, step]) = (ordered(&mut b, rows, columns), ordered(&mut b, row, column));
        let [line, step] = [line, step].map(|stride| b.arithmetic(IntOp::Mul, stride, width));
        let span = b.support(Routine::SharedSpan, &[start, count, step, lines, line, width, doubts, zero], Type::Ptr);
        let (is_own, dense) = (b.compare(Comparison::Eq, span, start), ordered(&mut b, count, one));
        let matrix = [span, b.select(is_own, row, dense[0]), b.select(is_own, column, dense[1])];
        fetched[product::C..][..3].copy_from_slice(&matrix);
    }
}
