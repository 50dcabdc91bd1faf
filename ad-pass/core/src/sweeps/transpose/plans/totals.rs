//! Totals in `f64` beside the shadows that a long loop adds to (`support/host/loops/totals.rs`).

use crate::analysis::fact::Object;
use crate::analysis::instances::Instance;
use crate::analysis::memory::Kind;
use crate::analysis::regions::Obstacle;
use crate::ir::cfg::Loop;
use crate::sweeps::transpose::Transposer;

impl Transposer<'_, '_, '_> {
    /// Whether the support library can be given all the shadows of these objects, for a loop that runs at most once.
    pub(in crate::sweeps::transpose) fn check_totals(&self, of: Loop, objects: &[Object]) -> Result<(), Obstacle> {
        let flow = &self.whole.regions.analysis.flow;
        if self.whole.settings.mode.is_batch_or_inner() || self.whole.settings.on_device {
            return Err("the adjoint of its sum is known only afterwards, in a batch, an inner derivative or a kernel");
        }
        if self.cfg.loops[of].depth > 1 || !self.instance.is_some_and(|instance| flow.instances.runs_once(instance)) {
            return Err("the adjoint of its sum is known only afterwards, and the loop itself is repeated");
        }
        let replayed = self.whole.settings.replayed;
        let makes_one =
            |instance: &Instance| flow.instances.all[*instance].objects.values().any(|made| objects.contains(made));
        if replayed.iter().any(|instance| Some(*instance) == self.instance || makes_one(instance)) {
            return Err(
                "the adjoint of its sum is known only afterwards, and it or what it reads is under a checkpoint",
            );
        }
        if objects.iter().any(|&object| matches!(flow.memory.kind(object), Kind::Caller)) {
            return Err("the adjoint of its sum is known only afterwards, and the length of a shadow is not known");
        }
        Ok(())
    }
}
