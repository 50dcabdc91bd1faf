//! Finds the tests for an exact value that have no `==`: the middle case of `partial_cmp` or `total_cmp`, a class such
//! as `is_normal`, and the `floor` and `ceil` of one number.
//!
//! Integers that follow from how one float compares with another are computed for each of the three cases. One whose
//! value at equality is on neither side singles out that point.

use super::choices::{Choice, mark_opposed};
use super::keys::{bits_of_key, floats_of_keys};
use super::{Before, float_of_bits, insert, repeat};
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// An integer, where the first of two floats is less than the second, equal to it and greater.
#[derive(Clone, Copy)]
struct Cases {
    floats: [Value; 2],
    values: [u128; 3],
    /// It is made of the first float's own bits, which nothing has tested yet.
    is_bits: bool,
    origin: Option<Origin>,
}

type Known = FxHashMap<Value, Cases>;

/// `value` itself, as a choice by an `equality`, which is then checked like any other.
pub fn decided_by(b: &mut Builder<'_>, equality: Value, value: Value) -> Value {
    b.select(equality, value, value)
}

pub fn decided_by_equality(b: &mut Builder<'_>, value: Value, floats: [Value; 2]) -> Value {
    let are_equal = b.value(Op::CompareFloats(FloatComparison::EQUAL), &floats, Type::BOOL);
    decided_by(b, are_equal, value)
}

pub fn mark(function: &mut Function) {
    let floors = function.reachable_insts().filter(|data| matches!(data.op, Op::Math(Math::Floor, _)));
    let (floored, mut known) = (FxHashSet::from_iter(floors.map(|data| data.args[0])), Known::default());
    let mut choices = Vec::new();
    for block in function.reachable() {
        for inst in function.blocks[block].insts.clone() {
            let InstData { op, args, .. } = function.insts[inst].clone();
            match (op, test(function, inst).or_else(|| follow(function, &known, inst))) {
                (_, Some(cases)) => _ = known.insert(function.insts[inst].results[0], cases),
                // The two are equal only at a whole number, where what interpolates between them has no slope.
                (Op::Math(Math::Ceil, _), _) if floored.contains(&args[0]) => {
                    mark_result(function, inst, |_, whole| [args[0], whole]);
                }
                // A sign jumps, so it has no derivative to get wrong.
                (Op::Cast(Cast::IntToFloat { .. }), _) => {}
                _ => {
                    let is_choice = op == Op::Select
                        && function.ty(args[1]).is_float()
                        && args[1..].iter().any(|&arm| function.as_bits(arm).is_none());
                    let cases = is_choice.then(|| known.get(&args[0])).flatten();
                    choices.extend(cases.and_then(|cases| choice(cases, cases.values, Before::Inst(inst))));
                    function.insts[inst].args = marked(function, &known, Before::Inst(inst), &args);
                }
            }
        }
        choices.extend(mark_exit(function, &known, block));
    }
    mark_opposed(function, &choices);
}

/// `ways` are where it goes in each case. `None` unless equality goes with just one side.
fn choice<T: PartialEq>(cases: &Cases, [less, equal, greater]: [T; 3], place: Before) -> Option<Choice> {
    let [first, second] = cases.floats;
    let floats = if equal == less { [first, second] } else { [second, first] };
    (!cases.is_bits && (equal == less) != (equal == greater)).then_some(Choice { place, floats, origin: cases.origin })
}

pub fn singles_out<T: PartialEq>([less, equal, greater]: [T; 3]) -> bool {
    equal != less && equal != greater
}

fn marked<T: FromIterator<Value>>(function: &mut Function, known: &Known, place: Before, values: &[Value]) -> T {
    let mark = |&value: &Value| match known.get(&value) {
        Some(cases) if !cases.is_bits && singles_out(cases.values) => {
            insert(function, place, cases.origin, |b| decided_by_equality(b, value, cases.floats))
        }
        _ => value,
    };
    values.iter().map(mark).collect()
}

fn mark_exit(function: &mut Function, known: &Known, block: Block) -> Option<Choice> {
    let mut exit = function.blocks[block].exit.clone();
    let cases = exit.args.first().and_then(|selector| known.get(selector));
    let branch = cases.and_then(|cases| Some((cases, ways(&exit, cases)?)));
    if branch.is_none_or(|(_, ways)| singles_out(ways)) {
        exit.args = marked(function, known, Before::Exit(block), &exit.args);
    }
    for edge in &mut exit.edges {
        edge.args = marked(function, known, Before::Exit(block), &edge.args);
    }
    let is_sign = picks_a_number(function, &exit);
    function.blocks[block].exit = exit;
    branch.filter(|_| !is_sign).and_then(|(cases, ways)| choice(cases, ways, Before::Exit(block)))
}

/// Whether a branch does no more than a select of two constant floats.
fn picks_a_number(function: &Function, exit: &Exit) -> bool {
    let [first, second] = &exit.edges[..] else { return false };
    let [first, second] = [first, second].map(|edge| match &function.blocks[edge.to] {
        BlockData { params, insts, exit, .. } if params.is_empty() && insts.is_empty() && exit.edges.len() == 1 => {
            &exit.edges[0]
        }
        _ => edge,
    });
    let is_number = |&value: &Value| function.ty(value).is_float() && function.as_bits(value).is_some();
    first.to == second.to && first.args.iter().zip(&second.args).all(|(a, b)| a == b || (is_number(a) && is_number(b)))
}

/// Where a branch goes in each case.
fn ways(exit: &Exit, selector: &Cases) -> Option<[Block; 3]> {
    let edge = |value: u128| match &exit.kind {
        ExitKind::Branch => Some(usize::from(value == 0)),
        ExitKind::Switch(listed) => Some(listed.iter().position(|&it| it == value).unwrap_or(listed.len())),
        _ => None,
    };
    let [less, equal, greater] = selector.values.map(|value| Some(exit.edges[edge(value)?].to));
    Some([less?, equal?, greater?])
}

