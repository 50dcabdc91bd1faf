//! Offers the loops that a sweep has found independent to [`lanes`].

use super::{Failure, Pass, Pipeline};
use crate::finish::lanes::{self, Candidate, Obstacle, Shadows};
use crate::ir::mode::{Direction, Mode};
use crate::ir::text::Printer;
use crate::ir::{Block, FuncId, Generated};
use crate::options::{Options, Processor};
use crate::sweeps::remarks::{Lanes, LoopPlan, Plan};

/// By the function that holds the loops.
pub type Plans = Vec<(FuncId, Vec<LoopPlan>)>;

fn candidate(plan: &LoopPlan) -> Candidate {
    let preview = if let Plan::Previewed { header, .. } = plan.plan { Some(header) } else { None };
    Candidate { header: plan.header, preview }
}

/// The headers of an inner derivative's independent loops.
pub fn left_to_outer(plans: &Plans) -> Vec<(FuncId, Block)> {
    let all = plans.iter().flat_map(|(id, loops)| loops.iter().map(move |plan| (*id, plan)));
    let possible = all.filter(|(_, plan)| plan.lanes == Lanes::Possible);
    possible.flat_map(|(id, plan)| candidate(plan).headers().map(move |header| (id, header))).collect()
}

impl Pipeline {
    pub(super) fn check_lanes(&self, mode: Mode) -> Result<(), Obstacle> {
        match self.options {
            _ if mode.width > 1 => Err("it is in a batch, whose vectors hold the directions"),
            _ if mode.direction == Direction::Pattern => Err("it only finds a sparsity pattern"),
            _ if mode.is_inner && mode.is_forward() => Err("that is for the derivative around this one to decide"),
            Options { processor: Processor::Gpu | Processor::GpuKernel, .. } => Err("it is on a GPU"),
            Options { tuning, .. } if tuning.no_lanes => Err("the build is not optimised, or has turned them off"),
            _ => Ok(()),
        }
    }

    /// The loops of an inner derivative are only looked at.
    pub(super) fn widen_loops(
        &mut self,
        plans: &mut Plans,
        mode: Mode,
        printer: &Printer<'_>,
        generated: &mut Generated,
        entry: FuncId,
    ) -> Result<(), Failure> {
        let (before, planning) = (generated.functions.len(), self.options.tuning.planning);
        let shadows = if mode.is_forward() { Shadows::Tangents } else { Shadows::Adjoints };
        for (id, loops) in plans {
            let possible = Vec::from_iter(loops.iter_mut().filter(|it| it.lanes == Lanes::Possible));
            let candidates = Vec::from_iter(possible.iter().map(|it| candidate(it)));
            let look = |it: &Candidate| it.headers().try_for_each(|header| lanes::check_inner(generated, *id, header));
            let outcomes: Vec<_> = if mode.is_inner || candidates.is_empty() {
                candidates.iter().map(|it| look(it).map(|()| Lanes::Possible)).collect()
            } else {
                let widths = lanes::widen_loops(generated, *id, &candidates, shadows, planning);
                widths.into_iter().map(|width| width.map(Lanes::Count)).collect()
            };
            possible.into_iter().zip(outcomes).for_each(|(it, got)| it.lanes = got.unwrap_or_else(Lanes::Stopped));
        }
        if generated.functions.len() > before {
            self.after_generated(Pass::Lanes, printer, generated, entry)?;
        }
        Ok(())
    }
}
