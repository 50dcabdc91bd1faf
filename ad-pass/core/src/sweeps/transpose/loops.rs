//! Chooses a plan for each loop, and answers what the plans ask about a loop.

use super::Transposer;
use crate::analysis::instances::Instance;
use crate::analysis::regions::{Footprint, Obstacle};
use crate::ir::cfg::Loop;
use crate::ir::*;
use crate::linearize::linear::{Linear, Tangent};
use crate::options::Planning;
use crate::sweeps::remarks::{Lanes, LoopPlan, Plan};
use std::collections::BTreeSet;

impl Transposer<'_, '_, '_> {
    pub(super) fn reverse_loop(&mut self, of: Loop) {
        let first_record = self.records.len();
        let plan = self.reverse_early(of).unwrap_or_else(|obstacle| {
            self.reverse_iterations(of, None);
            if self.frame.as_ref().is_some_and(|frame| frame.depth > 0) {
                Plan::WithinIteration
            } else {
                Plan::Waits(obstacle)
            }
        });
        let (header, saves_more) =
            (self.cfg.loops[of].header, self.has_calls(of) || self.bytes_saved(first_record, None) > 0);
        let (bytes, instance) = (self.bytes_saved(first_record, Some(of)), self.instance);
        if let Some(instance) = instance {
            let lanes = match (plan, self.whole.settings.no_preview.get(&(instance, header))) {
                (_, Some(&obstacle)) => Lanes::Stopped(obstacle),
                (Plan::AtOnce | Plan::Previewed { .. }, _) => {
                    self.check_independent(instance, header).map_or_else(Lanes::Stopped, |()| Lanes::Possible)
                }
                (Plan::WithinIteration, _) => Lanes::AsOuterLoop,
                (Plan::Waits(obstacle), _) if !saves_more => Lanes::Stopped(obstacle),
                _ => Lanes::Stopped("its iterations wait to be reversed"),
            };
            self.plans.push(LoopPlan { instance, header, plan, lanes, bytes, saves: saves_more });
        }
    }

    /// As lanes need.
    pub(super) fn check_independent(&self, instance: Instance, header: Block) -> Result<(), Obstacle> {
        self.whole.settings.lanes?;
        self.whole.regions.check_independent(instance, header)
    }

    /// Reverses the loop before the reverse sweep gets to it, if that is possible and of use.
    fn reverse_early(&mut self, of: Loop) -> Result<Plan, Obstacle> {
        let instance =
            self.instance.filter(|_| self.whole.settings.planning != Planning::Plain).ok_or("planning is off")?;
        let (carried, needs_tape) = (self.sums_carried(of)?, self.needs_tape(of));
        if !needs_tape && !self.is_costly_to_repeat(of) {
            return Err("its reverse is a simple loop of its own");
        }
        let (footprint, header) = (self.footprint(instance, of)?, self.cfg.loops[of].header);
        if footprint.can_wait {
            if let Some(on_exit) = self.adjoints_on_exit(self.cfg.shape(self.function, of), &carried) {
                self.reverse_at_once(of, &carried, &footprint, &on_exit);
                return Ok(Plan::AtOnce);
            }
            let is_for_lanes = !self.whole.settings.mode.is_inner
                && !self.whole.settings.no_preview.contains_key(&(instance, header))
                && self.check_independent(instance, header).is_ok();
            if is_for_lanes && let Some(header) = self.reverse_with_preview((instance, of), &carried, &footprint) {
                return Ok(Plan::Previewed { header, is_for_lanes });
            }
        }
        if !needs_tape && !footprint.allocates {
            return Err("it needs no tape");
        }
        let Err(obstacle) = self.reverse_in_strips(of, &carried, &footprint) else { return Ok(Plan::Strips) };
        let may_repeat =
            footprint.can_wait && !self.whole.settings.on_device && self.whole.regions.is_repeatable(instance, header);
        let preview = may_repeat.then(|| self.reverse_with_preview((instance, of), &carried, &footprint)).flatten();
        preview.map(|header| Plan::Previewed { header, is_for_lanes: false }).ok_or(obstacle)
    }

    fn footprint(&self, instance: Instance, of: Loop) -> Result<Footprint, Obstacle> {
        let mut insts = self.cfg.insts_in(self.function, of);
        // A float gets its handle where it is defined, even if only later code wants one.
        if insts.any(|inst| matches!(self.function.insts[inst].op, Op::Table { routine: Routine::Slot, .. })) {
            return Err("it uses the slow path");
        }
        self.whole.regions.of_iteration(instance, self.cfg.loops[of].header)
    }

    /// A single cheap block is best repeated, since its reverse vectorises only apart from a strict sum.
    fn is_costly_to_repeat(&self, of: Loop) -> bool {
        let blocks = &self.cfg.loops[of].blocks;
        let mut insts = self.cfg.insts_in(self.function, of);
        let has_choice = |&block: &Block| self.stops.is_stop(block) && self.stops.before[block].len() > 1;
        self.has_inner_work(of)
            || (blocks.iter().any(has_choice)
                && insts.any(|inst| matches!(self.function.insts[inst].op, Op::Math(Math::Div, _))))
    }

    pub(super) fn ops_in(&self, of: Loop) -> impl Iterator<Item = &Linear> {
        self.cfg.loops[of].blocks.iter().flat_map(|&block| &self.ops[block])
    }

    /// The tangents that the loop touches and that outlive an iteration.
    pub(super) fn carried_through(&self, of: Loop) -> Vec<Tangent> {
        let mut touched = BTreeSet::new();
        self.ops_in(of).for_each(|op| op.for_each_tangent(|tangent| _ = touched.insert(tangent)));
        touched.into_iter().filter(|&tangent| !self.cfg.contains(of, self.tangents[tangent].block)).collect()
    }

    pub(super) fn has_inner_work(&self, of: Loop) -> bool {
        self.cfg.loops.iter().any(|(inner, data)| data.parent == Some(of) && self.stops.loop_has_work[inner])
    }

    pub(super) fn has_calls(&self, of: Loop) -> bool {
        self.ops_in(of).any(|op| matches!(op, Linear::Through { transpose: Op::CallGenerated(_), .. }))
    }

    /// Whether nothing in the loop but its own records can use the tape.
    pub(super) fn is_leaf(&self, of: Loop) -> bool {
        !self.has_inner_work(of) && !self.has_calls(of)
    }

    /// Gives the forward loop a variable that starts as zero. Returns its last value, as the exit block sees it.
    pub(super) fn carry(&mut self, of: Loop, ty: Type, next: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let shape = self.cfg.shape(self.function, of);
        let (current, zero) = (self.function.add_param(shape.header, ty), self.function.zero(ty));
        let next = next(self, current);
        self.function.edge_mut(shape.preheader, shape.header).args.push(zero);
        self.function.edge_mut(shape.latch, shape.header).args.push(next);
        self.function.edge_mut(shape.latch, shape.exit).args.push(next);
        self.function.add_param(shape.exit, ty)
    }
}
