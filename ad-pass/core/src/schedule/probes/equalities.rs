//! Finds the tests that may single out one point: those of a value that varies against one that does not.
//!
//! Two varying operands are a tie, as in a sort, and keep the slope of the branch that ran.

use super::signs::{Sign, sign_of};
use crate::analysis::Analysis;
use crate::analysis::flow::Flow;
use crate::analysis::instances::{Instance, Site};
use crate::ir::*;
use rustc_hash::FxHashSet;

/// A constant of this size stands for "none yet", and no argument is meant to lie there.
const SENTINEL: f64 = 1e30;
/// A limit of at most this size is a tolerance for zero.
pub const TINY: f64 = 1e-5;
/// How many products and maxima deep such a limit is looked for.
const TINY_DEPTH: usize = 4;

/// A comparison, read with its varying operand first.
#[derive(Clone, Copy)]
pub struct Operands {
    pub varying: Value,
    pub constant: Value,
    /// The constant is so small that the test is one for zero.
    pub is_beside_zero: bool,
    /// It is larger than the least normal float, and so is somebody's choice.
    pub is_tolerance: bool,
    /// Its outcome where the first is less, equal and greater.
    outcomes: [bool; 3],
}

impl Operands {
    /// The outcome at the point that it may single out.
    pub fn if_equal(self) -> bool {
        self.outcomes[usize::from(!self.is_beside_zero)]
    }
}

pub fn operands(flow: &Flow<'_>, site: Site<'_>) -> Option<Operands> {
    let outcomes = match site.data.op {
        Op::CompareFloats(comparison) => comparison.outcomes(),
        Op::CompareInts(Comparison::Eq) => [false, true, false],
        Op::CompareInts(Comparison::Ne) => [true, false, true],
        _ => return None,
    };
    let (args, [less, equal, greater]) = (&site.data.args, outcomes);
    let is_small = |value: Value| less != greater && is_tiny(site.function, value, TINY_DEPTH);
    let varies = [0, 1].map(|index| flow.facts[site.arg(index)].variation.vary());
    let varies = if varies == [true; 2] { [0, 1].map(|index| !is_small(args[index])) } else { varies };
    let (varying, constant, outcomes) = match varies {
        [true, false] => (args[0], args[1], outcomes),
        [false, true] => (args[1], args[0], [greater, equal, less]),
        _ => return None,
    };
    let is_beside_zero = is_small(constant);
    let is_tolerance =
        is_beside_zero && site.function.as_float(constant) != Some(least_normal(site.function.ty(constant)));
    let found = Operands { varying, constant, is_beside_zero, is_tolerance, outcomes };
    let is_float = |value: Value| site.function.ty(value).is_float();
    let is_bits = |data: &InstData| data.op == Op::Cast(Cast::Reinterpret) && is_float(data.args[0]);
    (is_float(found.varying) || site.function.def_inst(found.varying).is_some_and(is_bits)).then_some(found)
}

/// A tolerance may be relative to a value that varies.
fn is_tiny(function: &Function, value: Value, depth: usize) -> bool {
    let Some(data) = function.def_inst(value).filter(|_| depth > 0) else {
        return function.as_float(value).is_some_and(|number| 0.0 < number && number <= TINY);
    };
    let is_operand_tiny = |&operand: &Value| is_tiny(function, operand, depth - 1);
    match data.op {
        Op::Math(Math::Mul, _) => data.args.iter().any(is_operand_tiny),
        Op::Math(Math::ValueOf, _) => is_operand_tiny(&data.args[1]),
        Op::Math(math, _) if math.is_extreme() => data.args.iter().all(is_operand_tiny),
        Op::Select => data.args[1..].iter().all(is_operand_tiny),
        _ => false,
    }
}

/// Those whose outcome may matter.
pub fn of<'p>(analysis: &Analysis<'p>, instance: Instance) -> Vec<Site<'p>> {
    let flow = &analysis.flow;
    let found = flow.instances.sites_of(instance).filter(|&site| singles_out(flow, site));
    found.filter(|&site| matters(flow, site)).collect()
}

