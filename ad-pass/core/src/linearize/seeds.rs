//! Takes the seeds of the [final stores](crate::analysis::final_stores) first, so that plans know them.

use super::Linearizer;
use crate::analysis::final_stores::first_arguments;
use crate::analysis::instances::{Instances, Site};
use crate::ir::*;
use crate::linearize::linear::Linear;

impl Linearizer<'_, '_, '_> {
    /// Comes after each instruction, and acts once the arguments have their shadows.
    pub(super) fn take_seeds(&mut self, site: Site<'_>) {
        let analysis = self.analysis;
        if !(analysis.takes_seeds_first
            && site.instance == Instances::ROOT
            && site.data.op == Op::Marker(Marker::Duplicate))
            || first_arguments(site.function).last() != Some(site.inst)
        {
            return;
        }
        for store in &analysis.final_stores {
            let site = analysis.flow.instances.site(Instances::ROOT, store.inst);
            if analysis.float_write(site).is_some() {
                let (shadow, ty) = (self.shadow_address(store.argument, Routine::Scratch), self.ty(site.data.args[1]));
                let mut b = self.b();
                let (address, zero) = (b.offset_by(shadow, store.offset), b.function.zero(ty));
                let seed = b.load_shadow(address, ty, 1);
                b.store_shadow(address, zero, 1);
                self.seeds.insert(store.inst, seed);
            }
        }
    }

    pub(super) fn seed_stored(&mut self, site: Site<'_>) {
        if let Some((&input, &weight)) = self.tangents[site.data.args[1]].first().zip(self.seeds.get(&site.inst)) {
            self.emit(Linear::Seed { input, weight });
        }
    }
}
