//! Checks the shape that [`normalize`](crate::ir::normalize) needs and gives.

use crate::ir::cfg::Cfg;
use crate::ir::*;

pub fn shape(function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let fault = |block: Block, what: &str| Err(format!("{block} of {} {what}", function.name));
    let mut is_done = cranelift_entity::SecondaryMap::<Block, bool>::new();
    for &block in &cfg.order {
        is_done[block] = true;
        let data = &function.blocks[block];
        if data.exit.kind == ExitKind::Return && cfg.last() != Some(block) {
            return fault(block, "returns, and so does another");
        }
        let operands = data.insts.iter().flat_map(|&inst| &function.insts[inst].args).chain(&data.exit.args);
        let passed = cfg.live_edges(function, block).flat_map(|edge| &edge.args);
        let has_left = |&value: &Value| {
            let defined_in = function.def_block(value).and_then(|def| cfg.innermost[def]);
            defined_in.is_some_and(|of| !cfg.contains(of, block))
        };
        if let Some(value) = operands.chain(passed).find(|value| has_left(value)) {
            return fault(block, &format!("uses {value}, which must leave its loop as the argument of an edge"));
        }
        if cfg.live_edges(function, block).any(|edge| is_done[edge.to] && !cfg.dominators.dominates(edge.to, block)) {
            return fault(block, "is in a loop with two entries");
        }
    }
    for (of, data) in &cfg.loops {
        let leaves = |&block: &Block| cfg.live_edges(function, block).any(|edge| !cfg.contains(of, edge.to));
        let exits: Vec<Block> = data.blocks.iter().copied().filter(leaves).collect();
        if !matches!(cfg.preds[data.header][..], [_, latch] if exits == [latch]) {
            return fault(data.header, "heads a loop that has no one preheader, or whose latch is not its only exit");
        }
    }
    Ok(())
}
