//! An inner derivative's additions to a shadow that lanes or a GPU's threads may share, or that holds a long sum.
//!
//! The analyses read each as a load, a sum and a store. Here it becomes one addition again, and so does its derivative.
//!
//! ```text
//! old = *p; *p = old + a   =>   add_shared(p, a)
//!                               forward: add_shared(dp, da)
//!                               reverse: da += *dp
//! ```

use super::Linearizer;
use crate::analysis::instances::Site;
use crate::analysis::memory::Kind;
use crate::ir::mode::Direction;
use crate::ir::*;
use crate::linearize::linear::Linear;
use smallvec::smallvec;
use zymase_abi::support::may_own::{IS_LONG, SURELY};

impl Linearizer<'_, '_, '_> {
    /// `site` is a store that [adds](Access::adds).
    pub(super) fn shared_sum(&mut self, site: Site<'_>, mut may_own: i64) {
        let (flow, pointer) = (&self.analysis.flow, site.data.args[0]);
        let write = flow.write_at(site).expect("it is a store");
        let is_alone = may_own == Access::ALONE.into();
        let is_own =
            flow.facts[write.to].objects().all(|it| matches!(flow.memory.kind(it), Kind::Stack { .. } | Kind::Heap));
        let is_plain = if is_alone {
            self.shared.mode.direction != Direction::Forward
        } else {
            is_own && may_own & IS_LONG as i64 == 0
        };
        if is_plain {
            self.keep(site.inst);
            return self.write(site, write);
        }
        let amount = site.function.def_inst(site.data.args[1]).expect("it stores a sum").args[1];
        if is_alone {
            self.b().add_alone(Space::Primal, pointer, amount);
        } else {
            may_own |= if is_own { SURELY as i64 } else { 0 };
            self.b().add_shared(pointer, amount, may_own);
        }

        // Handles and sets of inputs are numbers in a table of this thread's, which no other can share.
        let touch = self.analysis.touch(site, write.to, write.size);
        if touch.pointers || self.analysis.uses_handles(write.to) || self.shared.mode.direction == Direction::Pattern {
            return self.write(site, write);
        }
        let Some(&(mut input)) = self.tangents[amount].first().filter(|_| touch.floats) else { return };
        // The stand-in holds stray adjoints.
        if let Some(flag) = self.shadows[pointer].and_then(|shadow| shadow.flag) {
            input = self.sum(self.ty(amount), smallvec![(input, Slope::When(flag, true))]);
        }
        let address = self.shadow_address(pointer, Routine::Scratch);
        self.emit(Linear::AddShared { address, input, may_own });
    }
}
