//! Proves that no iteration of a loop reads what an earlier iteration left in a buffer.
//!
//! Comparing the ranges of reads and writes would need to know how their bounds relate. It is enough to know that the
//! *same* cells are written before any is read, each time the code that uses the buffer runs: a read then finds either
//! a new value, or one from before the loop.

use super::Analysis;
use super::instances::{Instance, Site};
use super::stability::Changes;
use super::uses::Use;
use crate::ir::cfg::{Cfg, Loop};
use crate::ir::extent::extent;
use crate::ir::induction::inputs;
use crate::ir::*;
use rustc_hash::FxHashSet;

/// `uses` are the reads and writes of one object among the loop's instructions, and `sites` all that the loop runs.
pub(super) fn is_written_first(
    analysis: &Analysis<'_>,
    instance: Instance,
    of: Loop,
    sites: &[Site<'_>],
    uses: &[(Use, Inst)],
) -> bool {
    let flow = &analysis.flow;
    let (function, cfg) = (flow.instances.function(instance), flow.instances.cfg(instance));
    let block_of = |inst: Inst| function.insts[inst].block;
    let those = |wanted: Use| uses.iter().filter(move |used| used.0 == wanted).map(|used| used.1);
    let reads: Vec<Inst> = those(Use::Read).collect();
    let is_read_in = |inner: Loop| reads.iter().any(|&read| cfg.contains(inner, block_of(read)));

    let mut above =
        std::iter::successors(uses.first().map(|used| block_of(used.1)), |&block| cfg.dominators.parent(block));
    let is_start = |&block: &Block| {
        uses.iter().all(|used| cfg.dominators.dominates(block, block_of(used.1)))
            && cfg.innermost[block].is_some_and(|inner| inner == of || is_read_in(inner))
    };
    let Some(start) = above.find(is_start) else { return false };
    let changed = analysis.stability.changes(flow, sites);
    let episodes = Episodes { analysis, instance, function, cfg, of, start, changed };

    let after_reads = episodes.blocks_after(reads.iter().map(|&read| block_of(read)).collect());
    let comes_first = |write: Inst| {
        let mut neighbours = reads.iter().filter(|&&read| block_of(read) == block_of(write));
        !after_reads.contains(&block_of(write)) && neighbours.all(|&read| cfg.precedes(function, write, read))
    };
    let (first, others): (Vec<Inst>, Vec<Inst>) =
        those(Use::Write).partition(|&write| comes_first(write) && episodes.writes_alike(write));
    // Any other write must keep to cells that one of the first has written.
    let covers = |whole: Inst, part: Inst| {
        let extents = extent(function, cfg, whole, start).zip(extent(function, cfg, part, start));
        extents.is_some_and(|(whole, part)| whole.covers(&part, function, cfg))
    };
    others.iter().all(|&other| first.iter().any(|&write| covers(write, other)))
}

/// Whether each of these instructions of the loop runs equally often in all its iterations.
pub fn run_in_all_iterations_or_none(
    analysis: &Analysis<'_>,
    instance: Instance,
    of: Loop,
    sites: &[Site<'_>],
    insts: &[Inst],
) -> bool {
    let flow = &analysis.flow;
    let (function, cfg) = (flow.instances.function(instance), flow.instances.cfg(instance));
    let (start, changed) = (cfg.loops[of].header, analysis.stability.changes(flow, sites));
    let (episodes, mut assumed) =
        (Episodes { analysis, instance, function, cfg, of, start, changed }, FxHashSet::default());
    insts.iter().all(|&inst| episodes.runs_alike(function.insts[inst].block, &mut assumed))
}

/// An *episode* begins each time that `start` runs. Something is *alike* if it is the same in every episode.
struct Episodes<'a, 'p> {
    analysis: &'a Analysis<'p>,
    instance: Instance,
    function: &'p Function,
    cfg: &'a Cfg,
    of: Loop,
    start: Block,
    /// What the loop may write.
    changed: Changes,
}

impl Episodes<'_, '_> {
    /// The blocks that can follow one of these within an episode.
    fn blocks_after(&self, mut pending: Vec<Block>) -> FxHashSet<Block> {
        let mut found = FxHashSet::default();
        while let Some(block) = pending.pop() {
            let next = self.function.blocks[block].exit.edges.iter().map(|edge| edge.to);
            let within = next.filter(|&to| to != self.start && self.cfg.dominators.dominates(self.start, to));
            pending.extend(within.filter(|&to| self.cfg.contains(self.of, to) && found.insert(to)));
        }
        found
    }

    fn writes_alike(&self, write: Inst) -> bool {
        let (data, mut assumed) = (&self.function.insts[write], FxHashSet::default());
        let place: Values = match data.op {
            Op::Store(_) => data.args[..1].into(),
            Op::Copy { .. } | Op::Fill(_) => [data.args[0], data.args[2]][..].into(),
            _ => return false,
        };
        self.runs_alike(data.block, &mut assumed) && place.iter().all(|&value| self.is_alike(value, &mut assumed))
    }

    /// Any value that is not alike fails the whole proof, so one that was met before may be `assumed` to be.
    fn is_alike(&self, value: Value, assumed: &mut FxHashSet<Value>) -> bool {
        let (function, cfg, flow) = (self.function, self.cfg, &self.analysis.flow);
        if cfg.is_invariant(function, value, self.of) || !assumed.insert(value) {
            return true;
        }
        match function.values[value].def {
            Def::Result(inst) => {
                let site = flow.instances.site(self.instance, inst);
                let is_pure = match site.data.op {
                    Op::Load(_) => self.analysis.stability.survives(flow, site, &self.changed),
                    Op::Foreign(effect) => matches!(effect, Effect::Arithmetic | Effect::Discrete),
                    op => matches!(op, Op::Int(..) | Op::CompareInts(_) | Op::Cast(_) | Op::Select | Op::Offset { .. }),
                };
                is_pure && site.data.args.iter().all(|&arg| self.is_alike(arg, assumed))
            }
            Def::Param(block) => {
                block != self.start
                    && cfg.dominators.dominates(self.start, block)
                    && cfg.preds[block].iter().all(|&pred| self.leaves_alike(pred, assumed))
                    && inputs(function, cfg, value).all(|input| self.is_alike(input, assumed))
            }
            Def::Constant(_) => true,
        }
    }

    fn leaves_alike(&self, block: Block, assumed: &mut FxHashSet<Value>) -> bool {
        let exit = &self.function.blocks[block].exit;
        let has_choice = self.cfg.live_edges(self.function, block).count() > 1;
        self.runs_alike(block, assumed) && (!has_choice || self.is_alike(exit.args[0], assumed))
    }

    fn runs_alike(&self, block: Block, assumed: &mut FxHashSet<Value>) -> bool {
        let (function, cfg) = (self.function, self.cfg);
        if block == self.start || !cfg.dominators.dominates(self.start, block) {
            return block == self.start;
        }
        if let Some(inner) = cfg.loop_with_header(block) {
            let shape = cfg.shape(function, inner);
            return self.is_alike(function.blocks[shape.latch].exit.args[0], assumed)
                && self.runs_alike(shape.preheader, assumed);
        }
        if let Some(ended) = cfg.loop_before(block) {
            return self.runs_alike(cfg.shape(function, ended).preheader, assumed);
        }
        let above = cfg.dominators.parent(block).expect("`start` is above it");
        if cfg.always_leads(function, above, block) {
            return self.runs_alike(above, assumed);
        }
        // Each level doubles the work, so only a few ways in are followed.
        cfg.preds[block].len() <= 2 && cfg.preds[block].iter().all(|&pred| self.leaves_alike(pred, assumed))
    }
}
