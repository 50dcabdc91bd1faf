//! Addresses that move by the same number of bytes in each round of a loop, which need not be a constant.

use super::cfg::{Cfg, Loop};
use super::induction::induction;
use super::*;

const DEEPEST: u32 = 10;

/// Whether `value` changes in the loop, and by a fixed step.
pub fn is_walk(function: &Function, cfg: &Cfg, value: Value, of: Loop) -> bool {
    moves(function, cfg, value, of, DEEPEST) == Some(true)
}

/// `None` unless it stands still or walks.
fn moves(function: &Function, cfg: &Cfg, value: Value, of: Loop, depth: u32) -> Option<bool> {
    if cfg.is_invariant(function, value, of) {
        return Some(false);
    }
    let is_wide = |&value: &Value| function.ty(value).bits() == 64;
    let Some(inst) = function.def_inst(value) else {
        return induction(function, cfg, value).filter(|it| it.of == of && is_wide(&it.step)).map(|_| true);
    };
    let (&[a, b], true) = (&inst.args[..], depth > 0 && inst.args.iter().all(is_wide)) else { return None };
    let both = || Some([moves(function, cfg, a, of, depth - 1)?, moves(function, cfg, b, of, depth - 1)?]);
    match inst.op {
        Op::Int(IntOp::Add | IntOp::Sub, _) | Op::Offset { .. } => both(),
        Op::Int(IntOp::Mul, _) => both().filter(|both| *both != [true, true]),
        Op::Int(IntOp::Shl, _) => both().filter(|_| function.as_bits(b).is_some()),
        _ => None,
    }
    .map(|[a, b]| a || b)
}

/// What a [walk](is_walk) is in this round. It promises nothing about wrapping, since the loop may never use it.
pub fn in_round(b: &mut Builder<'_>, cfg: &Cfg, of: Loop, value: Value, round: i64) -> Value {
    if cfg.is_invariant(b.function, value, of) {
        return value;
    }
    let Some(inst) = b.function.def_inst(value).cloned() else {
        let walk = induction(b.function, cfg, value).expect("it is a walk");
        let distance = b.with_constant(IntOp::Mul, walk.step, i128::from(walk.scale) * i128::from(round));
        return match b.ty(value) {
            _ if round == 0 => walk.start,
            Type::Ptr => b.offset(walk.start, distance, 1),
            _ => b.arithmetic(IntOp::Add, walk.start, distance),
        };
    };
    let [left, right] = [0, 1].map(|index| in_round(b, cfg, of, inst.args[index], round));
    match inst.op {
        Op::Offset { scale, .. } => b.offset(left, right, scale),
        Op::Int(op, _) => b.arithmetic(op, left, right),
        _ => unreachable!("it is a walk"),
    }
}
