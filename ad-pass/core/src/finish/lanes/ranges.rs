//! Writes a copy or a fill of a private block as a loop over its elements, which can then run under a mask.

use super::Obstacle;
use super::buffers::Classes;
use crate::ir::*;

/// Returns the new accesses of private blocks.
pub fn expand(function: &mut Function, inst: Inst, classes: &Classes) -> Result<Vec<Inst>, Obstacle> {
    let InstData { op, block, args, .. } = function.insts[inst].clone();
    let (Op::Copy { access, .. } | Op::Fill(access), ty) = (op, classes.element(args[0]).ty) else {
        unreachable!("it is a range")
    };
    let is_whole = is_multiple(function, args[2], ty.bytes(), 6)
        && (access.space == Space::Shadow || i64::from(access.align) >= ty.bytes());
    let is_simple = match op {
        Op::Copy { disjoint, .. } => disjoint || !classes.may_overlap(args[0], args[1]),
        _ => function.as_bits(args[1]) == Some(0),
    };
    if !is_whole || !is_simple {
        return Err("it copies or fills a buffer in a way that is not element by element");
    }
    let rest = function.split_before(inst);
    function.blocks[rest].insts.remove(0);
    let mut b = function.at(block);
    let size = b.resize(args[2], Type::I64);
    let count = b.with_constant(IntOp::UDiv, size, ty.bytes().into());
    let (access, mut private) = (Access { align: ty.bytes() as u32, stable: false, ..access }, Vec::new());
    b.repeat(count, |b, index| {
        let mut value = b.function.zero(ty);
        if matches!(op, Op::Copy { .. }) {
            let from = b.offset(args[1], index, ty.bytes());
            let load = b.inst(Op::Load(access), &[from], &[ty]);
            private.extend(classes.is_private(args[1]).then_some(load));
            value = b.function.insts[load].results[0];
        }
        let to = b.offset(args[0], index, ty.bytes());
        private.push(b.effect(Op::Store(access), &[to, value]));
    });
    let end = b.block;
    function.blocks[end].exit = Exit::jump(rest, Vec::new());
    Ok(private)
}

/// `unit` is a power of two.
fn is_multiple(function: &Function, value: Value, unit: i64, depth: u32) -> bool {
    if let Some(number) = function.as_signed(value).or((unit == 1).then_some(0)) {
        return number % unit == 0;
    }
    let Some(data) = function.def_inst(value).filter(|_| depth > 0) else { return false };
    let is = |&operand: &Value| is_multiple(function, operand, unit, depth - 1);
    match data.op {
        Op::Int(IntOp::Shl, _) => function.as_bits(data.args[1]).is_some_and(|shift| shift >= unit.ilog2().into()),
        Op::Int(IntOp::Mul | IntOp::And, _) => data.args.iter().any(is),
        Op::Int(op, _) if op.chooses() || matches!(op, IntOp::Add | IntOp::Sub) => data.args.iter().all(is),
        Op::Select => data.args[1..].iter().all(is),
        _ => false,
    }
}
