//! Computes the adjoints of a loop's or a call's results before it runs, where all that follows is linear enough.

use crate::ir::*;
use crate::linearize::linear::{Linear, Tangent};
use crate::options::Planning;
use crate::sweeps::transpose::Transposer;
use std::collections::{BTreeMap, BTreeSet};

/// A function, or one iteration of a loop, whose reverse runs as soon as it ends.
#[derive(Clone)]
pub struct Frame {
    /// How many loops are around its own blocks.
    pub depth: usize,
    pub last: Block,
    /// The adjoints at its end, if they are known at its start.
    pub seeds: Option<Vec<(Tangent, Value)>>,
}

/// `out` has a term `slope * input`; with no `out`, the frame's result has.
type Term = (Option<Tangent>, Tangent, Slope);

impl Transposer<'_, '_, '_> {
    /// Has a call run its own reverse, if its results' adjoints are known before it. Returns whether it could.
    pub(in crate::sweeps::transpose) fn reverse_call_at_once(&mut self, block: Block, index: usize) -> bool {
        let ops = self.ops;
        let Linear::Through { inst, ref outs, ref inputs, .. } = ops[block][index] else { return false };
        let (Op::CallGenerated(forward), Some(instance)) = (self.function.insts[inst].op, self.instance) else {
            return false;
        };
        let Some(terms) = self.terms_after(block, index + 1, outs) else { return false };
        if outs.is_empty() || !self.whole.regions.of_call(instance, inst).is_some_and(|footprint| footprint.can_wait) {
            return false;
        }
        let insts = &mut self.function.blocks[block].insts;
        let rest = insts.split_off(insts.iter().position(|&other| other == inst).expect("it is in its block"));
        let adjoints = self.adjoints_before(block, &terms);
        self.function.blocks[block].insts.extend(rest);
        let Some(adjoints) = adjoints else { return false };

        self.function.insts[inst].op = Op::CallGenerated(self.whole.variant_at_once(forward));
        for out in outs {
            let adjoint = adjoints.get(out).copied().unwrap_or_else(|| self.function.zero(self.tangents[*out].ty));
            self.function.insts[inst].args.push(adjoint);
            self.take(*out);
        }
        for &input in inputs {
            let amount = self.function.add_result(inst, self.tangents[input].ty);
            let amount = self.fetch(amount);
            self.add(input, amount);
        }
        true
    }

    /// The terms by which tangents reach the end of the frame, in order, if all are sure to run after this operation.
    pub(in crate::sweeps::transpose) fn terms_after(
        &self,
        start: Block,
        first_op: usize,
        tangents: &[Tangent],
    ) -> Option<Vec<Term>> {
        let frame = self.frame.as_ref().filter(|frame| frame.depth == self.levels.len() - 1)?;
        let seeds = frame.seeds.as_ref().filter(|_| self.whole.settings.planning != Planning::Plain)?;
        let only_way_on = |&block: &Block| {
            let mut live = self.cfg.live_edges(self.function, block);
            live.next()
                .filter(|edge| live.next().is_none() && self.cfg.depth(edge.to) == frame.depth)
                .map(|edge| edge.to)
        };
        let straight: BTreeSet<Block> = std::iter::successors(Some(start), only_way_on).collect();
        let blocks = self.cfg.innermost[frame.last].map_or(&self.cfg.order, |of| &self.cfg.loops[of].blocks);
        let (mut reached, mut found): (BTreeSet<Tangent>, Vec<Term>) = (tangents.iter().copied().collect(), Vec::new());
        for &block in blocks.iter().skip_while(|&&block| block != start) {
            for op in &self.ops[block][if block == start { first_op } else { 0 }..] {
                let mut terms: Vec<Term> = match op {
                    Linear::Sum { out, terms } => {
                        terms.iter().map(|&(input, slope)| (Some(*out), input, slope)).collect()
                    }
                    Linear::Moves(moves) => {
                        moves.iter().filter_map(|&(out, input)| Some((Some(out), input?, Slope::One))).collect()
                    }
                    Linear::Seed { input, weight } => vec![(None, *input, Slope::Times(*weight))],
                    _ if op.consumes().iter().any(|input| reached.contains(input)) => return None,
                    _ => continue,
                };
                terms.retain(|term| reached.contains(&term.1));
                let is_sure = straight.contains(&block)
                    || (self.cfg.depth(block) == frame.depth && self.cfg.dominators.dominates(block, frame.last));
                let enters_loop = matches!(op, Linear::Moves(_))
                    && self.function.blocks[block].exit.edges.iter().any(|edge| self.cfg.depth(edge.to) > frame.depth);
                if !terms.is_empty() && (!is_sure || enters_loop) {
                    return None;
                }
                reached.extend(terms.iter().filter_map(|term| term.0));
                found.extend(terms);
            }
        }
        let seeds = seeds.iter().filter(|seed| reached.contains(&seed.0));
        found.extend(seeds.map(|&(input, weight)| (None, input, Slope::Times(weight))));
        Some(found)
    }

    /// Transposes the terms at the end of `block`, if their slopes can be had there.
    pub(in crate::sweeps::transpose) fn adjoints_before(
        &mut self,
        block: Block,
        terms: &[Term],
    ) -> Option<BTreeMap<Tangent, Value>> {
        let mut adjoints: BTreeMap<Tangent, Value> = BTreeMap::new();
        for &(out, input, slope) in terms.iter().rev() {
            let (ty, slope) = (self.tangents[input].ty, slope.try_map(|value| self.hoist(value, block, 10))?);
            let mut b = self.function.at(block);
            let amount = match (out, slope) {
                (None, Slope::Times(weight)) => weight,
                _ => match out.and_then(|out| adjoints.get(&out)) {
                    Some(&adjoint) => slope.apply(&mut b, adjoint),
                    None => continue,
                },
            };
            let amount = b.cast(Cast::ResizeFloat, amount, ty);
            adjoints.insert(input, adjoints.get(&input).map_or(amount, |&before| b.add_adjoints(before, amount)));
        }
        Some(adjoints)
    }

    /// Computes a later value at the end of `block`, with instructions that cannot fail.
    fn hoist(&mut self, value: Value, block: Block, depth: u32) -> Option<Value> {
        if let Some(&earlier) = self.foreseen.get(&value) {
            return self.hoist(earlier, block, depth);
        }
        let is_there = match self.function.values[value].def {
            Def::Result(inst) if self.function.insts[inst].block == block => {
                self.function.blocks[block].insts.contains(&inst)
            }
            _ => self.function.def_block(value).is_none_or(|def| self.cfg.dominators.dominates(def, block)),
        };
        if is_there {
            return Some(value);
        }
        let is_safe = |op| {
            matches!(
                op,
                Op::Cast(_)
                    | Op::Select
                    | Op::CompareInts(_)
                    | Op::CompareFloats(_)
                    | Op::Int(IntOp::Add | IntOp::Sub | IntOp::Mul, _)
            ) || matches!(op, Op::Math(math, _) if math.is_cheap() || !self.foreseen.is_empty())
        };
        let data = self.function.def_inst(value).filter(|data| depth > 0 && is_safe(data.op))?.clone();
        let args: Option<Values> = data.args.iter().map(|&arg| self.hoist(arg, block, depth - 1)).collect();
        let ty = self.function.ty(value);
        let copy = self.function.at(block).inst(data.op, &args?, &[ty]);
        // A library's own function must compute the same value.
        self.function.insts[copy].origin = data.origin.filter(|_| matches!(data.op, Op::Math(..)));
        Some(self.function.insts[copy].results[0])
    }
}
