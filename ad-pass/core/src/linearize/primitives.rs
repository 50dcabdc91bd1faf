//! Calls of [primitives](Primitive).

use super::Linearizer;
use crate::analysis::instances::Site;
use crate::ir::mode::Direction;
use crate::ir::*;

impl Linearizer<'_, '_, '_> {
    /// Returns false if the model must run instead.
    pub(super) fn call_primitive(&mut self, site: Site<'_>, primitive: Primitive) -> bool {
        let needs_model = self.shared.mode.direction == Direction::Pattern;
        match primitive {
            Primitive::Product { float, .. }
                if !self.analysis.is_plain_product(site, float) || self.shared.checkpoints.needs_model(site) =>
            {
                return false;
            }
            // The library would add to shared shadows without atomics.
            Primitive::Product { .. } if self.shared.loops.is_reversed_on_device() => return false,
            Primitive::Product { float, product, pack }
                if self.analysis.touch_array(site, product::C, float).floats =>
            {
                if needs_model {
                    return false;
                }
                self.multiply(site, float, product, pack);
            }
            // Only a sparsity pattern comes here.
            Primitive::Rule(_) => return false,
            _ => self.keep(site.inst),
        }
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
