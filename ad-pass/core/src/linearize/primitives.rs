//! Calls of [primitives](Primitive).

use super::Linearizer;
use crate::analysis::instances::Site;
use crate::ir::mode::Direction;
use crate::ir::*;

impl Linearizer<'_, '_, '_> {
    /// Returns false if the model must run instead.
    pub(super) fn call_primitive(&mut self, site: Site<'_>, primitive: Primitive) -> bool {
        let Primitive::Product { float, product, pack } = primitive else {
            // Only a sparsity pattern comes here with a rule.
            let is_kept = !matches!(primitive, Primitive::Rule(_));
            if is_kept {
                self.keep(site.inst);
            }
            return is_kept;
        };
        let is_active = self.analysis.touch_array(site, product::C, float).floats;
        // On a GPU, the library would add to shared shadows without atomics.
        if !self.analysis.is_plain_product(site, float)
            || self.shared.checkpoints.needs_model(site)
            || self.shared.loops.is_reversed_on_device()
            || (is_active && self.shared.mode.direction == Direction::Pattern)
        {
            return false;
        }
        let probes = self.multiply_probes(site, float, product);
        if is_active {
            self.multiply(site, float, product, pack);
        } else {
            self.keep(site.inst);
        }
        probes.into_iter().for_each(|probes| self.store_product(probes));
        true
    }

    /// A call that unwinds as the original does.
    pub(super) fn call_like(&mut self, site: Site<'_>, op: Op, args: &[Value]) {
        let call = self.b().effect(op, args);
        self.out.function.insts[call].unwind = site.data.unwind.clone();
    }

    /// Marks what `emit` adds as needed only by the reverse sweep.
    pub(super) fn saving<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let (first, result) = (self.out.function.insts.len(), emit(self));
        self.out.function.insts.keys().skip(first).for_each(|inst| self.out.saves[inst] = true);
        result
    }
}
