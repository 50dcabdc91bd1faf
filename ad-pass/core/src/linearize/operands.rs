//! Guards the memory that is handed to a C rule, or to an inactive function with no code.
//!
//! Neither says how much of it is meant. Only a local's size is known, so otherwise the first float stands for all.

use super::{Linearizer, Shared};
use crate::analysis::instances::{Instances, Site};
use crate::analysis::memory::Kind;
use crate::ir::*;
use crate::linearize::linear::Linear;
use crate::report::refusals;

/// A larger local is seldom read whole, and a copy for each call would fill the tape.
const MOST_COPIED: i64 = 4096;

impl Linearizer<'_, '_, '_> {
    /// The pointer if it has a shadow, or has none, as `wanted` says, and otherwise null.
    fn if_shadowed(&mut self, pointer: Value, wanted: bool) -> Value {
        let ([_, flag], null) = (self.shadow_and_flag(pointer), self.out.function.zero(Type::Ptr));
        if wanted { self.b().select(flag, pointer, null) } else { self.b().select(flag, null, pointer) }
    }

    /// The operands of `zymase_fail_if_changed`, less the error.
    fn peek(&mut self, pointer: Value) -> Values {
        let width = if self.analysis.has_narrow_tangents(Instances::ROOT) { 4 } else { 8 };
        let mut b = self.b();
        let width = b.size(width);
        [pointer, width, b.support(Routine::Peek, &[pointer, width], Type::I64)][..].into()
    }

    /// Comes before the first half of a rule, which must not write results where they have no shadow. `shadow` is the
    /// number of the operand's shadow among those of the rule. Returns a check to make after the call.
    pub(super) fn watch_constant(&mut self, site: Site<'_>, first: Origin, operand: usize, shadow: usize) -> Values {
        let (constant, problem) =
            (self.if_shadowed(site.data.args[operand], false), refusals::rule_writes_constant(&self.callee(site)));
        let text = self.message(site.inst, problem);
        let conduct = self.analysis.flow.instances.program.conducts.get(&first);
        let stores = |index: usize| conduct.is_some_and(|it| it.params.get(index).is_some_and(|it| it.stores_floats));
        if stores(operand) || (self.shared.mode.is_forward() && stores(shadow)) {
            let mut b = self.b();
            let address = b.reinterpret(constant, Type::I64);
            b.effect(Op::Support(Routine::FailIf), &[address, text]);
        }
        self.peek(constant).into_iter().chain([text]).collect()
    }

    /// Comes after the first half of a rule. Returns what the second is given for the operand, so that it reads what
    /// was there at this time, and a check to make before it runs where that cannot be arranged.
    pub(super) fn keep_operand(&mut self, site: Site<'_>, second: Origin, operand: usize) -> (Value, Option<Linear>) {
        let (flow, pointer) = (&self.analysis.flow, site.data.args[operand]);
        let handling = flow.instances.program.conducts.get(&second).and_then(|it| it.params.get(operand));
        if !handling.is_some_and(|it| it.loads_floats && !it.may_change()) {
            return (pointer, None);
        }
        let local = match flow.facts[site.arg(operand)].targets[..] {
            [only] if only.at.min() == only.at.max() => only.at.min().zip(Some(flow.memory.kind(only.object))),
            _ => None,
        };
        if let Some((offset, Kind::Stack { size: size @ 1..=MOST_COPIED, .. })) = local {
            let mut b = self.b();
            let args = [pointer, b.size(offset), b.size(size)];
            return (b.support(Routine::CopyLocal, &args, Type::Ptr), None);
        }
        let text = self.message(site.inst, refusals::rule_reads_stale(&self.callee(site)));
        let args = self.peek(pointer).into_iter().chain([text]).collect();
        (pointer, Some(Linear::Range { op: Op::Support(Routine::FailIfChanged), args }))
    }

    /// Comes before an instruction, and returns the checks to make after it. A caller's shadows are out of reach, so
    /// they cannot be cleared when an inactive function overwrites their floats.
    pub(super) fn watch_inactive(&mut self, site: Site<'_>) -> Vec<Values> {
        let mut checks = Vec::new();
        for pointer in self.shared.given_to_inactive(site) {
            let text = self.message(site.inst, refusals::inactive_overwrites(&self.callee(site)));
            let active = self.if_shadowed(pointer, true);
            checks.push(self.peek(active).into_iter().chain([text]).collect());
        }
        checks
    }

    pub(super) fn check_unchanged(&mut self, checks: Vec<Values>) {
        checks.iter().for_each(|args| _ = self.b().effect(Op::Support(Routine::FailIfChanged), args));
    }
}

impl Shared<'_, '_> {
    /// The operands by which an inactive function with no code may reach a caller's floats.
    pub(super) fn given_to_inactive(&self, site: Site<'_>) -> Values {
        let is_callers = |pointer: &Value| {
            let mut shadowed = self.analysis.shadowed(site.node(*pointer));
            site.function.ty(*pointer) == Type::Ptr
                && shadowed.any(|it| self.analysis.flow.memory.kind(it) == Kind::Caller)
        };
        let operands = site.data.args.iter().filter(|_| site.data.op.barrier() == Some(Barrier::Inactive));
        operands.copied().filter(is_callers).collect()
    }
}
