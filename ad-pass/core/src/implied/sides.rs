//! Gives a kink the slope of the side that a test of the same number has taken.
//!
//! At a kink, `abs`, `min` and `max` have the mean of their two slopes. That is right for a smooth function only while
//! everything in it takes the mean. A test takes one side, as in `e = exp(-abs(x))` followed by
//! `if x >= 0 { 1 / (1 + e) } else { e / (1 + e) }`, and the kinks must follow it.

use super::equalities::mark_result;
use super::uses::Uses;
use super::{Before, float_of_bits, insert, operands_of, repeat};
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum End {
    Value(Value),
    Number(u64),
}

/// The difference of two floats, apart from a constant factor.
#[derive(Clone, Copy)]
struct Gap {
    ends: [End; 2],
    /// The factor is negative.
    is_flipped: bool,
    /// The one float that it is a multiple of, whose sign bit it follows at zero too.
    float: Option<Value>,
}

/// Which side the first of a gap's ends is taken to lie on, where the two are equal.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Above(bool),
    /// As the sign bit of this float says.
    Signed(Value),
}

#[derive(Clone, Copy, PartialEq)]
enum Leaning {
    Mean,
    To(Side),
    Unclear,
}

struct Kink {
    inst: Inst,
    math: Math,
    /// A zero is the second.
    operands: [Value; 2],
    gap: Gap,
}

pub fn take(function: &mut Function, is_meant: impl Fn(Origin) -> bool) {
    let insts = Vec::from_iter(function.reachable().into_iter().flat_map(|it| function.blocks[it].insts.clone()));
    let mut kinks = FxHashMap::<_, Vec<Kink>>::default();
    for kink in insts.iter().filter_map(|&inst| kink(function, inst)) {
        kinks.entry(kink.gap.ends).or_default().push(kink);
    }
    if kinks.is_empty() {
        return;
    }
    let mut tests = FxHashMap::<_, Vec<_>>::default();
    for inst in insts {
        if let Some((ends, side)) = test(function, inst).filter(|(ends, _)| kinks.contains_key(ends))
            && !is_meant_test(function, inst, &is_meant)
        {
            tests.entry(ends).or_default().push((inst, side));
        }
    }
    kinks.retain(|ends, kinks| kinks.len() > 1 || tests.contains_key(ends));
    if kinks.is_empty() {
        return;
    }
    let uses = Uses::new(function);
    let tests_of = |ends: &[End; 2]| tests.get(ends).map_or(&[][..], Vec::as_slice);
    let mut leanings = Vec::from_iter(kinks.iter().flat_map(|(ends, kinks)| leanings(&uses, kinks, tests_of(ends))));
    leanings.sort_unstable_by_key(|(kink, _)| kink.inst);
    for (kink, leaning) in leanings {
        match leaning {
            Leaning::Mean => {}
            Leaning::To(Side::Signed(float)) if kink.gap.float != Some(float) => refuse(function, kink),
            Leaning::To(side) => lean(function, kink, side),
            Leaning::Unclear => refuse(function, kink),
        }
    }
}

/// A test of a sign bit is meant if the bits are.
fn is_meant_test(function: &Function, test: Inst, is_meant: impl Fn(Origin) -> bool) -> bool {
    let data = &function.insts[test];
    let bits = function.def_inst(data.args[0]).filter(|_| matches!(data.op, Op::CompareInts(_)));
    bits.unwrap_or(data).origin.is_some_and(is_meant)
}

