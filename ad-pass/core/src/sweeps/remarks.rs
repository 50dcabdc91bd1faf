//! Tells the user what became of each loop.

use crate::analysis::Analysis;
use crate::analysis::instances::{Instance, Site};
use crate::analysis::regions::Obstacle;
use crate::ir::mode::Mode;
use crate::ir::*;
use crate::report::diagnostic::{Diagnostic, Severity};
use crate::report::{FrontEnd, Problem, Reporter};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Plan {
    AtOnce,
    /// At once, after a plain run of the loop, which has this header.
    Previewed {
        header: Block,
        /// It has no other reason.
        is_for_lanes: bool,
    },
    Strips,
    /// It is reversed with the iteration of an outer loop that is reversed at once.
    WithinIteration,
    Waits(Obstacle),
    /// It is in forward mode.
    Forward,
    /// Likewise, and an inner derivative has found its iterations independent. It has lost its line on the way.
    OfInner,
}

/// Whether a loop's iterations run side by side.
#[derive(Clone, Copy, PartialEq)]
pub enum Lanes {
    /// They are independent, and it is for `finish` to try.
    Possible,
    Count(u8),
    Stopped(Obstacle),
    AsOuterLoop,
}

pub struct LoopPlan {
    pub instance: Instance,
    pub header: Block,
    pub plan: Plan,
    pub lanes: Lanes,
    /// What an iteration saves at most, apart from its inner loops and calls.
    pub bytes: i64,
    /// Whether it or they may save anything.
    pub saves: bool,
}

const CHECKPOINT: &str =
    "if the loop is long, wrap groups of iterations in `zymase::checkpoint`, or use `zymase::steps`";
const BLOCKS: &str = "if the arrays are large, write the loss as a sum over blocks of rows: such a sum needs the \
                      memory of one block";

/// The instruction that best stands for a loop in the source: its test, or else its first with a line.
pub fn place_of_loop(
    analysis: &Analysis<'_>,
    reporter: &Reporter<'_>,
    instance: Instance,
    header: Block,
) -> Option<Inst> {
    let (function, cfg) = (analysis.flow.instances.function(instance), analysis.flow.instances.cfg(instance));
    let of = cfg.loop_with_header(header)?;
    let own = cfg.loops[of].blocks.iter().filter(|&&block| cfg.innermost[block] == Some(of));
    let insts = own.flat_map(|&block| &function.blocks[block].insts).copied();
    let has_line = |&inst: &Inst| {
        function.insts[inst]
            .origin
            .is_some_and(|origin| reporter.source.frames(origin).iter().any(|frame| frame.line > 0))
    };
    let latch = function.blocks[cfg.shape(function, of).latch].exit.args[0];
    let test = if let Def::Result(test) = function.values[latch].def { Some(test) } else { None };
    test.into_iter().chain(insts.clone()).find(has_line).or(insts.clone().next())
}

pub fn out_of_memory() -> Problem {
    Problem::new("out of memory for the values that the derivative saves here", CHECKPOINT)
}

pub fn describe(
    mut plans: Vec<LoopPlan>,
    mode: Mode,
    replayed: &FxHashSet<Instance>,
    analysis: &Analysis<'_>,
    reporter: &Reporter<'_>,
) -> Vec<Diagnostic> {
    let instances = &analysis.flow.instances;
    plans.sort_by_key(|plan| (plan.instance, plan.header));
    let mut remarks: Vec<Diagnostic> = Vec::new();
    let mut add = |place, problem, is_of_inner: bool| {
        let remark = reporter.at(instances, place, Severity::Remark, problem);
        // Loops of the `zymase` crate's own have no line but the request's.
        let is_users =
            is_of_inner || reporter.front_end != FrontEnd::Runtime || remark.chain.len() > reporter.requested_at.len();
        let is_known =
            remarks.iter().any(|known| known.cause == remark.cause && known.chain.first() == remark.chain.first());
        remarks.extend((is_users && !is_known).then_some(remark));
    };
    for plan in &plans {
        place_of_loop(analysis, reporter, plan.instance, plan.header).into_iter().for_each(|inst| {
            add((plan.instance, inst), plan.words(replayed.contains(&plan.instance)), plan.plan == Plan::OfInner)
        });
    }
    let makes_array = |site: &Site<'_>| match site.data.op {
        Op::Foreign(Effect::Allocate { size, .. }) => {
            site.function.as_bits(site.data.args[usize::from(size)]).is_none()
        }
        _ => false,
    };
    for site in instances.sites().filter(|site| !mode.is_forward() && makes_array(site)) {
        let object = instances.object(site);
        let is_in_loop = instances.call_chain(site.instance, site.inst).any(|(cfg, data)| cfg.depth(data.block) > 0);
        if !is_in_loop && object.is_some_and(|object| !analysis.float_places(object).is_empty()) {
            add(site.place(), Problem::new("array: its adjoints are kept until the reverse sweep ends", BLOCKS), false);
        }
    }
    remarks
}

impl LoopPlan {
    fn words(&self, is_replayed: bool) -> Problem {
        let saved = match self.bytes {
            0 => "what its inner loops and calls save".to_owned(),
            bytes => format!("{bytes} bytes per iteration"),
        };
        let (words, help) = match self.plan {
            Plan::AtOnce => {
                ("each iteration is reversed at once, and nothing is kept between iterations".to_owned(), "")
            }
            Plan::Previewed { .. } => {
                ("it runs twice, for its sums and then with each iteration reversed at once".to_owned(), "")
            }
            Plan::Strips => ("reversed in strips, so its tape does not grow with the iterations".to_owned(), ""),
            Plan::Forward => ("its tangents are computed beside it".to_owned(), ""),
            Plan::OfInner => ("it is one that the inner derivative reverses at once".to_owned(), ""),
            _ if !self.saves => ("reversed with no tape".to_owned(), ""),
            Plan::WithinIteration => (format!("tapes {saved}, until the iteration around it ends"), ""),
            Plan::Waits(_) if is_replayed => (format!("tapes {saved}, for one checkpoint at a time"), ""),
            Plan::Waits(obstacle) => (format!("tapes {saved}, because {obstacle}"), CHECKPOINT),
        };
        let lanes = match self.lanes {
            Lanes::Count(count) => format!("; {count} iterations run side by side, in vector lanes"),
            Lanes::Stopped(obstacle) => format!("; it does not run in lanes, because {obstacle}"),
            Lanes::AsOuterLoop => "; it runs in lanes if the loop around it does".to_owned(),
            Lanes::Possible => "; it may run in lanes in a forward derivative around this one".to_owned(),
        };
        Problem::new(format!("loop: {words}{lanes}"), help)
    }
}
