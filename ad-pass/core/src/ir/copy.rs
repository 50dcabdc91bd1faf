//! Copies a part of a function within it.

use super::cfg::reverse_postorder;
use super::*;
use rustc_hash::FxHashMap;

impl Function {
    /// Copies the blocks that lead from `first` to `after`, with a new, empty block for `after`, and returns those two.
    /// `values` replaces what they use, and receives what they define.
    pub fn copy_blocks(&mut self, first: Block, after: Block, values: &mut FxHashMap<Value, Value>) -> [Block; 2] {
        let successors = |block: Block| self.all_edges(block).map(|edge| edge.to).filter(|&to| to != after).collect();
        let order = reverse_postorder(first, successors);
        let blocks: FxHashMap<Block, Block> =
            order.iter().chain([&after]).map(|&block| (block, self.new_block())).collect();
        let replace = |args: &mut [Value], values: &FxHashMap<Value, Value>| {
            args.iter_mut().for_each(|arg| *arg = *values.get(arg).unwrap_or(arg));
        };
        for block in order {
            let (BlockData { params, insts, mut exit, hint }, copy) = (self.blocks[block].clone(), blocks[&block]);
            for param in params {
                values.insert(param, self.add_param(copy, self.ty(param)));
            }
            for inst in insts {
                let mut data = InstData { block: copy, ..self.insts[inst].clone() };
                replace(&mut data.args, values);
                let (results, inst) = (std::mem::take(&mut data.results), self.insts.push(data));
                self.blocks[copy].insts.push(inst);
                for result in results {
                    values.insert(result, self.add_result(inst, self.ty(result)));
                }
            }
            replace(&mut exit.args, values);
            for edge in &mut exit.edges {
                edge.to = blocks[&edge.to];
                replace(&mut edge.args, values);
            }
            (self.blocks[copy].exit, self.blocks[copy].hint) = (exit, hint);
        }
        [blocks[&first], blocks[&after]]
    }
}
