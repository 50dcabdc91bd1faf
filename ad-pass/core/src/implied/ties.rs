//! `a == b` is a tie, as in a search for the greatest, unless it chooses a formula of both. Then it is a special case
//! of that formula, as in a divided difference.

use super::equalities::{mark_result, singles_out};
use super::uses::Uses;
use crate::ir::*;

pub fn mark(function: &mut Function) {
    let is_tie = |inst: &Inst| {
        let data = &function.insts[*inst];
        matches!(data.op, Op::CompareFloats(comparison) if singles_out(comparison.outcomes()))
            && data.args[0] != data.args[1]
            && data.args.iter().all(|&arg| function.def_block(arg).is_some())
    };
    let insts = function.reachable().into_iter().flat_map(|block| &function.blocks[block].insts);
    let mut ties = Vec::from_iter(insts.copied().filter(is_tie));
    if ties.is_empty() {
        return;
    }
    let uses = Uses::new(function);
    ties.retain(|&tie| {
        let [of_first, of_second] = [0, 1].map(|index| uses.computed_from(&[function.insts[tie].args[index]]));
        let mut of_both = &of_first & &of_second;
        of_both.retain(|&value| function.def_inst(value).is_some_and(|data| matches!(data.op, Op::Math(..))));
        uses.is_more_than_compared(&uses.meetings(tie, &uses.decided_by(tie), &of_both))
    });
    for tie in ties {
        let floats = function.insts[tie].args.clone();
        mark_result(function, tie, |b, _| [b.math(Math::Sub, &floats), b.function.zero(b.ty(floats[0]))]);
    }
}