/// Makes the instruction's result depend on whether two floats are equal, which are computed from that result.
pub fn mark_result(function: &mut Function, inst: Inst, floats: impl FnOnce(&mut Builder<'_>, Value) -> [Value; 2]) {
    let original = function.insts[inst].clone();
    let marked = insert(function, Before::Inst(inst), original.origin, |b| {
        let result = repeat(b, &original);
        let floats = floats(b, result);
        decided_by_equality(b, result, floats)
    });
    function.redefine(inst, Op::Cast(Cast::Freeze), &[marked]);
}

/// An instruction that orders two floats, or takes the bits of one.
fn test(function: &mut Function, inst: Inst) -> Option<Cases> {
    let InstData { op, ref args, ref results, mut origin, .. } = function.insts[inst];
    let (floats, values) = match op {
        Op::CompareFloats(comparison) => {
            let values = comparison.outcomes().map(u128::from);
            // An `==` is checked as it stands.
            (Some([args[0], args[1]]).filter(|_| !singles_out(values))?, values)
        }
        Op::CompareInts(comparison) => {
            let keys = [args[0], args[1]];
            origin = function.def_inst(keys.into_iter().find_map(|key| bits_of_key(function, key))?)?.origin;
            (floats_of_keys(function, keys)?, [0, 1, 2].map(|first| holds(comparison, first, 1, u8::BITS).into()))
        }
        Op::Cast(Cast::Reinterpret) if matches!(function.ty(results[0]), Type::Int(_)) => {
            // Zero's neighbours are the least normal numbers, so that a test for a small number is none for zero.
            let float = float_of_bits(function, results[0])?;
            let (ty, least) = (function.ty(float), least_normal(function.ty(float)));
            let around = [-least, 0.0, least].map(|number| function.float(ty, number));
            ([float, around[1]], around.map(|number| function.as_bits(number).expect("it is a constant")))
        }
        _ => return None,
    };
    Some(Cases { floats, values, is_bits: op == Op::Cast(Cast::Reinterpret), origin })
}

/// An instruction on integers that are constants in each case.
fn follow(function: &Function, known: &Known, inst: Inst) -> Option<Cases> {
    let data = &function.insts[inst];
    let first = *data.args.iter().find_map(|arg| known.get(arg))?;
    let (&[result], Type::Int(_)) = (&data.results[..], function.ty(data.args[0])) else { return None };
    let (bits, result_bits) = (function.ty(data.args[0]).bits(), function.ty(result).bits());
    let tests_bits = matches!(data.op, Op::CompareInts(Comparison::Eq | Comparison::Ne))
        && float_of_bits(function, data.args[0]).is_some();
    if tests_bits || !matches!(function.ty(result), Type::Int(_)) || bits.max(result_bits) > 64 {
        return None;
    }
    let operand = |index: usize, case: usize| match known.get(&data.args[index]) {
        Some(it) if it.floats == first.floats => Some(it.values[case]),
        Some(it) if it.floats == [first.floats[1], first.floats[0]] => Some(it.values[2 - case]),
        _ => function.as_bits(data.args[index]),
    };
    let [less, equal, greater] = [0, 1, 2].map(|case| {
        let value = evaluate(data.op, bits, |index| operand(index, case))?;
        Some(value & (u128::MAX >> (u128::BITS - result_bits)))
    });
    let has_bits = data.args.iter().any(|arg| known.get(arg).is_some_and(|it| it.is_bits));
    let is_bits = has_bits && !matches!(data.op, Op::CompareInts(_));
    Some(Cases { values: [less?, equal?, greater?], is_bits, ..first })
}

/// The first operand has that many `bits`.
fn evaluate(op: Op, bits: u32, operand: impl Fn(usize) -> Option<u128>) -> Option<u128> {
    let first = operand(0)?;
    Some(match op {
        Op::Select => operand(if first == 0 { 2 } else { 1 })?,
        Op::Cast(Cast::Freeze | Cast::ZeroExtend | Cast::Truncate) => first,
        Op::Cast(Cast::SignExtend) => signed(first, bits) as u128,
        Op::CompareInts(comparison) => holds(comparison, first, operand(1)?, bits).into(),
        Op::Int(IntOp::Add, _) => first.wrapping_add(operand(1)?),
        Op::Int(IntOp::Sub, _) => first.wrapping_sub(operand(1)?),
        Op::Int(IntOp::And, _) => first & operand(1)?,
        Op::Int(IntOp::Or, _) => first | operand(1)?,
        Op::Int(IntOp::Xor, _) => first ^ operand(1)?,
        Op::Int(IntOp::Shl, _) => first.checked_shl(operand(1)?.try_into().ok()?)?,
        Op::Int(IntOp::LShr, _) => first.checked_shr(operand(1)?.try_into().ok()?)?,
        _ => return None,
    })
}

fn signed(value: u128, bits: u32) -> i128 {
    (value as i128) << (u128::BITS - bits) >> (u128::BITS - bits)
}

fn holds(comparison: Comparison, first: u128, second: u128, bits: u32) -> bool {
    use Comparison::*;
    let (unsigned, signed) = (first.cmp(&second), signed(first, bits).cmp(&signed(second, bits)));
    match comparison {
        Eq => unsigned.is_eq(),
        ULt => unsigned.is_lt(),
        UGt => unsigned.is_gt(),
        SLt => signed.is_lt(),
        SGt => signed.is_gt(),
        Ne | ULe | UGe | SLe | SGe => !holds(comparison.negated(), first, second, bits),
    }
}