/// For the kinks and the tests of one gap.
fn leanings<'k>(uses: &Uses<'_>, kinks: &'k [Kink], tests: &[(Inst, Side)]) -> Vec<(&'k Kink, Leaning)> {
    let insts = &uses.function.insts;
    let result = |kink: &Kink| [insts[kink.inst].results[0]];
    let counts = |kink: &&Kink| uses.may_pass_slope(result(kink)[0]) && uses.is_more_than_compared(&result(kink));
    let kinks = Vec::from_iter(kinks.iter().filter(counts));
    let tests = Vec::from_iter(tests.iter().map(|&(inst, side)| (inst, side, uses.decided_by(inst))));
    let leaning_by = |counts: &dyn Fn(Inst, &FxHashSet<Value>) -> bool| {
        let choosing = Vec::from_iter(tests.iter().filter(|(test, _, decided)| counts(*test, decided)));
        let (_, side, decided) = choosing.first()?;
        Some(match choosing.iter().find(|other| other.1 != *side) {
            None => Leaning::To(*side),
            // The two make a sign that is zero at the point, and so on neither side.
            Some((.., other)) if !decided.is_disjoint(other) => Leaning::Mean,
            Some(_) => Leaning::Unclear,
        })
    };
    // A test that chooses between two formulas of its own operands spells a kink too, as `clamp` does.
    let spelled = |test: Inst, decided: &FxHashSet<Value>| match insts[test].op {
        Op::CompareFloats(_) => uses.meetings(test, decided, &uses.computed_from(&insts[test].args)),
        _ => Vec::new(),
    };
    let own = Vec::from_iter(kinks.iter().map(|kink| {
        let computed = uses.computed_from(&result(kink));
        let is_beside = |test: Inst, decided: &FxHashSet<Value>| {
            let own = Vec::from_iter(spelled(test, decided).into_iter().filter(|value| !computed.contains(value)));
            // SIMD code blends by bits, through which no value is followed.
            cleared_of_sign(uses.function, test).is_some() || uses.are_combined(&result(kink), &own)
        };
        leaning_by(&|test, decided| !uses.meetings(test, decided, &computed).is_empty())
            .or_else(|| leaning_by(&is_beside))
    }));

    // Kinks that may cancel, as `max(x, 0)` and `abs(x)` do, must agree.
    let leaning = |(kink, leaning): (&&'k Kink, &Option<Leaning>)| {
        let others = kinks.iter().zip(&own).filter(|(other, _)| other.inst != kink.inst);
        let others = Vec::from_iter(others.filter(|(other, _)| uses.are_combined(&result(kink), &result(other))));
        let theirs = others.iter().filter_map(|other| *other.1);
        let theirs = theirs.reduce(|one, other| if one == other { one } else { Leaning::Unclear });
        // The mean is right for a softplus too, but only one side has its second derivative.
        let is_softplus = |[size, ramp]: [&Kink; 2]| {
            size.math == Math::Abs && ramp.math != Math::Abs && uses.is_exponent(result(size)[0])
        };
        let is_in_softplus = others.iter().any(|(other, _)| is_softplus([kink, other]) || is_softplus([other, kink]));
        (
            *kink,
            leaning.or(theirs).unwrap_or(if is_in_softplus { Leaning::To(Side::Above(true)) } else { Leaning::Mean }),
        )
    };
    kinks.iter().zip(&own).map(leaning).collect()
}

fn is_zero(function: &Function, value: Value) -> bool {
    function.as_float(value) == Some(0.0)
}

fn gap(function: &Function, [first, second]: [Value; 2]) -> Gap {
    let number = |number: f64| End::Number((number + 0.0).to_bits());
    let end = |value: Value| function.as_float(value).map_or(End::Value(value), number);
    let sorted = |ends: [End; 2], float: Option<Value>| Gap {
        ends: [ends[0].min(ends[1]), ends[0].max(ends[1])],
        is_flipped: ends[0] > ends[1],
        float,
    };
    let multiple = |value: Value, flips: bool| {
        let inner = gap(function, [value, if is_zero(function, second) { second } else { first }]);
        Gap { is_flipped: inner.is_flipped != flips, ..inner }
    };
    match [first, second].map(|value| is_zero(function, value)) {
        [true, false] => return multiple(second, true),
        [_, false] => return sorted([end(first), end(second)], None),
        _ => {}
    }
    let Some(data) = function.def_inst(first) else { return sorted([end(first), end(second)], Some(first)) };
    let constant = data.args.get(1).filter(|&&it| function.ty(it).is_float()).and_then(|&it| function.as_float(it));
    match (data.op, constant) {
        (Op::Math(Math::Neg, _), _) => multiple(data.args[0], true),
        (Op::Cast(Cast::ResizeFloat | Cast::Freeze), _) => multiple(data.args[0], false),
        (Op::Math(Math::Mul | Math::Div, _), Some(by)) if by.is_normal() => multiple(data.args[0], by < 0.0),
        (Op::Math(Math::Sub, _), _) => sorted([end(data.args[0]), end(data.args[1])], Some(first)),
        (Op::Math(Math::Add, _), Some(term)) => sorted([end(data.args[0]), number(-term)], Some(first)),
        _ => sorted([end(first), end(second)], Some(first)),
    }
}

