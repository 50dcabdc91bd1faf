//! The checks behind the warning for a loss that reads its own argument through a capture.
//!
//! Whether a capture and the argument are the same memory is known only at run time.

use super::{Linearizer, Shared};
use crate::analysis::instances::{Instances, Site};
use crate::analysis::memory::ANY_SIZE;
use crate::ir::induction::start_of_walk;
use crate::ir::*;
use crate::report::{Help, Problem};

/// The runtime's kernels promise shared shadows, and their terms can capture no operand.
pub(super) fn are_watched(instances: &Instances<'_>) -> bool {
    let markers =
        || instances.sites().filter_map(|it| if let Op::Marker(marker) = it.data.op { Some(marker) } else { None });
    markers().any(|it| matches!(it, Marker::Bind(_) | Marker::Graft)) && markers().all(|it| it != Marker::SharedShadows)
}

impl Shared<'_, '_> {
    /// The pointers through which an instruction may read floats from outside the loss, unless it stops their gradient.
    pub(super) fn captured_reads(&self, site: Site<'_>) -> Values {
        let flow = &self.analysis.flow;
        let operands: &[usize] = match site.data.op {
            // A check would be reason enough to run a model in place of its function.
            _ if !self.watches_captures || site.function.kind == FunctionKind::Model => &[],
            _ if self.stopped.takes_what_is_read(flow, site) => &[],
            Op::Load(_) if site.function.ty(site.data.results[0]).is_float() => &[0],
            Op::Copy { .. } if flow.size(site, 2) == ANY_SIZE => &[1],
            Op::Call(_) if matches!(flow.instances.primitive(site), Some(Primitive::Product { .. })) => {
                &[product::A, product::B]
            }
            _ => &[],
        };
        let is_captured = |&&operand: &&usize| flow.facts[site.arg(operand)].objects().eq([flow.outside]);
        operands.iter().filter(is_captured).map(|&operand| site.data.args[operand]).collect()
    }
}

impl Linearizer<'_, '_, '_> {
    pub(super) fn watch_captures(&mut self, site: Site<'_>) {
        let args = &site.data.args[..];
        match site.data.op {
            _ if !self.shared.watches_captures => {}
            Op::Marker(Marker::Bind(float)) => {
                let size = self.b().with_constant(IntOp::Mul, args[2], float.bytes().into());
                self.b().effect(Op::Support(Routine::NoteArgument), &[args[0], size]);
            }
            Op::Marker(Marker::Graft) => {
                let flow = &self.analysis.flow;
                let floats = flow
                    .memory
                    .overlaps(&flow.facts[site.arg(1)], ANY_SIZE, site.tick)
                    .filter(|overlap| overlap.cell.holds.variation.vary());
                for (offset, size) in floats
                    .filter(|overlap| overlap.from.stride() == 0)
                    .filter_map(|overlap| Some((overlap.from.min()?, overlap.cell.size)))
                {
                    let range = [self.b().offset_by(args[0], offset), self.b().size(size)];
                    self.b().effect(Op::Support(Routine::NoteArgument), &range);
                }
            }
            _ => self.shared.captured_reads(site).into_iter().for_each(|pointer| self.check_capture(site, pointer)),
        }
    }

    fn check_capture(&mut self, site: Site<'_>, pointer: Value) {
        // A seed may well be the argument.
        if self.shared.reporter.is_plumbing(&self.analysis.flow.instances, site.place()) {
            return;
        }
        let (block, address) = self.before_loop(site.function, pointer).unwrap_or((self.block, pointer));
        let cause = "the loss reads its own argument through a capture, where it is a constant".to_owned();
        let text = self.message(
            site.inst,
            Problem::new(
                cause,
                Help::by_stopping("use the closure's parameter, or `stop_gradient` if a constant is meant"),
            ),
        );
        self.out.function.at(block).effect(Op::Support(Routine::WarnIfArgument), &[address, text]);
    }

    /// The block before the current loop and the start of the array that `pointer` walks, so that the loop stays clean.
    fn before_loop(&self, function: &Function, pointer: Value) -> Option<(Block, Value)> {
        let current = self.cfg.innermost[self.block]?;
        Some((self.cfg.shape(function, current).preheader, start_of_walk(function, self.cfg, pointer, current)?))
    }
}
