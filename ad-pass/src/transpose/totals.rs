//! Totals in `f64` beside the shadows that a long loop adds to (`support/totals.rs`).

use super::Transposer;
use crate::Planning;
use crate::analysis::fact::Object;
use crate::analysis::instances::Instance;
use crate::analysis::memory::Kind;
use crate::analysis::regions::{Footprint, Obstacle};
use crate::ir::cfg::Loop;
use crate::ir::*;

/// How many rounds' `f32` adjoints are added up before they may move to `f64` totals.
const ROUNDS_IN_BLOCK: i128 = 1024;

impl Transposer<'_, '_, '_> {
    /// Whether the support library can be given all the shadows of these objects, for a loop that runs at most once.
    pub(super) fn check_totals(&self, of: Loop, objects: &[Object]) -> Result<(), Obstacle> {
        let flow = &self.whole.regions.analysis.flow;
        if !self.whole.settings.is_final || self.whole.settings.on_device {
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

    /// Keeps long sums in `f32` shadows accurate. Returns the totals as the exit block sees them.
    pub(super) fn add_in_blocks(&mut self, of: Loop, footprint: &Footprint) -> Option<Value> {
        let analysis = self.whole.regions.analysis;
        let is_narrow = |&object: &_| analysis.float_places(object).iter().any(|place| place.1 == Type::F32);
        let narrow: Vec<_> = footprint.sources.iter().copied().filter(is_narrow).collect();
        if narrow.is_empty() || self.is_leaf(of) || self.check_totals(of, &narrow).is_err() {
            return None;
        }
        let mask = if self.whole.settings.planning == Planning::Eager { 0 } else { ROUNDS_IN_BLOCK - 1 };
        let (list, mut rounds) = (self.whole.new_list(&narrow), None);
        self.carry(of, Type::I64, |this, done| *rounds.insert(this.b().with_constant(IntOp::Add, done, 1)));
        Some(self.carry(of, Type::Ptr, |this, totals| {
            let ([collect, done], rounds) =
                ([(); 2].map(|()| this.function.new_block()), rounds.expect("it was counted"));
            let mut b = this.b();
            let (within_block, list) = (b.with_constant(IntOp::And, rounds, mask), b.size(list));
            let (goes_on, is_eager, block) = (b.is_nonzero(within_block), b.size((mask == 0).into()), b.block);
            this.function.blocks[block].exit =
                Exit::branch(goes_on, Edge { to: done, args: vec![totals] }, Edge::to(collect));
            let totals =
                this.function.at(collect).support(Routine::CollectIfDue, &[list, totals, rounds, is_eager], Type::Ptr);
            this.function.blocks[collect].exit = Exit::jump(done, vec![totals]);
            this.state().block = done;
            this.function.add_param(done, Type::Ptr)
        }))
    }
}