fn kink(function: &mut Function, inst: Inst) -> Option<Kink> {
    let Op::Math(math, _) = function.insts[inst].op else { return None };
    let operands = match function.insts[inst].args[..] {
        [x] if math == Math::Abs => [x, function.zero(function.ty(x))],
        [zero, x] if math.is_extreme() && is_zero(function, zero) => [x, zero],
        [first, second] if math.is_extreme() => [first, second],
        _ => return None,
    };
    Some(Kink { inst, math, operands, gap: gap(function, operands) })
}

fn test(function: &mut Function, inst: Inst) -> Option<([End; 2], Side)> {
    let (op, args) = (function.insts[inst].op, function.insts[inst].args.clone());
    let float = match op {
        Op::CompareFloats(comparison) => {
            let [less, equal, greater] = comparison.outcomes();
            let gap = gap(function, [args[0], args[1]]);
            return (less != greater).then_some((gap.ends, Side::Above((equal == greater) != gap.is_flipped)));
        }
        Op::Math(Math::CopySign, _) => args[1],
        Op::Cast(Cast::Reinterpret) => cleared_of_sign(function, inst)?,
        Op::CompareInts(Comparison::SLt) if function.as_signed(args[1]) == Some(0) => float_of_bits(function, args[0])?,
        Op::CompareInts(Comparison::SGt) if function.as_signed(args[1]) == Some(-1) => {
            float_of_bits(function, args[0])?
        }
        _ => return None,
    };
    let zero = function.zero(function.ty(float));
    let gap = gap(function, [float, zero]);
    Some((gap.ends, Side::Signed(gap.float?)))
}

/// SIMD code takes an absolute value by a mask. That has the slope of the sign bit's side.
fn cleared_of_sign(function: &Function, inst: Inst) -> Option<Value> {
    let InstData { op: Op::Cast(Cast::Reinterpret), args, results, .. } = &function.insts[inst] else { return None };
    let &[first, second] = operands_of(function, args[0], Op::Int(IntOp::And, Wrap::default()))? else { return None };
    let ty = function.ty(results[0]);
    let is_mask = |bits: Value| {
        let mask = function.as_bits(float_of_bits(function, bits).unwrap_or(bits));
        mask.is_some_and(|mask| mask.trailing_ones() + 1 == ty.bits() && mask.count_ones() + 1 == ty.bits())
    };
    let (bits, _) = [(first, second), (second, first)].into_iter().find(|&(_, mask)| is_mask(mask))?;
    float_of_bits(function, bits).filter(|&float| function.ty(float) == ty)
}

/// The kink keeps its value, and gets the derivative of a choice between its two pieces.
fn lean(function: &mut Function, &Kink { inst, math, operands: [first, second], gap }: &Kink, side: Side) {
    let original = function.insts[inst].clone();
    let is_least = matches!(math, Math::Min | Math::Minimum | Math::MinimumNumber);
    let beyond = if is_least { FloatComparison::LESS } else { FloatComparison::GREATER };
    let value = insert(function, Before::Inst(inst), None, |b| repeat(b, &original));
    let formula = insert(function, Before::Inst(inst), None, |b| {
        let is = |b: &mut Builder<'_>, comparison: u8, operands: [Value; 2]| {
            b.value(Op::CompareFloats(FloatComparison(comparison)), &operands, Type::BOOL)
        };
        let loses_ties = matches!(side, Side::Above(is_above) if (is_above != gap.is_flipped) == is_least);
        let mut wins = is(b, beyond.0 | if loses_ties { 0 } else { FloatComparison::EQUAL.0 }, [first, second]);
        if let Side::Signed(_) = side {
            let one = b.function.float(b.ty(first), 1.0);
            let sign = b.math(Math::CopySign, &[one, first]);
            let has_sign = is(b, beyond.0, [sign, second]);
            wins = b.arithmetic(IntOp::And, wins, has_sign);
        }
        let is_nan = is(b, FloatComparison::UNORDERED.0, [second, second]);
        let wins = b.arithmetic(IntOp::Or, wins, is_nan);
        let other = if math == Math::Abs { b.math(Math::Neg, &[first]) } else { second };
        b.select(wins, first, other)
    });
    function.redefine(inst, Op::Math(Math::ValueOf, FastMath::STRICT), &[value, formula]);
}

/// It is an error to be at the kink, unless the points around are there too.
fn refuse(function: &mut Function, kink: &Kink) {
    mark_result(function, kink.inst, |b, _| {
        [b.math(Math::Sub, &kink.operands), b.function.zero(b.ty(kink.operands[0]))]
    });
}
