//! Reverses each round of a loop right after it runs, while its data is in cache and with no tape between rounds.
//!
//! That is possible when the loop reads only the argument, when only sums cross its rounds, and when the adjoints of
//! those sums can be computed before it starts.

use super::{Level, State, Transposer};
use crate::ir::cfg::Loop;
use crate::ir::induction::start_of_walk;
use crate::ir::*;
use crate::linear::{Linear, Tangent};
use crate::rules::slopes::Slope;
use std::collections::{BTreeMap, BTreeSet};

/// The processor notices a longer walk by itself.
const PREFETCHED_LINES: i64 = 4;

/// `out` has a term `slope * input`; with no `out`, the result has.
type Term = (Option<Tangent>, Tangent, Slope);

/// The reverse of one round, which is put after `latch` once nothing else looks at the forward code.
pub struct Round {
    pub latch: Block,
    pub first: Block,
    pub last: Block,
}

impl Transposer<'_> {
    /// Returns whether it could.
    pub(super) fn reverse_at_once(&mut self, of: Loop) -> bool {
        if !self.same_frame || self.cfg.loops[of].depth != 1 || !self.gains_from_it(of) {
            return false;
        }
        let shape = self.cfg.shape(self.function, of);
        let Some(sums) = self.sums_carried(of) else { return false };
        let Some(terms) = self.terms_after(shape.exit, sums.keys().copied().collect()) else { return false };
        let Some(on_exit) = self.adjoints_before(shape.preheader, &terms) else { return false };

        self.prefetch_gathered_rows(of);
        let first = self.function.new_block();
        let (test, repeats_if_true) = (
            self.function.blocks[shape.latch].exit.args[0],
            self.function.blocks[shape.latch].exit.edges[0].to == shape.header,
        );
        let mut adjoints = BTreeMap::new();
        for (&tangent, &sum) in &sums {
            let zero = self.function.zero(self.tangents[tangent].ty);
            let parts = sums
                .iter()
                .filter(|&(_, &other)| other == sum && tangent == sum)
                .filter_map(|(part, _)| on_exit.get(part).copied());
            let on_repeat = parts.reduce(|a, b| self.function.at(shape.preheader).add_adjoints(a, b)).unwrap_or(zero);
            let on_exit = on_exit.get(&tangent).copied().unwrap_or(zero);
            let [if_true, if_false] = if repeats_if_true { [on_repeat, on_exit] } else { [on_exit, on_repeat] };
            adjoints.insert(
                tangent,
                if if_true == if_false { if_true } else { self.function.at(first).select(test, if_true, if_false) },
            );
        }
        self.levels.push(Level { round: None, state: State { block: first, adjoints, ..State::default() } });
        self.round_latch = Some(shape.latch);
        self.reverse_level(Some(of));
        self.round_latch = None;
        let last = self.state().block;
        self.levels.pop();
        self.rounds.push(Round { latch: shape.latch, first, last });

        // What is left for the reverse sweep is the start of each sum.
        for (tangent, sum) in sums.into_iter().filter(|(tangent, sum)| tangent != sum) {
            let adjoint = self.take_or_zero(tangent);
            self.add(sum, adjoint);
        }
        true
    }

    /// A gathered row's adjoints miss the cache as its values do. Asking for them early makes that one wait, not two.
    fn prefetch_gathered_rows(&mut self, of: Loop) {
        for (inner, _) in self.cfg.loops.iter().filter(|(_, data)| data.parent == Some(of)) {
            let addresses = self
                .ops_in(inner)
                .filter_map(|op| if let Linear::Load { address, .. } = op { Some(*address) } else { None });
            let starts = addresses.filter_map(|address| start_of_walk(self.function, self.cfg, address, inner));
            for row in starts.filter(|&start| self.is_gathered(start, of, 6)).collect::<BTreeSet<Value>>() {
                let mut b = self.function.at(self.cfg.preds[self.cfg.loops[inner].header][0]);
                for line in 0..PREFETCHED_LINES {
                    let address = b.offset_by(row, 64 * line);
                    b.effect(Op::Prefetch, &[address]);
                }
            }
        }
    }

    /// Whether the value comes from something that each round loads anew.
    fn is_gathered(&self, value: Value, of: Loop, depth: u32) -> bool {
        let inst = self.function.def_inst(value).filter(|inst| depth > 0 && self.cfg.contains(of, inst.block));
        inst.is_some_and(|inst| match inst.op {
            Op::Load(_) => !self.cfg.is_invariant(self.function, inst.args[0], of),
            _ => inst.args.iter().any(|&arg| self.is_gathered(arg, of, depth - 1)),
        })
    }

    /// A simple loop needs no tape anyway, and its reverse vectorises better apart from a strict sum.
    fn gains_from_it(&self, of: Loop) -> bool {
        let mut insts = self.cfg.loops[of].blocks.iter().flat_map(|&block| &self.function.blocks[block].insts);
        self.has_inner_work(of)
            || insts.any(|&inst| matches!(self.function.insts[inst].op, Op::Math(math, _) if !math.is_cheap()))
    }

    /// For each tangent that outlives a round, the carried sum that it is a value of, if all are such values.
    fn sums_carried(&self, of: Loop) -> Option<BTreeMap<Tangent, Tangent>> {
        let shape = self.cfg.shape(self.function, of);
        let Some(Linear::Moves(at_latch)) = self.ops[shape.latch].last() else { return None };
        let starts = at_latch.iter().map(|&(out, _)| out).filter(|&out| self.tangents[out].block == shape.preheader);
        // The tangents that are a carried sum plus something else.
        let mut sum_of: BTreeMap<Tangent, Tangent> = starts.map(|start| (start, start)).collect();
        let mut steps: Vec<(Tangent, Vec<(Tangent, Slope)>)> = Vec::new();
        for op in self.ops_in(of) {
            match op {
                Linear::Sum { out, terms } => steps.push((*out, terms.to_vec())),
                Linear::Moves(moves) => steps.extend(
                    moves
                        .iter()
                        .map(|&(out, input)| (out, input.map(|input| (input, Slope::One)).into_iter().collect())),
                ),
                Linear::Load { is_argument: true, .. } => {}
                _ => return None,
            }
        }
        while let Some((out, sum)) = steps
            .iter()
            .filter(|(out, _)| !sum_of.contains_key(out))
            .find_map(|(out, terms)| Some((*out, *terms.iter().find_map(|term| sum_of.get(&term.0))?)))
        {
            sum_of.insert(out, sum);
            if sum_of.len() > 256 {
                return None;
            }
        }
        let adds_once = |(out, terms): &(Tangent, Vec<(Tangent, Slope)>)| {
            let carried: Vec<_> = terms.iter().filter(|term| sum_of.contains_key(&term.0)).collect();
            let keeps_type = |input: Tangent| self.tangents[input].ty == self.tangents[*out].ty;
            sum_of.get(out).is_none_or(
                |sum| matches!(carried[..], [&(input, Slope::One)] if sum_of[&input] == *sum && keeps_type(input)),
            )
        };
        let is_assigned = |tangent: &Tangent| at_latch.iter().any(|(out, _)| out == tangent);
        let carried = self
            .carried_through(of)
            .into_iter()
            .map(|tangent| Some((tangent, *sum_of.get(&tangent).filter(|_| is_assigned(&tangent))?)));
        steps.iter().all(adds_once).then(|| carried.collect())?
    }

    /// The terms by which these tangents reach the result, in order, if all of them are sure to run after `exit`.
    fn terms_after(&self, exit: Block, mut reached: BTreeSet<Tangent>) -> Option<Vec<Term>> {
        let only_way_on = |&block: &Block| {
            let mut live = self.function.blocks[block].exit.edges.iter().filter(|edge| !self.cfg.is_doomed(edge.to));
            live.next().filter(|edge| live.next().is_none() && self.cfg.depth(edge.to) == 0).map(|edge| edge.to)
        };
        let straight: BTreeSet<Block> = std::iter::successors(Some(exit), only_way_on).collect();
        let mut found = Vec::new();
        for &block in self.cfg.order.iter().skip_while(|&&block| block != exit) {
            for op in &self.ops[block] {
                let mut terms: Vec<Term> = match op {
                    Linear::Sum { out, terms } => {
                        terms.iter().map(|&(input, slope)| (Some(*out), input, slope)).collect()
                    }
                    Linear::Moves(moves) => {
                        moves.iter().filter_map(|&(out, input)| Some((Some(out), input?, Slope::One))).collect()
                    }
                    Linear::Seed { input, weight } => vec![(None, *input, Slope::Times(*weight))],
                    Linear::Store { input, .. } | Linear::Output { input, .. } if reached.contains(input) => {
                        return None;
                    }
                    Linear::Through { inputs, .. } if inputs.iter().any(|input| reached.contains(input)) => {
                        return None;
                    }
                    _ => continue,
                };
                terms.retain(|term| reached.contains(&term.1));
                let is_sure = straight.contains(&block) || (self.cfg.depth(block) == 0 && self.cfg.always_runs(block));
                let enters_loop = matches!(op, Linear::Moves(_))
                    && self.function.blocks[block].exit.edges.iter().any(|edge| self.cfg.depth(edge.to) > 0);
                if !terms.is_empty() && (!is_sure || enters_loop) {
                    return None;
                }
                reached.extend(terms.iter().filter_map(|term| term.0));
                found.extend(terms);
            }
        }
        Some(found)
    }

    /// Transposes the terms at the end of `block`, if their slopes can be had there.
    fn adjoints_before(&mut self, block: Block, terms: &[Term]) -> Option<BTreeMap<Tangent, Value>> {
        let mut adjoints: BTreeMap<Tangent, Value> = BTreeMap::new();
        for &(out, input, slope) in terms.iter().rev() {
            let (ty, slope) = (self.tangents[input].ty, slope.try_map(|value| self.hoist(value, block, 8))?);
            let adjoint = match out {
                Some(out) => adjoints.get(&out).copied(),
                None => Some(self.function.float(ty, 1.0)),
            };
            let Some(adjoint) = adjoint else { continue };
            let mut b = self.function.at(block);
            let amount = slope.apply(&mut b, adjoint);
            let amount = b.cast(Cast::ResizeFloat, amount, ty);
            adjoints.insert(input, adjoints.get(&input).map_or(amount, |&before| b.add_adjoints(before, amount)));
        }
        Some(adjoints)
    }

    /// Computes a later value at the end of `block`, with instructions that cannot fail.
    fn hoist(&mut self, value: Value, block: Block, depth: u32) -> Option<Value> {
        if self.function.def_block(value).is_none_or(|def| self.cfg.dominators.dominates(def, block)) {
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
            ) || matches!(op, Op::Math(math, _) if math.is_cheap())
        };
        let data = self.function.def_inst(value).filter(|data| depth > 0 && is_safe(data.op))?.clone();
        let args: Option<Values> = data.args.iter().map(|&arg| self.hoist(arg, block, depth - 1)).collect();
        let ty = self.function.ty(value);
        Some(self.function.at(block).value(data.op, &args?, ty))
    }
}
