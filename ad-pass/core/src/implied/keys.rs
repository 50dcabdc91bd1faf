//! `total_cmp` compares integer *keys*: a float's bits, with all but the first flipped if it is negative.

use super::{float_of_bits, operands_of};
use crate::ir::*;

/// How many blocks may have passed a key on.
const MOST_PASSED: usize = 4;

/// The floats behind the operands of a comparison, if those are keys.
pub fn floats_of_keys(function: &mut Function, keys: [Value; 2]) -> Option<[Value; 2]> {
    let ty = keys.into_iter().find_map(|key| float_of_key(function, key)).map(|float| function.ty(float))?;
    Some([trace(function, keys[0], ty, MOST_PASSED)?, trace(function, keys[1], ty, MOST_PASSED)?])
}

fn float_of_key(function: &Function, key: Value) -> Option<Value> {
    float_of_bits(function, bits_of_key(function, key)?)
}

pub fn bits_of_key(function: &Function, key: Value) -> Option<Value> {
    let operands = |value: Value, op: IntOp| operands_of(function, value, Op::Int(op, Wrap::default()));
    let &[first, second] = operands(key, IntOp::Xor)? else { return None };
    let flips = |mask: Value| Some(operands(operands(mask, IntOp::LShr)?[0], IntOp::AShr)?[0]);
    let (_, bits) = [(first, second), (second, first)].into_iter().find(|&(mask, bits)| flips(mask) == Some(bits))?;
    Some(bits)
}

/// A block that is given a key gets its float too.
fn trace(function: &mut Function, key: Value, ty: Type, depth: usize) -> Option<Value> {
    match function.values[key].def {
        Def::Result(_) => float_of_key(function, key),
        Def::Constant(_) => {
            let (key, sign) = (function.as_bits(key)?, 1 << (ty.bits() - 1));
            Some(function.constant(ty, Constant::Bits(if key & sign == 0 { key } else { key ^ (sign - 1) })))
        }
        Def::Param(block) => {
            let (index, depth) =
                (function.blocks[block].params.iter().position(|&it| it == key)?, depth.checked_sub(1)?);
            let mut given = Vec::new();
            for from in function.blocks.keys() {
                for number in 0..function.blocks[from].exit.edges.len() {
                    let edge = &function.blocks[from].exit.edges[number];
                    if edge.to == block {
                        given.push((from, number, trace(function, edge.args[index], ty, depth)?));
                    }
                }
            }
            given.iter().for_each(|&(from, number, float)| function.blocks[from].exit.edges[number].args.push(float));
            (!given.is_empty()).then(|| function.add_param(block, ty))
        }
    }
}
