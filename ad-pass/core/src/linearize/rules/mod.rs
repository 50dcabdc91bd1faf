//! Calls whose derivatives the user wrote (`docs/internals/requests.md`).

mod arrays;
mod own_operands;
mod slopes;

use super::Linearizer;
use crate::analysis::instances::Site;
use crate::ir::mode::Direction;
use crate::ir::*;
use crate::report::Problem;

/// What a rule has for one mode.
#[derive(Clone, Copy)]
enum Halves {
    Forward(Origin),
    Reverse([Origin; 2]),
}

/// What a rule's functions are given.
#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// Two arrays of floats, whose shadows may hold a batch.
    Arrays,
    /// The call's own, which are numbers.
    Numbers,
    /// The call's own, with a shadow for each pointer. Nothing says how much memory that is.
    Pointers,
}

impl Linearizer<'_, '_, '_> {
    /// The rule that stands for a call. A sparsity pattern comes from the model of a rule on arrays instead.
    pub(super) fn rule_at(&self, site: Site<'_>) -> Option<RuleData> {
        let needs_model = self.shared.mode.direction == Direction::Pattern && matches!(site.data.op, Op::Call(_));
        self.analysis.flow.instances.rule(site).filter(|_| !needs_model)
    }

    pub(super) fn call_with_rule(&mut self, site: Site<'_>, rule: RuleData) {
        let (mode, args) = (self.shared.mode, &site.data.args[..rule.arity]);
        let result = site.data.results.first().copied().filter(|&result| self.ty(result).is_float());
        let operands = match site.data.op {
            Op::Call(_) => Operands::Arrays,
            _ if args.iter().any(|&arg| self.ty(arg) == Type::Ptr) => Operands::Pointers,
            _ => Operands::Numbers,
        };
        let is_needed = match operands {
            Operands::Arrays => self.arrays_need_rule(site),
            Operands::Numbers => self.analysis.flow.applies_rule(site) && result.is_some_and(|it| self.is_active(it)),
            Operands::Pointers => self.analysis.flow.applies_rule(site),
        };
        let halves = match mode.direction {
            _ if mode.width > 1 && operands != Operands::Arrays => None,
            Direction::Pattern => None,
            Direction::Forward => rule.forward.map(Halves::Forward),
            Direction::Reverse | Direction::Split => rule.reverse.map(Halves::Reverse),
        };
        match (halves, operands, result) {
            _ if !is_needed => self.keep(site.inst),
            (Some(halves), Operands::Arrays, _) => self.run_rule_on_arrays(site, halves, rule.discard),
            (Some(halves), ..) => self.run_rule_in_place(site, halves, args, result),
            (None, Operands::Numbers, Some(result)) => self.ask_rule_for_slopes(site, rule, args, result),
            (None, ..) => {
                let cause = format!("{} takes pointers, and has no rule for this mode and width", self.callee(site));
                self.refuse(site, Problem::new(cause, "register one for this mode, and take one direction at a time"));
                self.keep(site.inst);
            }
        }
    }

    pub(super) fn callee(&self, site: Site<'_>) -> String {
        site.data.origin.map(|origin| self.shared.reporter.source.describe(origin)).unwrap_or_default()
    }
}
