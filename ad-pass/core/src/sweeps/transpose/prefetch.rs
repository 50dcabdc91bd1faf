//! Asks early for the adjoints of gathered rows, in a loop that is reversed at once.

use super::Transposer;
use crate::ir::cfg::Loop;
use crate::ir::induction::start_of_walk;
use crate::ir::*;
use crate::linearize::linear::Linear;
use std::collections::BTreeSet;

/// The processor notices a longer walk by itself.
const PREFETCHED_LINES: i64 = 4;

impl Transposer<'_, '_, '_> {
    /// A gathered row's adjoints miss the cache as its values do. Asking for them early makes that one wait, not two.
    pub(super) fn prefetch_gathered_rows(&mut self, of: Loop) {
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

    /// Whether the value comes from something that each iteration loads anew.
    fn is_gathered(&self, value: Value, of: Loop, depth: u32) -> bool {
        let inst = self.function.def_inst(value).filter(|inst| depth > 0 && self.cfg.contains(of, inst.block));
        inst.is_some_and(|inst| match inst.op {
            Op::Load(_) => !self.cfg.is_invariant(self.function, inst.args[0], of),
            _ => inst.args.iter().any(|&arg| self.is_gathered(arg, of, depth - 1)),
        })
    }
}
