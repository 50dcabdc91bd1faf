//! The later passes look at one instruction at a time. What several say together about a point is written out here.

mod choices;
mod equalities;
mod keys;
mod sides;
mod ties;
mod uses;

use crate::ir::*;
pub use equalities::decided_by;

/// It keeps every value, and comes before [`normalize`](crate::ir::normalize). A test that `is_meant` is part of
/// an inner derivative, which has had its turn.
pub fn spell_out(function: &mut Function, is_meant: impl Fn(Origin) -> bool) {
    ties::mark(function);
    equalities::mark(function);
    sides::take(function, is_meant);
}

/// Where new instructions go.
#[derive(Clone, Copy)]
enum Before {
    Inst(Inst),
    Exit(Block),
}

impl Before {
    fn block(self, function: &Function) -> Block {
        match self {
            Before::Inst(inst) => function.insts[inst].block,
            Before::Exit(block) => block,
        }
    }
}

/// A second instruction like `original`.
fn repeat(b: &mut Builder<'_>, original: &InstData) -> Value {
    let inst = b.inst(original.op, &original.args, &[b.ty(original.results[0])]);
    b.function.insts[inst].origin = original.origin;
    b.function.insts[inst].results[0]
}

/// The new comparisons get the `origin`, where a refusal is reported.
fn insert(
    function: &mut Function,
    place: Before,
    origin: Option<Origin>,
    build: impl FnOnce(&mut Builder<'_>) -> Value,
) -> Value {
    let block = place.block(function);
    let insts = &function.blocks[block].insts;
    let end = insts.len();
    let position = insts.iter().position(|&it| matches!(place, Before::Inst(inst) if inst == it)).unwrap_or(end);
    let value = build(&mut function.at(block));
    let insts = &mut function.blocks[block].insts;
    for &inst in &insts[end..] {
        if let InstData { op: Op::CompareFloats(_), origin: own, .. } = &mut function.insts[inst] {
            *own = origin;
        }
    }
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
