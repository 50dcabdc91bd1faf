//! The blocks that the reverse sweep stops at. It jumps over control flow that has no linear operations in it.
//!
//! Inside one iteration of a loop, or outside all loops, the blocks form an acyclic graph in which an inner loop counts
//! as part of its exit block.

use crate::ir::cfg::{Cfg, Loop};
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized};
use cranelift_entity::SecondaryMap;

pub struct Stops {
    /// For a stop, the stops that can come just before it.
    pub before: SecondaryMap<Block, Vec<Block>>,
    /// The last stop at or before a block.
    last: SecondaryMap<Block, Option<Block>>,
    pub loop_has_work: SecondaryMap<Loop, bool>,
}

impl Stops {
    pub fn new(code: &Linearized, cfg: &Cfg) -> Self {
        let has_work = |block: Block| {
            let is_latch = code.function.blocks[block].exit.edges.len() > 1;
            code.ops[block].iter().any(|op| {
                is_latch || !matches!(op, Linear::Moves(moves) if moves.iter().all(|(_, input)| input.is_none()))
            })
        };
        let mut stops =
            Stops { before: SecondaryMap::new(), last: SecondaryMap::new(), loop_has_work: SecondaryMap::new() };
        for &block in cfg.order.iter().filter(|&&block| has_work(block)) {
            cfg.loops_around(block).for_each(|around| stops.loop_has_work[around] = true);
        }
        for &block in &cfg.order {
            let ended = cfg.loop_before(block);
            let preds = match ended {
                Some(ended) => &cfg.preds[cfg.loops[ended].header][..1],
                None if cfg.loop_with_header(block).is_some() => &[],
                None => &cfg.preds[block][..],
            };
            let mut before: Vec<Block> = preds.iter().filter_map(|&pred| stops.last[pred]).collect();
            before.sort();
            before.dedup();
            let ends_level = cfg.last() == Some(block)
                || cfg.innermost[block].is_some_and(|inner| cfg.loops[inner].blocks.last() == Some(&block));
            let is_stop = before.len() != 1
                || ends_level
                || has_work(block)
                || ended.is_some_and(|ended| stops.loop_has_work[ended]);
            stops.last[block] = Some(if is_stop { block } else { before[0] });
            stops.before[block] = before;
        }
        stops
    }

    pub fn is_stop(&self, block: Block) -> bool {
        self.last[block] == Some(block)
    }

    /// A forward value that tells which of the stops before `block` came last, as an index into them.
    /// It is the condition that chose between them if there is one, since that is often free to compute again.
    pub fn selector(&mut self, function: &mut Function, cfg: &Cfg, block: Block) -> Value {
        if let Some((condition, if_false, if_true)) = self.deciding_branch(function, cfg, block) {
            self.before[block] = vec![if_false, if_true];
            return condition;
        }
        let ty = if self.before[block].len() <= 256 { Type::I8 } else { Type::Int(32) };
        for &pred in &cfg.preds[block] {
            let index =
                self.before[block].iter().position(|&stop| self.last[pred] == Some(stop)).expect("it was listed");
            let index = function.int(ty, index as i128);
            function.edge_mut(pred, block).args.push(index);
        }
        function.add_param(block, ty)
    }

    fn deciding_branch(&self, function: &Function, cfg: &Cfg, block: Block) -> Option<(Value, Block, Block)> {
        let exit = &function.blocks[cfg.dominators.parent(block)?].exit;
        if exit.kind != ExitKind::Branch || self.before[block].len() != 2 {
            return None;
        }
        let mut sides = [None, None];
        for &pred in &cfg.preds[block] {
            let side = exit.edges.iter().position(|edge| cfg.dominators.dominates(edge.to, pred))?;
            if *sides[side].get_or_insert(self.last[pred]) != self.last[pred] {
                return None;
            }
        }
        Some((exit.args[0], sides[1]??, sides[0]??))
    }
}
