//! Checkpoints: calls that save nothing as they run, and run again with a tape when the reverse sweep reaches them.
//!
//! The second run must do just what the first did, and must not be noticed:
//!
//! - Memory that only the loss knows is *tracked*. The blocks that a checkpoint can reach are copied as it begins, and
//!   are not freed until it has been reversed. The replay runs on them in place (`support/host/checkpoints/blocks.rs`).
//! - All other memory, and all code that the pass cannot read, is *external*. The first run logs what it gets from
//!   there. A replay reads the log, and neither writes to such memory nor calls such code.

mod primitives;
pub mod tracking;

use crate::analysis::Analysis;
use crate::analysis::fact::Object;
use crate::analysis::instances::{Instance, Site};
use crate::analysis::memory::{Kind, Tick};
use crate::analysis::regions::{Obstacle, check_plain};
use crate::analysis::uses::made_at;
use crate::ir::mode::{Direction, Mode};
use crate::ir::*;
use crate::report::diagnostic::{Diagnostic, Severity};
use crate::report::{Problem, Reporter};
use rustc_hash::{FxHashMap, FxHashSet};
use tracking::Tracked;

/// Why checkpoints cannot be used, and an instruction that shows it.
type Refusal = (Obstacle, (Instance, Inst));

/// Empty where there are no checkpoints, or they have no effect.
#[derive(Default)]
pub struct Checkpoints {
    pub calls: FxHashSet<(Instance, Inst)>,
    /// The instances that run under them.
    pub replayed: FxHashSet<Instance>,
    /// Those, and the instances that make or free tracked memory.
    pub rewritten: FxHashSet<Instance>,
    pub tracked: FxHashMap<Object, Tracked>,
    pub external: FxHashSet<Object>,
    /// The instructions that a replay leaves out, apart from accesses.
    pub effects: FxHashSet<(Instance, Inst)>,
    modelled: FxHashSet<(Instance, Inst)>,
    /// When the first checkpoint may begin.
    start: Tick,
}

impl Checkpoints {
    pub fn find(
        analysis: &Analysis<'_>,
        reporter: &Reporter<'_>,
        mode: Mode,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let instances = &analysis.flow.instances;
        let has_derivative = |site: Site<'_>| {
            site.results().any(|result| analysis.activity.is_active(result)) || analysis.float_write(site).is_some()
        };
        let calls: Vec<Site<'_>> = instances
            .sites()
            .filter(|site| site.function.checkpoints.contains(&site.inst))
            .filter(|&call| {
                instances.under(call).into_iter().flat_map(|instance| instances.sites_of(instance)).any(has_derivative)
            })
            .collect();
        let Some(first) = calls.first().filter(|_| !mode.is_forward()) else { return Checkpoints::default() };
        let mut ignore = |severity, (obstacle, place): Refusal, help| {
            let cause = format!("checkpoints save no memory in this derivative, because {obstacle}");
            diagnostics.push(reporter.at(instances, place, severity, Problem::new(cause, help)));
            Checkpoints::default()
        };
        if mode.is_inner || (mode.apart && mode.width > 1) || mode.direction != Direction::Reverse {
            let cause = if mode.is_inner {
                "it is inside another"
            } else {
                "it is split, or each direction has shadows of its own"
            };
            return ignore(Severity::Remark, (cause, first.place()), "");
        }
        Checkpoints::of(analysis, &calls).unwrap_or_else(|refusal| {
            ignore(Severity::Warning, refusal, "the derivative is still right; keep the state in local arrays and plain structs of the loss, and see `cargo ad explain`")
        })
    }

    /// Why an instruction must run on the context of the derivative's call, if it must.
    pub fn check_movable(&self, analysis: &Analysis<'_>, site: Site<'_>) -> Result<(), Obstacle> {
        let is_replayed = self.replayed.contains(&site.instance);
        let freed = site.args().take(site.data.op.frees().into()).flat_map(|it| analysis.flow.facts[it].objects());
        let is_heap = |object| analysis.flow.memory.kind(object) == Kind::Heap;
        let mut blocks = freed.chain(made_at(analysis, site));
        if blocks.any(|object| self.tracked.contains_key(&object) || (is_replayed && is_heap(object))) {
            return Err("it allocates or frees memory that a checkpoint keeps track of");
        }
        let [read, written] = tracking::pointers_used(analysis, site);
        let has_effect = self.effects.contains(&site.place())
            || read.is_some_and(|pointer| self.is_logged(analysis, pointer))
            || written.is_some_and(|pointer| self.is_external(analysis, pointer));
        if is_replayed && has_effect { Err("a checkpoint must log what it gets from outside the loss") } else { Ok(()) }
    }

    fn of(analysis: &Analysis<'_>, calls: &[Site<'_>]) -> Result<Self, Refusal> {
        let instances = &analysis.flow.instances;
        let replayed: FxHashSet<Instance> = calls.iter().flat_map(|&call| instances.under(call)).collect();
        let sites: Vec<Site<'_>> = instances.sites().filter(|site| replayed.contains(&site.instance)).collect();
        let mut effects = FxHashSet::default();
        // An anchor only fixes the order of the reverse sweep, which a checkpoint keeps.
        let is_harmless = |site: &Site<'_>| {
            site.function.checkpoints.contains(&site.inst) || site.data.op == Op::Marker(Marker::Anchor)
        };
        for &site in sites.iter().filter(|site| !is_harmless(site)) {
            let place = site.place();
            check_plain(analysis, site).map_err(|obstacle| (obstacle, place))?;
            match site.data.op {
                Op::Foreign(Effect::Allocate { on_stack: true, .. }) => {
                    return Err(("an array of varying length is on the stack", place));
                }
                Op::Foreign(Effect::Arithmetic | Effect::Discrete | Effect::LibraryValue | Effect::Exchange) => {}
                Op::Foreign(Effect::Allocate { .. } | Effect::Reallocate { .. } | Effect::Free { .. }) => {}
                Op::Foreign(Effect::Opaque(Summary { is_repeatable: true, .. })) => {}
                Op::Foreign(_) => _ = effects.insert(place),
                _ => {}
            }
        }
        let mut found = Checkpoints {
            calls: calls.iter().map(|call| call.place()).collect(),
            start: calls.iter().map(|call| call.tick).min().unwrap_or(0),
            rewritten: replayed.clone(),
            replayed,
            effects,
            ..Checkpoints::default()
        };
        found.find_external(analysis, &sites)?;
        found.check_mixed_writes(analysis, &sites)?;
        found.check_primitives(analysis, &sites)?;
        found.log_library_values(analysis, &sites);
        found.find_tracked(analysis, calls, &sites)?;
        let is_tracked = |object: Object| found.tracked.contains_key(&object);
        let frees_one =
            |site: Site<'_>| site.data.op.frees() && analysis.flow.facts[site.arg(0)].objects().any(is_tracked);
        let more = instances.sites().filter(|&site| made_at(analysis, site).is_some_and(is_tracked) || frees_one(site));
        found.rewritten.extend(more.map(|site| site.instance).collect::<Vec<_>>());
        Ok(found)
    }
}
