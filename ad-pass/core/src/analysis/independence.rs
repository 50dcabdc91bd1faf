//! Whether the iterations of a loop leave nothing in memory for each other, constants and integers included.

use super::fact::Object;
use super::instances::{Instance, Site};
use super::memory::Kind;
use super::regions::{Obstacle, Region, Regions};
use super::scratch::{is_written_first, run_in_all_iterations_or_none};
use super::uses::{Use, made_at};
use crate::ir::*;
use std::collections::BTreeMap;

impl<'p> Regions<'_, 'p> {
    /// If so, each iteration could have its own copy of what the loop writes, as long as the last has the original.
    pub fn check_independent(&self, instance: Instance, header: Block) -> Result<(), Obstacle> {
        let (analysis, region) = (self.analysis, self.iteration(instance, header));
        let mut uses = BTreeMap::<Object, Vec<(Use, Inst)>>::new();
        for &site in &region.sites {
            let place = region.place_of(site.instance, site.inst).expect("it is in the region");
            self.accesses(site).for_each(|(object, kind)| uses.entry(object).or_default().push((kind, place)));
        }
        region.sites.iter().filter_map(|&site| made_at(analysis, site)).for_each(|object| _ = uses.remove(&object));
        for (&object, uses) in uses.iter().filter(|(_, uses)| uses.iter().any(|used| used.0 == Use::Write)) {
            if !matches!(analysis.flow.memory.kind(object), Kind::Stack { .. } | Kind::Heap) {
                return Err("an iteration writes to memory from outside the loss");
            }
            if !self.is_made_anew(&region, object, uses) {
                return Err("an iteration may leave values in memory for a later one, or for the code after it");
            }
        }
        Ok(())
    }

    /// Whether the loop can be run twice. Its calls are not looked into.
    pub fn is_repeatable(&self, instance: Instance, header: Block) -> bool {
        let (analysis, region) = (self.analysis, self.iteration(instance, header));
        let made = Vec::from_iter(region.sites.iter().filter_map(|&site| made_at(analysis, site)));
        let has_no_effect = |site: &Site<'_>| match site.data.op {
            Op::Load(access) | Op::Store(access) | Op::Copy { access, .. } | Op::Fill(access) => !access.ordered,
            op if op.frees() => analysis.flow.facts[site.arg(0)].objects().all(|object| made.contains(&object)),
            Op::Fresh | Op::Stack { .. } | Op::Foreign(Effect::Allocate { on_stack: false, .. }) => true,
            op => op.is_pure() || op.is_hint(),
        };
        region.sites.iter().all(has_no_effect)
            && self.outliving(instance, header).is_empty()
            && self.check_independent(instance, header).is_ok()
    }

    fn accesses(&self, site: Site<'p>) -> impl Iterator<Item = (Object, Use)> {
        let operands: &[(usize, Use)] = match site.data.op {
            Op::Load(_) => &[(0, Use::Read)],
            Op::Store(_) | Op::Fill(_) => &[(0, Use::Write)],
            Op::Copy { .. } => &[(0, Use::Write), (1, Use::Read)],
            _ => &[],
        };
        let flow = &self.analysis.flow;
        operands
            .iter()
            .flat_map(move |&(at, kind)| flow.facts[site.arg(at)].objects().map(move |object| (object, kind)))
    }

    fn is_made_anew(&self, region: &Region<'p>, object: Object, uses: &[(Use, Inst)]) -> bool {
        let (analysis, instance, of) = (self.analysis, region.instance, region.of.expect("it is an iteration"));
        let instances = &analysis.flow.instances;
        let (function, cfg) = (instances.function(instance), instances.cfg(instance));
        let is_unread_later = || {
            let is_later = |site: &Site<'_>| {
                site.tick >= region.sites[0].tick && region.place_of(site.instance, site.inst).is_none()
            };
            !instances.sites().filter(is_later).any(|site| self.accesses(site).any(|used| used == (object, Use::Read)))
        };
        let empties = |site: &&Site<'_>| {
            site.data.op == Op::Fresh
                && site.instance == instance
                && analysis.flow.facts[site.arg(0)].objects().eq([object])
                && uses.iter().all(|used| cfg.precedes(function, site.inst, used.1))
        };
        if let Some(fresh) = region.sites.iter().find(empties) {
            return cfg.dominators.dominates(fresh.data.block, cfg.shape(function, of).latch) || is_unread_later();
        }
        // Otherwise the last iteration need not be the last that writes.
        let writes = Vec::from_iter(uses.iter().filter(|used| used.0 == Use::Write).map(|used| used.1));
        is_written_first(analysis, instance, of, &region.sites, uses)
            && (run_in_all_iterations_or_none(analysis, instance, of, &region.sites, &writes)
                || (cfg.loops[of].depth == 1 && instances.runs_once(instance) && is_unread_later()))
    }
}