fn singles_out(flow: &Flow<'_>, site: Site<'_>) -> bool {
    let Some(test) = operands(flow, site) else { return false };
    let (function, [less, equal, greater]) = (site.function, test.outcomes);
    let constant = function.as_float(test.constant).filter(|_| function.ty(test.constant).is_float());
    let is_at_least_value = less != greater
        && (test.is_beside_zero || (equal == less && constant == Some(0.0)))
        && sign_of(&flow.instances, site.instance, test.varying) == Sign::NotNegative;
    constant.is_none_or(|number| number.abs() < SENTINEL) && (is_at_least_value || (equal != less && equal != greater))
}

/// Whether it only computes a value, which may yet turn out not to be used.
pub fn is_pure(op: Op) -> bool {
    use Op::*;
    matches!(op, Math(..) | Int(..) | CompareInts(_) | CompareFloats(_) | Cast(_) | Select | Extract(_) | Insert(_))
        || matches!(op, Offset { .. } | SwapBytes)
}

/// Whether a choice is the sign of a number. That jumps, so it has no derivative to get wrong.
pub fn chooses_sign(function: &Function, data: &InstData) -> bool {
    let is_number = |value: &Value| function.as_bits(*value).is_some();
    let is_sign = |value: &Value| {
        function.def_inst(*value).is_some_and(|data| match data.op {
            Op::Math(Math::CopySign, _) => is_number(&data.args[0]),
            Op::Select => data.args[1..].iter().all(is_number) || chooses_sign(function, data),
            _ => false,
        })
    };
    data.op == Op::Select
        && function.ty(data.results[0]).is_float()
        && matches!(&data.args[1..], [a, b] if (is_number(a) && is_sign(b)) || (is_number(b) && is_sign(a)))
}

/// False if the outcome only decides whether the loss panics.
fn matters(flow: &Flow<'_>, test: Site<'_>) -> bool {
    let (function, cfg) = (test.function, flow.instances.cfg(test.instance));
    let mut decided = FxHashSet::from_iter([test.data.results[0]]);
    for &block in cfg.order.iter().skip_while(|&&block| block != test.data.block) {
        for data in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
            if data.args.iter().any(|arg| decided.contains(arg)) && !chooses_sign(function, data) {
                if !is_pure(data.op) {
                    return true;
                }
                decided.extend(&data.results);
            }
        }
        let (exit, edges) = (&function.blocks[block].exit, || cfg.live_edges(function, block));
        let own = exit.args.iter().filter(|_| edges().count() != 1);
        if own.chain(edges().flat_map(|edge| &edge.args)).any(|arg| decided.contains(arg)) {
            return true;
        }
    }
    false
}

/// Whether the instruction may meet a zero, a tie or the end of its range, at which its slope is a convention.
pub fn has_kink(analysis: &Analysis<'_>, site: Site<'_>) -> bool {
    let may_be_zero =
        |index: usize| sign_of(&analysis.flow.instances, site.instance, site.data.args[index]) != Sign::Positive;
    let Op::Math(math, _) = site.data.op else { return false };
    analysis.activity.is_active(site.result())
        && match math {
            Math::Abs | Math::Sqrt | Math::Cbrt => may_be_zero(0),
            Math::Asin | Math::Acos | Math::Acosh => true,
            Math::Hypot => may_be_zero(0) && may_be_zero(1),
            Math::Pow => {
                site.function.as_float(site.data.args[1]).is_some_and(|it| 0.0 < it && it < 1.0) && may_be_zero(0)
            }
            _ => math.is_extreme() && shares_its_tie(analysis, site),
        }
}

/// It takes two kinks that cancel to spell a smooth function, as in `max(x, 0)² + min(x, 0)²`. One alone either leaves
/// no second derivative, as in a ReLU, or drops out, as in the logarithm of a sum of exponentials.
fn shares_its_tie(analysis: &Analysis<'_>, site: Site<'_>) -> bool {
    let function = site.function;
    let sizes = |data: &InstData| {
        let negated = |value: Value| function.def_inst(value).filter(|it| matches!(it.op, Op::Math(Math::Neg, _)));
        let [a, b] = [0, 1].map(|index| negated(data.args[index]).map_or(data.args[index], |it| it.args[0]));
        [a.min(b), a.max(b)]
    };
    let others = function.blocks[site.data.block].insts.iter().filter(|&&inst| inst != site.inst);
    others.map(|&inst| &function.insts[inst]).any(|other| {
        matches!(other.op, Op::Math(math, _) if math.is_extreme())
            && analysis.activity.is_active(site.node(other.results[0]))
            && sizes(other) == sizes(site.data)
    })
}
