//! Runs a summing loop twice, so that it can be reversed at once although its adjoints depend on its sums.
//!
//! The first run, the *preview*, is the plain loop. That is worth it if both run in lanes, or if the loop cannot be
//! reversed in strips. A preview that was for lanes is taken back where they turn out not to be had.
//!
//! ```text
//! s = loop { .. }; y = sqrt(s)   =>   p = loop { .. }; a = 0.5 / sqrt(p); s = loop { ..; reverse(a) }; y = sqrt(s)
//! ```

use crate::analysis::instances::{Instance, Site};
use crate::analysis::regions::Footprint;
use crate::ir::cfg::{Loop, LoopShape};
use crate::ir::*;
use crate::sweeps::transpose::Transposer;
use crate::sweeps::transpose::sums::Carried;
use rustc_hash::FxHashMap;

/// A copy of a loop, which is put into the preheader once nothing else looks at the forward code.
pub struct Preview {
    entering: Edge,
    after: Block,
    /// The instructions that stand for its results, each with the result. The first marks its place.
    results: Vec<(Inst, Value)>,
}

impl Preview {
    pub fn splice(self, function: &mut Function) {
        let first = self.results[0].0;
        let (preheader, rest) = (function.insts[first].block, function.split_before(first));
        function.blocks[preheader].exit = Exit::jump(self.entering.to, self.entering.args);
        function.blocks[self.after].exit = Exit::jump(rest, Vec::new());
        self.results.into_iter().for_each(|(inst, result)| function.insts[inst].args[0] = result);
    }
}

impl Transposer<'_, '_, '_> {
    /// Returns the header of the preview, if the adjoints could be had from that.
    pub(in crate::sweeps::transpose) fn reverse_with_preview(
        &mut self,
        (instance, of): (Instance, Loop),
        carried: &Carried,
        footprint: &Footprint,
    ) -> Option<Block> {
        let shape = self.cfg.shape(self.function, of);
        let input = self.whole.regions.analysis.flow.instances.function(instance);
        let results = &input.blocks[shape.exit].params;
        if results.is_empty() || !self.may_preview(instance, of) {
            return None;
        }
        let mut b = self.function.at(shape.preheader);
        let stand_in = |&result: &Value| {
            let unknown = b.function.constant(b.ty(result), Constant::Undefined);
            b.inst(Op::Cast(Cast::Reinterpret), &[unknown], &[b.ty(result)])
        };
        let stand_ins = Vec::from_iter(results.iter().map(stand_in));
        self.foreseen = self.passed_on_from(shape.exit);
        self.foreseen.extend(
            results.iter().zip(&stand_ins).map(|(&result, &inst)| (result, self.function.insts[inst].results[0])),
        );
        self.sure_loads = self.loads_after(instance, of);
        let on_exit = self.adjoints_on_exit(shape, carried);
        self.foreseen.clear();
        self.sure_loads.clear();

        let on_exit = on_exit?;
        let [header, after] = self.copy_plain(input, shape);
        let args = self.function.edge(shape.preheader, shape.header).args.clone();
        let results = stand_ins.into_iter().zip(self.function.blocks[after].params.clone()).collect();
        self.previews.push(Preview { entering: Edge { to: header, args }, after, results });
        self.reverse_at_once(of, carried, footprint, &on_exit);
        Some(header)
    }

    /// A loop that is repeated is likely to be short, and to run in the lanes of the loop around it.
    fn may_preview(&self, instance: Instance, of: Loop) -> bool {
        let instances = &self.whole.regions.analysis.flow.instances;
        let mut own = instances.cfg(instance).insts_in(instances.function(instance), of);
        self.cfg.loops[of].depth == 1
            && instances.runs_once(instance)
            && !own.any(|inst| matches!(instances.function(instance).insts[inst].op, Op::Call(_) | Op::Marker(_)))
            && self.is_plain_code_apart(instances.function(instance), of)
    }

    /// Whether the loop's own code needs nothing that linearization has added.
    fn is_plain_code_apart(&self, input: &Function, of: Loop) -> bool {
        let function = &*self.function;
        let is_plain = |&value: &Value| input.values.is_valid(value) || function.def_block(value).is_none();
        self.cfg.loops[of].blocks.iter().map(|&block| &function.blocks[block]).all(|data| {
            let own = data.insts.iter().filter(|&&inst| input.insts.is_valid(inst));
            let passed = data.exit.edges.iter().flat_map(|edge| function.blocks[edge.to].params.iter().zip(&edge.args));
            let passed = passed.filter(|pair| is_plain(pair.0)).map(|pair| pair.1);
            own.flat_map(|&inst| &function.insts[inst].args).chain(&data.exit.args).chain(passed).all(is_plain)
        })
    }

    /// The loads that are sure to follow the loop, and that would give the same before it.
    fn loads_after(&self, instance: Instance, of: Loop) -> Vec<Inst> {
        let (analysis, instances) = (self.whole.regions.analysis, &self.whole.regions.analysis.flow.instances);
        let (input, shape) = (instances.function(instance), self.cfg.shape(self.function, of));
        let only_way_on = |&block: &Block| match input.blocks[block].exit.edges[..] {
            [Edge { to, .. }] if self.cfg.depth(to) == 0 => Some(to),
            _ => None,
        };
        let insts = std::iter::successors(Some(shape.exit), only_way_on).flat_map(|block| &input.blocks[block].insts);
        let sites = insts.map(|&inst| instances.site(instance, inst));
        let Some(start) = instances.cfg(instance).insts_in(input, of).map(|it| instances.site(instance, it).tick).min()
        else {
            return Vec::new();
        };
        let is_stable = |site: &Site<'_>| {
            matches!(site.data.op, Op::Load(access) if !access.ordered)
                && analysis.stability.is_stable(&analysis.flow.facts[site.arg(0)], start)
        };
        let goes_on =
            |site: &Site<'_>| site.data.op.is_pure() || site.data.op.frees() || matches!(site.data.op, Op::Load(_));
        sites.take_while(goes_on).filter(is_stable).map(|site| site.inst).collect()
    }

    /// The parameters of the blocks that are sure to follow, with what they get on the way from this one.
    fn passed_on_from(&self, mut block: Block) -> FxHashMap<Value, Value> {
        let mut passed = FxHashMap::default();
        while let [edge] = Vec::from_iter(self.cfg.live_edges(self.function, block))[..]
            && self.cfg.depth(edge.to) == 0
        {
            passed.extend(self.function.blocks[edge.to].params.iter().copied().zip(edge.args.iter().copied()));
            block = edge.to;
        }
        passed
    }

    /// Copies the loop without what linearization has added. Returns the new header and exit block.
    fn copy_plain(&mut self, input: &Function, shape: LoopShape) -> [Block; 2] {
        let (function, cfg) = (&mut *self.function, self.cfg);
        let is_plain = |inst: Inst, data: &InstData| input.insts.is_valid(inst) || cfg.is_dead_end(data.block);
        let [header, after] = function.copy_blocks_if(shape.header, shape.exit, &mut FxHashMap::default(), is_plain);
        for param in function.blocks[shape.exit].params.clone() {
            function.add_param(after, function.ty(param));
        }
        // The variables that linearization has added, such as the shadows of pointers, stand still.
        let (old, new) = (function.blocks[shape.header].params.clone(), function.blocks[header].params.clone());
        for edge in function.blocks.values_mut().flat_map(|data| &mut data.exit.edges).filter(|it| it.to == header) {
            (0..old.len()).filter(|&at| !input.values.is_valid(old[at])).for_each(|at| edge.args[at] = new[at]);
        }
        [header, after]
    }
}
