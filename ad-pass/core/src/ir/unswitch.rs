//! Removes a loop's variable that only a branch uses, if that is taken in all iterations or none, and hands it on
//! unchanged. LLVM makes these of a buffer's cell that is read after an inner loop that may be empty.
//!
//! ```text
//! loop(p = start) { q = if fixed { p } else { .. }; ..; p = q }   =>   loop { q = if fixed { start } else { .. }; .. }
//! ```

use super::cfg::{Cfg, Loop};
use super::*;

/// The function is in normal form.
pub(super) fn remove_idle_variables(function: &mut Function) {
    let cfg = Cfg::new(function);
    for of in cfg.loops.keys() {
        let shape = cfg.shape(function, of);
        for at in (0..function.blocks[shape.header].params.len()).rev() {
            let Some(arm) = only_user(function, &cfg, of, at) else { continue };
            let param = function.blocks[shape.header].params.remove(at);
            let [start, _] =
                [shape.preheader, shape.latch].map(|from| function.edge_mut(from, shape.header).args.remove(at));
            function.blocks[arm].exit.edges[0]
                .args
                .iter_mut()
                .filter(|arg| **arg == param)
                .for_each(|arg| *arg = start);
        }
    }
}

fn only_user(function: &Function, cfg: &Cfg, of: Loop, at: usize) -> Option<Block> {
    let shape = cfg.shape(function, of);
    let (param, next) = (function.blocks[shape.header].params[at], function.edge(shape.latch, shape.header).args[at]);
    let Def::Param(join) = function.values[next].def else { return None };
    let place = function.blocks[join].params.iter().position(|&it| it == next)?;
    let arm = *cfg.preds[join].iter().find(|&&pred| function.edge(pred, join).args[place] == param)?;
    let &[fork] = &cfg.preds[arm][..] else { return None };
    let is_used_in = |block: Block| {
        let data = &function.blocks[block];
        let passed =
            function.all_edges(block).filter(|edge| block != arm || edge.to != join).flat_map(|edge| &edge.args);
        data.insts
            .iter()
            .flat_map(|&inst| &function.insts[inst].args)
            .chain(&data.exit.args)
            .chain(passed)
            .any(|&it| it == param)
    };
    let is_fixed = join != shape.header
        && function.blocks[arm].exit.kind == ExitKind::Jump
        && cfg.innermost[fork] == Some(of)
        && cfg.dominators.dominates(fork, shape.latch)
        && function.blocks[fork].exit.args.iter().all(|&test| cfg.is_invariant(function, test, of));
    (is_fixed && !function.blocks.keys().any(is_used_in)).then_some(arm)
}
