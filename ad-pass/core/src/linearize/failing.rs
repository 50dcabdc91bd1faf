//! How a refusal reaches the user: from the build, or when the instruction runs.
//!
//! A panic from a place where Rust expects none would skip destructors that its safety rests on. So the error is only
//! recorded there, the loss runs to its end, and the request then panics.

use super::Linearizer;
use crate::analysis::instances::{Instances, Site};
use crate::ir::*;
use crate::report::diagnostic::Severity;
use crate::report::{FrontEnd, Problem, tasks};

impl Linearizer<'_, '_, '_> {
    /// Fails the build if the instruction is sure to run, and otherwise the call that gets there.
    pub(super) fn refuse(&mut self, site: Site<'_>, problem: Problem) {
        let (flow, instances) = (&self.analysis.flow, &self.analysis.flow.instances);
        let operand = flow.ambiguous_operand(site).and(site.data.args.last().copied());
        if let Some(operand) = operand.filter(|&operand| self.shadows[operand].is_some()) {
            let shadow = self.shadow_for(operand, true);
            let is_active = self.b().is_nonzero(shadow);
            return self.fail_if(site, is_active, problem);
        }
        if instances.call_chain(site.instance, site.inst).all(|(cfg, data)| cfg.always_runs(data.block)) {
            let error = self.shared.reporter.at(instances, site.place(), Severity::Error, problem);
            return self.shared.diagnostics.push(error);
        }
        // Enzyme refuses these outright, so its users expect to hear of them before they run the program. A guard
        // hardly ever fails.
        let is_untyped = self.analysis.untyped.refused.contains(&site.place());
        let lacks_code = site.data.op.barrier() == Some(Barrier::NoBody) && instances.guard(site).is_none();
        if self.shared.reporter.front_end == FrontEnd::Enzyme && (is_untyped || lacks_code) {
            let problem = Problem { cause: format!("the program stops if it gets here: {}", problem.cause), ..problem };
            let warning = self.shared.reporter.at(instances, site.place(), Severity::Warning, problem);
            self.shared.diagnostics.push(warning);
        }
        let may_hang = tasks::waits(self.analysis, site);
        let summary = site.data.op.summary().filter(|it| it.waits || may_hang || flow.never_runs(site));
        let Some(summary) = summary.filter(|_| !instances.program.stops_at_refusal) else {
            let always = self.b().size(1);
            return self.fail_if(site, always, problem);
        };
        let is_fragile = || instances.sites().any(|it| it.tick == site.tick && flow.rearranges_pointers(it));
        let routine = if summary.may_unwind || !is_fragile() { Routine::Raise } else { Routine::Fail };
        let text = self.message(site.inst, problem);
        self.call_like(site, Op::Support(routine), &[text]);
    }

    /// Records the error if the condition, an integer of any width, is not zero.
    pub(super) fn fail_if(&mut self, site: Site<'_>, condition: Value, problem: Problem) {
        let (text, mut b) = (self.message(site.inst, problem), self.b());
        let condition = b.resize(condition, Type::I64);
        b.effect(Op::Support(Routine::FailIf), &[condition, text]);
    }

    /// A loss cannot run on without memory for its tape, so it must then be known whether a panic would be safe.
    pub(super) fn note_if_fragile(&mut self) {
        let (flow, instances) = (&self.analysis.flow, &self.analysis.flow.instances);
        if self.instance == Instances::ROOT
            && !instances.program.stops_at_refusal
            && instances.sites().any(|site| flow.rearranges_pointers(site))
        {
            self.b().effect(Op::Support(Routine::NoteFragile), &[]);
        }
    }

    pub(super) fn message(&mut self, inst: Inst, problem: Problem) -> Value {
        let error =
            self.shared.reporter.at(&self.analysis.flow.instances, (self.instance, inst), Severity::Error, problem);
        let text = self.shared.generated.text(error.to_string());
        self.out.function.constant(Type::Ptr, Constant::Text(text))
    }
}
