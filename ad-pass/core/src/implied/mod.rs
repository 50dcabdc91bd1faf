//! The later passes look at one instruction at a time. What several say together about a point is written out here.

mod equalities;
mod keys;
mod sides;
mod uses;

use crate::ir::*;
pub use equalities::decided_by;

/// It keeps every value, and comes before [`normalize`](crate::ir::normalize).
pub fn spell_out(function: &mut Function) {
    equalities::mark(function);
    sides::take(function);
}

/// Where new instructions go.
#[derive(Clone, Copy)]
enum Before {
    Inst(Inst),
    Exit(Block),
}

fn insert(
    function: &mut Function,
    place: Before,
    origin: Option<Origin>,
    build: impl FnOnce(&mut Builder<'_>) -> Value,
) -> Value {
    let block = match place {
        Before::Inst(inst) => function.insts[inst].block,
        Before::Exit(block) => block,
    };
    let insts = &function.blocks[block].insts;
    let end = insts.len();
    let position = insts.iter().position(|&it| matches!(place, Before::Inst(inst) if inst == it)).unwrap_or(end);
    let value = build(&mut function.at(block));
    let insts = &mut function.blocks[block].insts;
    insts[end..].iter().for_each(|&inst| function.insts[inst].origin = origin);
    insts[position..].rotate_left(end - position);
    value
}

/// The operands of the instruction that defines `value`, if that is `op`. Flags do not count.
fn operands_of(function: &Function, value: Value, op: Op) -> Option<&[Value]> {
    let data = function.def_inst(value)?;
    let is_it = match (data.op, op) {
        (Op::Math(found, _), Op::Math(wanted, _)) => found == wanted,
        (Op::Int(found, _), Op::Int(wanted, _)) => found == wanted,
        (found, wanted) => found == wanted,
    };
    is_it.then_some(&data.args)
}

fn float_of_bits(function: &Function, bits: Value) -> Option<Value> {
    let float = operands_of(function, bits, Op::Cast(Cast::Reinterpret))?[0];
    matches!(function.ty(float), Type::F32 | Type::F64).then_some(float)
}
