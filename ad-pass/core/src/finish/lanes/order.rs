//! The order in which a group runs the blocks of an iteration. Where its lanes part, it runs one arm after another.

use super::Obstacle;
use crate::ir::cfg::Cfg;
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

const CROSSED: Obstacle = "its branches would not find their values on the tape";

#[derive(Default)]
pub struct Order {
    /// The blocks that each one immediately dominates, as they follow it.
    pub children: SecondaryMap<Block, Vec<Block>>,
    /// The instructions before which a group has changed no adjoint, so that it may still be left to the scalar loop.
    pub undoable: FxHashSet<Inst>,
}

struct Walk<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// Where each channel of the tape is popped.
    pops: FxHashMap<Channel, Block>,
    on_tape: Vec<Channel>,
    done: Vec<Block>,
    order: Order,
}

impl Order {
    pub fn find(
        function: &Function,
        cfg: &Cfg,
        header: Block,
        changes_adjoint: impl Fn(Inst) -> bool,
    ) -> Result<Self, Obstacle> {
        let (mut pops, mut variables) = (FxHashMap::default(), [(); 2].map(|()| FxHashSet::default()));
        for data in function.reachable_insts() {
            match data.op {
                Op::Push { channel, .. } if channel.tape == Channel::IN_FRAME => _ = variables[0].insert(channel),
                Op::Pop(channel) if channel.tape == Channel::IN_FRAME => _ = variables[1].insert(channel),
                Op::Pop(channel) | Op::PopBytes(channel) if pops.insert(channel, data.block).is_some() => {
                    return Err(CROSSED);
                }
                _ => {}
            }
        }
        let mut walk =
            Walk { function, cfg, pops, on_tape: Vec::new(), done: vec![function.entry], order: Order::default() };
        walk.visit(header)?;
        if !walk.on_tape.is_empty() || variables[0] != variables[1] {
            return Err("its tape outlives an iteration");
        }
        walk.order.undoable = walk.undoable(changes_adjoint);
        Ok(walk.order)
    }
}

impl Walk<'_> {
    fn visit(&mut self, block: Block) -> Result<(), Obstacle> {
        let (function, cfg) = (self.function, self.cfg);
        self.done.push(block);
        for &inst in &function.blocks[block].insts {
            match function.insts[inst].op {
                Op::Push { channel, .. } | Op::Pop(channel) if channel.tape == Channel::IN_FRAME => {}
                Op::Push { channel, .. } | Op::PushBytes(channel) => self.on_tape.push(channel),
                Op::Pop(channel) | Op::PopBytes(channel) if self.on_tape.pop() != Some(channel) => return Err(CROSSED),
                _ => {}
            }
        }
        let mut waiting =
            Vec::from_iter(cfg.order.iter().copied().filter(|&it| cfg.dominators.parent(it) == Some(block)));
        while !waiting.is_empty() {
            // The arms of a branch are reversed in the opposite order.
            let next = waiting.remove(waiting.iter().position(|&child| self.may_follow(child)).unwrap_or(0));
            self.order.children[block].push(next);
            self.visit(next)?;
        }
        Ok(())
    }

    fn may_follow(&self, block: Block) -> bool {
        let is_below = |other: Block| self.cfg.dominators.dominates(block, other);
        let pops = |channel: &Channel| self.pops.get(channel).is_some_and(|&pop| is_below(pop));
        self.cfg.preds[block].iter().all(|&pred| is_below(pred) || self.done.contains(&pred))
            && (self.on_tape.last().is_some_and(pops) || !self.on_tape.iter().any(pops))
    }

    fn undoable(&self, changes_adjoint: impl Fn(Inst) -> bool) -> FxHashSet<Inst> {
        let (function, cfg) = (self.function, self.cfg);
        let mut insts = self.done.iter().flat_map(|&block| &function.blocks[block].insts).copied();
        let first = insts.clone().find(|&inst| changes_adjoint(inst));
        // What a loop does late comes before what it does early the next time.
        let repeated =
            first.and_then(|inst| cfg.loops_around(function.insts[inst].block).find(|&of| cfg.loops[of].depth == 2));
        let is_earlier = |&inst: &Inst| {
            Some(inst) != first && repeated.is_none_or(|of| !cfg.contains(of, function.insts[inst].block))
        };
        insts.by_ref().take_while(is_earlier).collect()
    }
}
