//! What is external: the first run logs what it gets from there, and a repeat reads the log.

use super::{FIRST, RECORD, Rewriter};
use crate::analysis::instances::Site;
use crate::ir::*;
use crate::schedule::checkpoints::tracking::pointers_used;

impl<'p> Rewriter<'_, 'p> {
    pub(super) fn access(&mut self, inst: Inst, site: Site<'p>) {
        let ([read, written], data) = (pointers_used(self.analysis, site), self.code.function.insts[inst].clone());
        let is_logged = read.is_some_and(|pointer| self.checkpoints.is_logged(self.analysis, pointer));
        if written.is_some_and(|pointer| self.checkpoints.is_external(self.analysis, pointer)) {
            return self.effect(inst, site);
        }
        match data.op {
            _ if !is_logged || self.run == FIRST => self.keep(inst),
            Op::Load(_) => self.effect(inst, site),
            Op::Copy { .. } | Op::Marker(Marker::Detach { .. }) => {
                if self.run == RECORD {
                    self.keep(inst);
                }
                self.log_bytes(data.args[0], data.args[2], inst != site.inst);
            }
            _ => self.keep(inst),
        }
    }

    /// Runs an instruction only the first time, and logs its results.
    pub(super) fn effect(&mut self, inst: Inst, site: Site<'p>) {
        if !self.run.is_repeat {
            self.keep(inst);
        }
        if self.run == FIRST {
            return;
        }
        let is_shadow = matches!(self.code.function.insts[inst].op, Op::Load(access) if access.space == Space::Shadow);
        for result in self.code.function.insts[inst].results.clone() {
            let (is_repeat, mut b) = (self.run.is_repeat, self.b());
            let size = b.size(b.ty(result).bytes());
            let entry = log_entry(&mut b, is_repeat, size);
            if is_repeat {
                let load = b.effect(Op::Load(Access::primal(1)), &[entry]);
                b.function.insts[load].results.push(result);
                b.function.insts[load].makes_shadow = is_shadow;
                b.function.values[result].def = Def::Result(load);
            } else {
                b.effect(Op::Store(Access::primal(1)), &[entry, result]);
            }
        }
        let in_memory = self
            .analysis
            .flow
            .write_at(site)
            .filter(|write| inst == site.inst && !self.checkpoints.is_external(self.analysis, write.to));
        if let Some(write) = in_memory.filter(|_| self.checkpoints.effects.contains(&(site.instance, inst))) {
            let size = self.b().size(write.size);
            self.log_bytes(site.data.args[0], size, false);
        }
    }

    /// Logs the bytes that were just written at `place`, or writes them there again.
    fn log_bytes(&mut self, place: Value, size: Value, is_shadow: bool) {
        let (is_repeat, width) = (self.run.is_repeat, if is_shadow { self.mode.width } else { 1 });
        let mut b = self.b();
        let size = b.resize(size, Type::I64);
        // A batch widens the copy itself.
        let room = b.with_constant(IntOp::Mul, size, width.into());
        let entry = log_entry(&mut b, is_repeat, room);
        let args = if is_repeat { [place, entry, size] } else { [entry, place, size] };
        b.effect(Op::Copy { access: Access { space: Space::Any, ..Access::primal(1) }, disjoint: true }, &args);
    }
}

/// The address of the log's next `size` bytes.
fn log_entry(b: &mut Builder<'_>, is_repeat: bool, size: Value) -> Value {
    b.support(if is_repeat { Routine::ReadLog } else { Routine::ExtendLog }, &[size], Type::Ptr)
}
