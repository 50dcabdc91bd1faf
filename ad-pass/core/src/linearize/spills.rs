//! The [spills](crate::finish::spills) of an inner derivative.
//!
//! A spill changes no sum, only where its parts wait. So it has no reverse, and may be left out. In forward mode the
//! tangents of a long sum are a long sum too, and are spilled with it.

use super::Linearizer;
use crate::analysis::instances::Site;
use crate::ir::mode::Direction;
use crate::ir::*;

impl Linearizer<'_, '_, '_> {
    pub(super) fn spill(&mut self, site: Site<'_>) {
        // A handle would see that its float has changed.
        if !self.analysis.uses_handles(site.arg(spill::START)) {
            self.keep(site.inst);
            self.repeat_on_tangents(site, spill::START, spill::COUNT);
        }
    }

    pub(super) fn put_back_range(&mut self, site: Site<'_>) {
        self.keep(site.inst);
        self.repeat_on_tangents(site, 0, 1);
    }

    /// The operand at `amount` becomes zero where the one at `pointer` has no shadow.
    fn repeat_on_tangents(&mut self, site: Site<'_>, pointer: usize, amount: usize) {
        let mut args = site.data.args.clone();
        if self.shared.mode.direction == Direction::Forward && self.shadows[args[pointer]].is_some() {
            let [shadow, flag] = self.shadow_and_flag(args[pointer]);
            (args[pointer], args[amount]) = (shadow, self.b().value_or_zero(flag, args[amount]));
            self.call_like(site, site.data.op, &args);
        }
    }
}
