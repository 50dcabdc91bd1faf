//! The tests that a group makes before it starts: that another iteration follows each of its own, and those bounds
//! checks that depend only on counters. Such a check may come late in an iteration, and guard the next one.

use super::Obstacle;
use super::sums::Variable;
use crate::ir::cfg::{Cfg, LoopShape};
use crate::ir::*;

#[derive(Default)]
pub struct Early {
    /// What the tests are computed from, in order.
    pub insts: Vec<Inst>,
    pub tests: Vec<Test>,
}

pub struct Test {
    /// It ends with the test.
    pub block: Block,
    pub condition: Value,
    pub must_be: bool,
}

impl Early {
    pub fn find(function: &Function, cfg: &Cfg, shape: LoopShape, variables: &[Variable]) -> Result<Self, Obstacle> {
        let counters = function.blocks[shape.header].params.iter().zip(variables);
        let mut known = Vec::from_iter(counters.filter(|it| matches!(it.1, Variable::Counter(_))).map(|it| *it.0));
        known.extend(function.params());
        let mut early = Early::default();
        for &block in cfg.order.iter().filter(|&&block| cfg.dominators.dominates(block, shape.latch)) {
            let exit = &function.blocks[block].exit;
            let leaves = |edge: &Edge| cfg.is_dead_end(edge.to) || edge.to == shape.exit;
            let Some(leaving) = exit.edges.iter().position(leaves) else { continue };
            if early.compute(function, exit.args[0], &known, 12) {
                early.tests.push(Test { block, condition: exit.args[0], must_be: leaving == 1 });
            } else if block == shape.latch {
                return Err("the number of its iterations depends on what they find");
            }
        }
        Ok(early)
    }

    fn compute(&mut self, function: &Function, value: Value, known: &[Value], depth: u32) -> bool {
        let Def::Result(inst) = function.values[value].def else {
            return known.contains(&value) || function.def_block(value).is_none();
        };
        let data = &function.insts[inst];
        let is_safe = match data.op {
            Op::Int(op, _) if op.divides() => function.as_signed(data.args[1]).is_some_and(|divisor| divisor > 0),
            op => op.is_lanewise() || matches!(op, Op::Cast(_)),
        };
        if !self.insts.contains(&inst) {
            if !is_safe || depth == 0 || !data.args.iter().all(|&arg| self.compute(function, arg, known, depth - 1)) {
                return false;
            }
            self.insts.push(inst);
        }
        true
    }
}
