//! Which instances have to do with the derivative. All others run as they are.

use super::Shared;
use crate::analysis::Form;
use crate::analysis::instances::{Instance, Instances, Site};
use crate::analysis::memory::ANY_SIZE;
use crate::ir::*;
use crate::report::refusals;
use rustc_hash::FxHashSet;

impl Shared<'_, '_> {
    pub(super) fn instances_to_rewrite(&self, also: &FxHashSet<Instance>) -> Vec<Instance> {
        let instances = &self.analysis.flow.instances;
        let mut rewrite: Vec<bool> =
            instances.all.keys().map(|instance| also.contains(&instance) || self.has_work(instance)).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (instance, data) in instances.all.iter().rev() {
                let calls_one = data.callees.values().any(|callee| rewrite[callee.as_u32() as usize]);
                changed |= calls_one && !std::mem::replace(&mut rewrite[instance.as_u32() as usize], true);
            }
        }
        instances.all.keys().filter(|instance| rewrite[instance.as_u32() as usize]).collect()
    }

    fn has_work(&self, instance: Instance) -> bool {
        let (analysis, flow) = (self.analysis, &self.analysis.flow);
        let site_has_work = |site: Site<'_>| {
            let is_ours = match site.data.op {
                Op::Marker(marker) => {
                    !matches!(marker, Marker::Detach { .. } | Marker::Constant | Marker::Guard | Marker::Unbind)
                }
                op if op.needs_context() => true,
                Op::Store(Access { adds: Some(_), .. }) => true,
                Op::Foreign(Effect::Free { .. }) => {
                    self.releases_shadow(site)
                        || self.defers_free(site)
                        || analysis.touch(site, site.arg(0), ANY_SIZE).keyed
                }
                Op::Foreign(Effect::Ruled(_)) => flow.applies_rule(site),
                _ => {
                    self.has_round_trip(site)
                        || !self.captured_reads(site).is_empty()
                        || !self.given_to_inactive(site).is_empty()
                        || self.mirrors_integer(site)
                        || analysis.untyped.overwriting.contains(&site.place())
                }
            };
            is_ours
                || site.results().any(|result| analysis.activity.is_active(result))
                || flow
                    .write_at(site)
                    .map(|write| analysis.touch(site, write.to, write.size))
                    .is_some_and(|touch| touch.floats || touch.pointers)
                || refusals::refusal(analysis, self.reporter.source, site).is_some()
        };
        instance == Instances::ROOT
            || self.probes.are_in(flow, instance)
            || flow.instances.function(instance).insts.values().any(|data| data.op == Op::Catch)
            || flow.instances.returned(instance).any(|node| analysis.form(node) != Form::Constant)
            || flow.instances.sites_of(instance).any(site_has_work)
    }
}
