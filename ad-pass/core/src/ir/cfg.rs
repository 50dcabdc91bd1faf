//! Order, dominators and loops of the blocks that can reach a return.
//!
//! The other blocks are *dead ends*: they panic. They keep running in the forward sweep, but have no reverse and take
//! no part in any analysis, so a bounds check is not a way out of a loop.

use super::dominators::Dominators;
use super::{Block, Edge, ExitKind, Function, Inst, InstData, Value, entities};
use cranelift_entity::{PrimaryMap, SecondaryMap};

entities! { Loop "loop"; }

pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    pub depth: usize,
    /// In the order of [`Cfg::order`], with those of inner loops.
    pub blocks: Vec<Block>,
}

pub struct Cfg {
    /// Reverse postorder.
    pub order: Vec<Block>,
    pub preds: SecondaryMap<Block, Vec<Block>>,
    /// Inner loops come first.
    pub loops: PrimaryMap<Loop, LoopData>,
    pub innermost: SecondaryMap<Block, Option<Loop>>,
    pub dominators: Dominators,
    included: SecondaryMap<Block, bool>,
}

/// A loop in the form that [`normalize`](super::normalize) gives.
#[derive(Clone, Copy)]
pub struct LoopShape {
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    pub exit: Block,
}

pub fn reverse_postorder(entry: Block, mut successors: impl FnMut(Block) -> Vec<Block>) -> Vec<Block> {
    let mut seen = SecondaryMap::<Block, bool>::new();
    let mut order = Vec::new();
    seen[entry] = true;
    let mut stack = vec![(entry, successors(entry))];
    while let Some((block, rest)) = stack.last_mut() {
        match rest.pop() {
            Some(next) if !std::mem::replace(&mut seen[next], true) => stack.push((next, successors(next))),
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

impl Function {
    /// Every block that can run, dead ends too, each after its dominators.
    pub fn reachable(&self) -> Vec<Block> {
        reverse_postorder(self.entry, |block| self.all_edges(block).map(|edge| edge.to).collect())
    }

    pub fn reachable_insts(&self) -> impl Iterator<Item = &InstData> {
        self.reachable().into_iter().flat_map(|block| &self.blocks[block].insts).map(|&inst| &self.insts[inst])
    }
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let included = blocks_that_return(function);
        let successors = |block: Block| -> Vec<Block> {
            function.blocks[block].exit.edges.iter().map(|edge| edge.to).filter(|&to| included[to]).collect()
        };
        let order = if included[function.entry] { reverse_postorder(function.entry, successors) } else { Vec::new() };
        let mut preds = SecondaryMap::<Block, Vec<Block>>::new();
        for &block in &order {
            successors(block).into_iter().for_each(|to| preds[to].push(block));
        }
        let dominators = Dominators::new(&order, &preds);
        let mut cfg =
            Cfg { order, preds, loops: PrimaryMap::new(), innermost: SecondaryMap::new(), dominators, included };
        cfg.find_loops();
        cfg
    }

    fn find_loops(&mut self) {
        for &header in self.order.iter().rev() {
            let latches = self.preds[header].iter().filter(|&&pred| self.dominators.dominates(header, pred));
            let mut pending: Vec<Block> = latches.copied().collect();
            if pending.is_empty() {
                continue;
            }
            let found = self.loops.push(LoopData { header, parent: None, depth: 0, blocks: Vec::new() });
            self.innermost[header] = Some(found);
            while let Some(block) = pending.pop() {
                match self.loops_around(block).last() {
                    None => {
                        self.innermost[block] = Some(found);
                        pending.extend(&self.preds[block]);
                    }
                    Some(inner) if inner != found => {
                        self.loops[inner].parent = Some(found);
                        pending.extend(&self.preds[self.loops[inner].header]);
                    }
                    Some(_) => {}
                }
            }
        }
        for &block in &self.order {
            let around: Vec<Loop> = self.loops_around(block).collect();
            for (outward, &found) in around.iter().enumerate() {
                self.loops[found].blocks.push(block);
                self.loops[found].depth = around.len() - outward;
            }
        }
    }

    pub fn is_dead_end(&self, block: Block) -> bool {
        !self.included[block]
    }

    /// Innermost first.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(self.innermost[block], |&inner| self.loops[inner].parent)
    }

    pub fn depth(&self, block: Block) -> usize {
        self.innermost[block].map_or(0, |inner| self.loops[inner].depth)
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        self.loops_around(block).any(|around| around == outer)
    }

    /// The edges of a block that lead to no dead end.
    pub fn live_edges<'a>(&'a self, function: &'a Function, block: Block) -> impl Iterator<Item = &'a Edge> {
        function.blocks[block].exit.edges.iter().filter(|edge| !self.is_dead_end(edge.to))
    }

    /// With those of inner loops.
    pub fn insts_in<'a>(&'a self, function: &'a Function, of: Loop) -> impl Iterator<Item = Inst> + 'a {
        self.loops[of].blocks.iter().flat_map(|&block| &function.blocks[block].insts).copied()
    }

    pub fn is_invariant(&self, function: &Function, value: Value, within: Loop) -> bool {
        function.def_block(value).is_none_or(|block| !self.contains(within, block))
    }

    pub fn loop_with_header(&self, block: Block) -> Option<Loop> {
        self.innermost[block].filter(|&inner| self.loops[inner].header == block)
    }

    pub fn is_innermost(&self, of: Loop) -> bool {
        self.loops[of].blocks.iter().all(|&block| self.innermost[block] == Some(of))
    }

    /// Whether the loop has one way in, and one latch that is its one way out.
    pub fn is_normal(&self, function: &Function, of: Loop) -> bool {
        let [before, latch] = self.preds[self.loops[of].header][..] else { return false };
        let leaves = |block: Block| self.live_edges(function, block).any(|edge| !self.contains(of, edge.to));
        self.innermost[before] == self.loops[of].parent
            && function.blocks[latch].exit.edges.len() == 2
            && self.loops[of].blocks.iter().all(|&block| leaves(block) == (block == latch))
    }

    pub fn shape(&self, function: &Function, of: Loop) -> LoopShape {
        let header = self.loops[of].header;
        let (preheader, latch) = (self.preds[header][0], self.preds[header][1]);
        let exit = function.blocks[latch].exit.edges.iter().find(|edge| edge.to != header).expect("a normal loop").to;
        LoopShape { preheader, header, latch, exit }
    }

    /// The loop that `block` is the exit of.
    pub fn loop_before(&self, block: Block) -> Option<Loop> {
        let &[pred] = &self.preds[block][..] else { return None };
        self.innermost[pred].filter(|_| self.depth(pred) > self.depth(block))
    }

    /// The one block that returns, in a normal function that can.
    pub fn last(&self) -> Option<Block> {
        self.order.last().copied()
    }

    /// Whether `block` is sure to run after `above`, which dominates it, and before `above` runs again.
    pub fn always_leads(&self, function: &Function, above: Block, block: Block) -> bool {
        let (mut pending, mut seen) = (vec![above], rustc_hash::FxHashSet::from_iter([block]));
        while let Some(next) = pending.pop() {
            for to in self.live_edges(function, next).map(|edge| edge.to) {
                if to == above || !self.dominators.dominates(above, to) {
                    return false;
                }
                pending.extend(seen.insert(to).then_some(to));
            }
            if function.blocks[next].exit.kind == ExitKind::Return {
                return false;
            }
        }
        true
    }

    /// Whether every path to `second` passes `first` on the way.
    pub fn precedes(&self, function: &Function, first: Inst, second: Inst) -> bool {
        let (above, below) = (function.insts[first].block, function.insts[second].block);
        let mut in_order = function.blocks[above].insts.iter().filter(|&&inst| inst == first || inst == second);
        if above == below {
            first != second && in_order.next() == Some(&first)
        } else {
            self.dominators.dominates(above, below)
        }
    }

    /// Whether every call that returns passes through `block`.
    pub fn always_runs(&self, block: Block) -> bool {
        self.last().is_some_and(|last| self.dominators.dominates(block, last))
    }
}

fn blocks_that_return(function: &Function) -> SecondaryMap<Block, bool> {
    let mut preds = SecondaryMap::<Block, Vec<Block>>::new();
    let mut pending = Vec::new();
    for block in function.reachable() {
        let exit = &function.blocks[block].exit;
        exit.edges.iter().for_each(|edge| preds[edge.to].push(block));
        if exit.kind == ExitKind::Return {
            pending.push(block);
        }
    }
    let mut returns = SecondaryMap::new();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut returns[block], true) {
            pending.extend(&preds[block]);
        }
    }
    returns
}
