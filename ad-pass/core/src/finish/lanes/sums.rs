//! The variables that a loop carries: its counters, and sums that nothing in an iteration looks at.

use super::Obstacle;
use crate::ir::cfg::{Cfg, Loop};
use crate::ir::induction::{Induction, induction};
use crate::ir::*;
use rustc_hash::FxHashSet;

const NOT_A_SUM: Obstacle = "a value other than a sum or a counter passes from one iteration to the next";
const MOST_TERMS: usize = 16;

pub enum Variable {
    Counter(Induction),
    /// Each lane has a sum of its own, and those are added at the end.
    AnyOrder,
    InOrder(InOrder),
}

/// A sum of the program's own floats. After each group, each lane's terms are added in turn, so it keeps its bits.
pub struct InOrder {
    /// In the order in which an iteration may run them, each with the position of the operand that is the sum.
    pub additions: Vec<(Inst, usize)>,
    /// Those that are the sum at some point of an iteration.
    pub values: FxHashSet<Value>,
}

pub fn variables(function: &Function, cfg: &Cfg, of: Loop) -> Result<Vec<Variable>, Obstacle> {
    let params = &function.blocks[cfg.loops[of].header].params;
    let variable = |&param: &Value| match induction(function, cfg, param) {
        Some(counter) => Ok(Variable::Counter(counter)),
        None if function.ty(param) == Type::Ptr => Err(NOT_A_SUM),
        None => sum(function, cfg, of, param),
    };
    params.iter().map(variable).collect()
}

fn sum(function: &Function, cfg: &Cfg, of: Loop, param: Value) -> Result<Variable, Obstacle> {
    let (values, header) = (computed_from(function, cfg, of, param), cfg.loops[of].header);
    let (mut additions, mut is_free) = (Vec::new(), true);
    for inst in cfg.insts_in(function, of) {
        let data = &function.insts[inst];
        let places = Vec::from_iter((0..data.args.len()).filter(|&at| values.contains(&data.args[at])));
        match (data.op, &places[..]) {
            (_, []) | (Op::Select, [1, 2]) | (Op::Int(IntOp::Add, _), [_]) | (Op::Int(IntOp::Sub, _), [0]) => {}
            (Op::Math(Math::Add, flags), &[at])
            | (Op::Math(Math::Sub, flags), &[at @ 0])
            | (Op::Math(Math::MulAdd, flags), &[at @ 2]) => {
                additions.push((inst, at));
                is_free &= flags.may_reassociate();
            }
            _ => return Err(NOT_A_SUM),
        }
    }
    for exit in cfg.loops[of].blocks.iter().map(|&block| &function.blocks[block].exit) {
        let mut passed = exit.edges.iter().flat_map(|edge| function.blocks[edge.to].params.iter().zip(&edge.args));
        let is_broken =
            |(to, arg): (&Value, &Value)| values.contains(to) != values.contains(arg) && !function.is_undefined(*arg);
        if passed.any(is_broken) || exit.args.iter().any(|arg| values.contains(arg)) {
            return Err(NOT_A_SUM);
        }
    }
    if is_free {
        return Ok(Variable::AnyOrder);
    }
    if values.iter().filter_map(|&value| function.def_block(value)).any(|it| cfg.depth(it) > cfg.depth(header)) {
        return Err("a loop in it adds to its sum, whose order must be kept");
    }
    if additions.len() > MOST_TERMS {
        Err("an iteration adds too many terms")
    } else {
        Ok(Variable::InOrder(InOrder { additions, values }))
    }
}

/// Within one iteration.
fn computed_from(function: &Function, cfg: &Cfg, of: Loop, param: Value) -> FxHashSet<Value> {
    let (mut values, mut known) = (FxHashSet::from_iter([param]), 0);
    while std::mem::replace(&mut known, values.len()) < values.len() {
        for data in cfg.loops[of].blocks.iter().map(|&block| &function.blocks[block]) {
            for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                if inst.args.iter().any(|arg| values.contains(arg)) {
                    values.extend(&inst.results);
                }
            }
            for edge in data.exit.edges.iter().filter(|edge| edge.to != cfg.loops[of].header) {
                let passed = function.blocks[edge.to].params.iter().zip(&edge.args);
                let reached = Vec::from_iter(passed.filter(|(_, arg)| values.contains(arg)).map(|(&to, _)| to));
                values.extend(reached);
            }
        }
    }
    values
}
