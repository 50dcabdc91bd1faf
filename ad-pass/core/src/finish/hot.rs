//! Chooses the functions that are worth compiling a second time, for a processor with wide vectors.

use crate::ir::cfg::{Cfg, Loop};
use crate::ir::induction::countdown;
use crate::ir::*;
use rustc_hash::FxHashSet;

/// A larger function takes too long to compile even once.
const MOST_INSTRUCTIONS: usize = 10_000;
const FEW_ITERATIONS: u64 = 8;

pub fn functions(generated: &Generated) -> FxHashSet<FuncId> {
    generated.functions.iter().filter(|(_, function)| is_hot(function)).map(|(id, _)| id).collect()
}

fn is_hot(function: &Function) -> bool {
    if function.kind == FunctionKind::Lanes || function.insts.len() > MOST_INSTRUCTIONS {
        return false;
    }
    // It may be the program's own vector, which other features would pass in other registers.
    if function.values.values().any(|data| matches!(data.ty, Type::Int(129..))) {
        return false;
    }
    let cfg = Cfg::new(function);
    let is_left_over =
        |of: Loop| cfg.loops_around(cfg.loops[of].header).any(|it| function.in_lanes.contains(&cfg.loops[it].header));
    cfg.loops.keys().any(|of| may_gain(function, &cfg, of) && !is_left_over(of))
}

/// Whether LLVM may vectorise the loop.
fn may_gain(function: &Function, cfg: &Cfg, of: Loop) -> bool {
    let mut ops = cfg.insts_in(function, of).map(|inst| function.insts[inst].op);
    let is_short = || {
        countdown(function, cfg, of)
            .and_then(|it| it.constant_iterations(function, cfg))
            .is_some_and(|it| it <= FEW_ITERATIONS)
    };
    let is_call = |op: Op| matches!(op, Op::Call(_) | Op::CallGenerated(_) | Op::Table { .. });
    cfg.is_innermost(of)
        && !cfg.insts_in(function, of).any(|inst| is_call(function.insts[inst].op))
        && ops.any(|op| matches!(op, Op::Math(..)))
        && !(cfg.is_normal(function, of) && is_short())
}
