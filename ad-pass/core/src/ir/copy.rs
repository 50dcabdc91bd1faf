//! Copies or moves a part of a function within it.

use super::cfg::reverse_postorder;
use super::*;
use rustc_hash::FxHashMap;

impl Function {
    /// Copies the blocks that lead from `first` to `after`, with a new, empty block for `after`, and returns those two.
    /// `values` replaces what they use, and receives what they define.
    pub fn copy_blocks(&mut self, first: Block, after: Block, values: &mut FxHashMap<Value, Value>) -> [Block; 2] {
        self.copy_blocks_if(first, after, values, |_, _| true)
    }

    /// Likewise, but the results of the instructions that are not wanted are undefined.
    pub fn copy_blocks_if(
        &mut self,
        first: Block,
        after: Block,
        values: &mut FxHashMap<Value, Value>,
        is_wanted: impl Fn(Inst, &InstData) -> bool,
    ) -> [Block; 2] {
        let successors = |block: Block| self.all_edges(block).map(|edge| edge.to).filter(|&to| to != after).collect();
        let order = reverse_postorder(first, successors);
        let blocks: FxHashMap<Block, Block> =
            order.iter().chain([&after]).map(|&block| (block, self.new_block())).collect();
        let replace = |args: &mut [Value], values: &FxHashMap<Value, Value>| {
            args.iter_mut().for_each(|arg| *arg = *values.get(arg).unwrap_or(arg));
        };
        let redirect = |edge: &mut Edge, values: &FxHashMap<Value, Value>| {
            edge.to = blocks[&edge.to];
            replace(&mut edge.args, values);
        };
        for block in order {
            let (BlockData { params, insts, mut exit, hint, skips, is_predictable }, copy) =
                (self.blocks[block].clone(), blocks[&block]);
            for param in params {
                values.insert(param, self.add_param(copy, self.ty(param)));
            }
            for inst in insts {
                let mut data = InstData { block: copy, ..self.insts[inst].clone() };
                if !is_wanted(inst, &self.insts[inst]) {
                    values.extend(data.results.iter().map(|&it| (it, self.constant(self.ty(it), Constant::Undefined))));
                    continue;
                }
                replace(&mut data.args, values);
                data.unwind.iter_mut().for_each(|edge| redirect(edge, values));
                let (results, inst) = (std::mem::take(&mut data.results), self.insts.push(data));
                self.blocks[copy].insts.push(inst);
                for result in results {
                    values.insert(result, self.add_result(inst, self.ty(result)));
                }
            }
            replace(&mut exit.args, values);
            exit.edges.iter_mut().for_each(|edge| redirect(edge, values));
            let data = &mut self.blocks[copy];
            (data.exit, data.hint, data.skips, data.is_predictable) = (exit, hint, skips, is_predictable);
        }
        [blocks[&first], blocks[&after]]
    }

    /// Moves an instruction and all that follows it into a new block, and leaves the old one with no exit.
    pub fn split_before(&mut self, inst: Inst) -> Block {
        let (block, rest) = (self.insts[inst].block, self.new_block());
        let mut data = std::mem::take(&mut self.blocks[block]);
        let place = data.insts.iter().position(|&it| it == inst).expect("it is in its block");
        let (params, insts) = (std::mem::take(&mut data.params), data.insts.drain(..place).collect());
        data.insts.iter().for_each(|&it| self.insts[it].block = rest);
        (self.blocks[block], self.blocks[rest]) = (BlockData { params, insts, ..BlockData::default() }, data);
        rest
    }
}
