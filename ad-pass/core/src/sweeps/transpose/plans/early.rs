//! Computes the adjoints of a loop's or a call's results before it runs, where all that follows is linear enough.

use crate::analysis::fact::Object;
use crate::analysis::instances::{Instances, Site};
use crate::analysis::memory::Kind;
use crate::ir::*;
use crate::linearize::linear::{Linear, Tangent};
use crate::options::Planning;
use crate::sweeps::transpose::Transposer;
use std::collections::{BTreeMap, BTreeSet};

/// How long a chain of instructions may be computed early.
const DEEPEST: u32 = 10;

/// A function, or one iteration of a loop, whose reverse runs as soon as it ends.
#[derive(Clone)]
pub struct Frame {
    /// How many loops are around its own blocks.
    pub depth: usize,
    pub last: Block,
    /// The adjoints at its end, if they are known at its start.
    pub seeds: Option<Vec<(Tangent, Value)>>,
}

/// One way in which a tangent goes on.
#[derive(Clone, Copy)]
pub struct Term {
    input: Tangent,
    onward: Onward,
}

#[derive(Clone, Copy)]
enum Onward {
    /// That tangent has the term `slope * input`.
    To(Tangent, Slope),
    /// It is a result with this adjoint.
    Seed(Value),
    /// It is a result whose adjoint lies at this address.
    Output(Value),
}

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
        // Branches and later loops may add to a tangent. On every path, these are their origins plus other things.
        let mut origins = BTreeMap::<Tangent, Tangent>::new();
        let to = |out, input, slope| Term { input, onward: Onward::To(out, slope) };
        for &block in blocks.iter().skip_while(|&&block| block != start) {
            for op in &self.ops[block][if block == start { first_op } else { 0 }..] {
                let mut terms: Vec<Term> = match op {
                    Linear::Sum { out, terms } => terms.iter().map(|&(input, slope)| to(*out, input, slope)).collect(),
                    Linear::Moves(moves) => {
                        moves.iter().filter_map(|&(out, input)| Some(to(out, input?, Slope::One))).collect()
                    }
                    &Linear::Seed { input, weight } => vec![Term { input, onward: Onward::Seed(weight) }],
                    &Linear::Output { input, address } if self.is_seed_ready(address, start) => {
                        vec![Term { input, onward: Onward::Output(address) }]
                    }
                    _ if op.consumes().iter().any(|input| reached.contains(input)) => return None,
                    _ => continue,
                };
                terms.retain(|term| reached.contains(&term.input));
                let is_sure = straight.contains(&block)
                    || (self.cfg.depth(block) == frame.depth && self.cfg.dominators.dominates(block, frame.last));
                let enters_loop = matches!(op, Linear::Moves(_))
                    && self.function.blocks[block].exit.edges.iter().any(|edge| self.cfg.depth(edge.to) > frame.depth);
                for term in &mut terms {
                    let origin = origins.get(&term.input).copied().unwrap_or(term.input);
                    match term.onward {
                        Onward::To(out, slope) if !is_sure || enters_loop => {
                            let is_added = slope == Slope::One && self.tangents[out].ty == self.tangents[origin].ty;
                            let is_first = origins.insert(out, origin).is_none() || matches!(op, Linear::Moves(_));
                            if !(is_added && is_first) {
                                return None;
                            }
                        }
                        _ if !is_sure => return None,
                        _ => found.push(Term { input: origin, ..*term }),
                    }
                }
                reached.extend(
                    terms.iter().filter_map(|term| if let Onward::To(out, _) = term.onward { Some(out) } else { None }),
                );
            }
        }
        let origin_of = |tangent: Tangent| origins.get(&tangent).copied().unwrap_or(tangent);
        let moves = Vec::from_iter(blocks.iter().flat_map(|&block| &self.ops[block]).flat_map(Linear::moves));
        let is_always_given = |(&out, &origin): (&Tangent, &Tangent)| {
            let Some(block) = self.params_of[out].and_then(|param| self.function.def_block(param)) else { return true };
            let given = moves.iter().filter(|it| it.0 == out && it.1.map(origin_of) == Some(origin));
            given.count() == self.cfg.preds[block].len()
        };
        if !origins.iter().all(is_always_given) {
            return None;
        }
        let seeds = seeds.iter().filter(|seed| reached.contains(&seed.0));
        found.extend(seeds.map(|&(input, weight)| Term { input: origin_of(input), onward: Onward::Seed(weight) }));
        Some(found)
    }

    /// Whether the adjoint of a result has been written by the time that the loop or call at `block` begins. A request
    /// writes only those that are in its own memory.
    fn is_seed_ready(&self, address: Value, block: Block) -> bool {
        let (flow, Def::Result(inst)) = (&self.whole.regions.analysis.flow, self.function.values[address].def) else {
            return false;
        };
        let Some((instance, marker)) = self.instance.zip(self.serves[inst]) else { return false };
        let (instances, site) = (&flow.instances, flow.instances.site(instance, marker));
        let begins = self.cfg.loop_before(block).map_or(block, |of| self.cfg.loops[of].header);
        let is_own = |object: &Object| matches!(flow.memory.kind(*object), Kind::Stack { .. } | Kind::Heap);
        let own = Vec::from_iter(flow.facts[site.arg(1)].objects().filter(is_own));
        let is_late = |site: Site<'_>| {
            let writes = flow.write_at(site).is_some_and(|it| flow.facts[it.to].objects().any(|it| own.contains(&it)));
            let is_early =
                |(_, data): (_, &InstData)| data.block != begins && !self.cfg.dominators.dominates(begins, data.block);
            writes && !instances.call_chain(site.instance, site.inst).last().is_some_and(is_early)
        };
        instance == Instances::ROOT
            && !self.whole.settings.mode.apart
            && self.cfg.dominators.dominates(begins, site.data.block)
            && (own.is_empty() || !instances.sites().any(is_late))
    }

    /// Transposes the terms at the end of `block`, if their slopes can be had there.
    pub(in crate::sweeps::transpose) fn adjoints_before(
        &mut self,
        block: Block,
        terms: &[Term],
    ) -> Option<BTreeMap<Tangent, Value>> {
        let mut adjoints: BTreeMap<Tangent, Value> = BTreeMap::new();
        for &Term { input, onward } in terms.iter().rev() {
            let ty = self.tangents[input].ty;
            let amount = match onward {
                Onward::Seed(weight) => self.hoist(weight, block, DEEPEST)?,
                Onward::Output(address) => {
                    let address = self.hoist(address, block, DEEPEST)?;
                    self.function.at(block).value(Op::Load(Access::primal(1)), &[address], ty)
                }
                Onward::To(out, slope) => {
                    let slope = slope.try_map(|value| self.hoist(value, block, DEEPEST))?;
                    let Some(&adjoint) = adjoints.get(&out) else { continue };
                    slope.apply(&mut self.function.at(block), adjoint)
                }
            };
            let mut b = self.function.at(block);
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
                    | Op::Offset { .. }
                    | Op::CompareInts(_)
                    | Op::CompareFloats(_)
                    | Op::Int(IntOp::Add | IntOp::Sub | IntOp::Mul, _)
            ) || matches!(op, Op::Math(math, _) if math.is_cheap() || !self.foreseen.is_empty())
        };
        let is_sure = matches!(self.function.values[value].def, Def::Result(inst) if self.sure_loads.contains(&inst));
        let data = self.function.def_inst(value).filter(|data| depth > 0 && (is_sure || is_safe(data.op)))?.clone();
        let args: Option<Values> = data.args.iter().map(|&arg| self.hoist(arg, block, depth - 1)).collect();
        let ty = self.function.ty(value);
        let copy = self.function.at(block).inst(data.op, &args?, &[ty]);
        // A library's own function must compute the same value.
        self.function.insts[copy].origin = data.origin.filter(|_| matches!(data.op, Op::Math(..)));
        self.function.insts[copy].makes_shadow = data.makes_shadow;
        Some(self.function.insts[copy].results[0])
    }
}
