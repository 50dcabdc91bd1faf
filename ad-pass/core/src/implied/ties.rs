//! `a == b` is a tie, as in a search for the greatest, unless the code also computes with `a - b`. Then it is a special
//! case of that formula, as in a divided difference.

use super::equalities::{mark_result, singles_out};
use super::uses::Uses;
use crate::ir::*;
use rustc_hash::FxHashMap;

pub fn mark(function: &mut Function) {
    let pair = |data: &InstData| [data.args[0].min(data.args[1]), data.args[0].max(data.args[1])];
    let (mut differences, mut tests) = (FxHashMap::<_, Vec<Value>>::default(), Vec::new());
    for inst in function.reachable().into_iter().flat_map(|block| &function.blocks[block].insts) {
        let data = &function.insts[*inst];
        match data.op {
            _ if data.args.iter().any(|&arg| function.as_bits(arg).is_some()) => {}
            Op::Math(Math::Sub, _) => differences.entry(pair(data)).or_default().push(data.results[0]),
            Op::CompareFloats(comparison) if singles_out(comparison.outcomes()) => {
                tests.push((*inst, pair(data)));
            }
            _ => {}
        }
    }
    tests.retain(|(_, floats)| differences.contains_key(floats));
    if tests.is_empty() {
        return;
    }
    let uses = Uses::new(function);
    tests.retain(|(_, floats)| uses.is_more_than_compared(&differences[floats]));
    for (inst, floats) in tests {
        mark_result(function, inst, |b, _| [b.math(Math::Sub, &floats), b.function.zero(b.ty(floats[0]))]);
    }
}
