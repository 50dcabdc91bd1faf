//! Finds the branches whose equal side may still end up where the other side goes.
//!
//! In `x.iter().all(|v| *v == 0.0)`, a first entry of zero only leads on to the second. If that is not zero, the
//! outcome is the same as at the points around, and the equality has done no harm.

use super::equalities::is_pure;
use crate::ir::cfg::Cfg;
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most blocks that the other side is followed through.
const LONGEST_WALK: usize = 8;

#[derive(PartialEq)]
pub struct Detour {
    /// Where the other side goes.
    pub meeting: Block,
    /// The constants that it gives to that block's parameters.
    pub expected: Vec<(Value, u128)>,
    /// The blocks on the equal side's ways there. They have no effects, and leave no values behind.
    pub within: FxHashSet<Block>,
}

type Known = FxHashMap<Value, u128>;

/// `outcome` is what `test` gives at the points around. The test lies in a block that branches on it.
pub fn find(function: &Function, cfg: &Cfg, test: Inst, outcome: bool) -> Option<Detour> {
    let from = function.insts[test].block;
    let mut known = Known::from_iter([(function.insts[test].results[0], outcome.into())]);
    fold(function, from, &mut known);
    let (mut block, mut stops) = (from, Vec::new());
    while let Some(edge) = taken_edge(function, block, &known).filter(|_| stops.len() < LONGEST_WALK) {
        if cfg.is_dead_end(edge.to) || cfg.loop_with_header(edge.to).is_some() {
            break;
        }
        block = edge.to;
        let given = function.blocks[block].params.iter().zip(&edge.args).filter(|it| !function.is_undefined(*it.1));
        let given: Vec<_> = given.map(|(&param, &arg)| Some((param, constant(function, arg, &known)?))).collect();
        known.extend(given.iter().flatten().copied());
        stops.push((block, given.into_iter().collect::<Option<Vec<_>>>()));
        if !fold(function, block, &mut known) {
            break;
        }
    }
    stops.into_iter().rev().find_map(|(meeting, expected)| {
        Some(Detour { meeting, expected: expected?, within: ways_between(function, cfg, from, meeting)? })
    })
}

fn constant(function: &Function, value: Value, known: &Known) -> Option<u128> {
    known.get(&value).copied().or(function.as_bits(value)).filter(|_| matches!(function.ty(value), Type::Int(_)))
}

/// Returns whether all of the block's instructions have become constants.
fn fold(function: &Function, block: Block, known: &mut Known) -> bool {
    let mut folds_all = true;
    for data in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
        let operand = |index: usize| data.args.get(index).and_then(|&arg| constant(function, arg, known));
        let is_bool = data.results.first().is_some_and(|&result| function.ty(result) == Type::BOOL);
        let value = match (data.op, operand(0), operand(1)) {
            (Op::Select, Some(condition), _) => operand(if condition == 0 { 2 } else { 1 }),
            (Op::Select, None, if_true) => if_true.filter(|_| if_true == operand(2)),
            (Op::Int(IntOp::And, _), Some(0), _) | (Op::Int(IntOp::And, _), _, Some(0)) => Some(0),
            (Op::Int(IntOp::Or, _), Some(1), _) | (Op::Int(IntOp::Or, _), _, Some(1)) if is_bool => Some(1),
            (Op::Int(IntOp::Xor, _), Some(a), Some(b)) => Some(a ^ b),
            (Op::Cast(Cast::Freeze | Cast::ZeroExtend), value, _) => value,
            _ => None,
        };
        known.extend(value.map(|value| (data.results[0], value)));
        folds_all &= value.is_some();
    }
    folds_all
}

fn taken_edge<'f>(function: &'f Function, block: Block, known: &Known) -> Option<&'f Edge> {
    let exit = &function.blocks[block].exit;
    let selector = || constant(function, exit.args[0], known);
    exit.edges.get(match &exit.kind {
        ExitKind::Jump => 0,
        ExitKind::Branch => usize::from(selector()? == 0),
        ExitKind::Switch(cases) => {
            selector().map(|it| cases.iter().position(|&case| case == it).unwrap_or(cases.len()))?
        }
        _ => return None,
    })
}

/// `None` if what follows the meeting can tell which way was taken.
fn ways_between(function: &Function, cfg: &Cfg, from: Block, meeting: Block) -> Option<FxHashSet<Block>> {
    let insts = |block: Block| function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]);
    let may_pass = |block: Block| {
        block != meeting
            && cfg.loop_with_header(block).is_none_or(|of| !cfg.contains(of, meeting))
            && insts(block).all(|data| is_pure(data.op) || matches!(data.op, Op::Load(access) if !access.ordered))
    };
    let onward = |block: Block| cfg.live_edges(function, block).map(|edge| edge.to).collect();
    let within = &reach(from, onward, may_pass) & &reach(meeting, |block| cfg.preds[block].clone(), may_pass);
    let beyond = reach(meeting, onward, |block| !within.contains(&block));

    let is_left_behind = |&value: &Value| {
        function.def_block(value).is_some_and(|it| within.contains(&it) && cfg.dominators.dominates(it, meeting))
    };
    let uses_one = |block: &Block| {
        let exit = &function.blocks[*block].exit;
        let passed = exit.edges.iter().flat_map(|edge| &edge.args);
        insts(*block).flat_map(|data| &data.args).chain(&exit.args).chain(passed).any(is_left_behind)
    };
    (!beyond.iter().chain([&meeting]).any(uses_one)).then_some(within)
}

fn reach(start: Block, next: impl Fn(Block) -> Vec<Block>, may_pass: impl Fn(Block) -> bool) -> FxHashSet<Block> {
    let (mut pending, mut found) = (vec![start], FxHashSet::default());
    while let Some(block) = pending.pop() {
        pending.extend(next(block).into_iter().filter(|&it| may_pass(it) && found.insert(it)));
    }
    found
}
