//! The rules and the inactivity that the program declares.

use super::{Lifter, has_readable_body};
use crate::extract::program::declarations::{inactive_copies, of_kind};
use crate::llvm::Value;
use crate::spelling::contract::{INACTIVE, MODE, RULE};
use zymase_core::ir::mode::Direction;
use zymase_core::ir::{Barrier, Effect, Op, RuleData, Summary};

impl<'ctx> Lifter<'_, 'ctx> {
    pub(super) fn read_declarations(&mut self, root: Value<'ctx>) {
        self.inactive = of_kind(self.module, INACTIVE).concat();
        self.inactive.extend(inactive_copies(self.module));
        let is_mode = |call: &Value<'ctx>| call.callee().is_some_and(|callee| callee.name() == MODE);
        let kind = root.instructions().find(is_mode).and_then(|call| call.operand(0).as_int()).unwrap_or(0);
        let is_forward = [Direction::Forward, Direction::Pattern].map(|it| it as i64).contains(&kind);
        // The two modes' rules may be declared apart.
        let mut all: Vec<[Option<Value<'ctx>>; 4]> = Vec::new();
        for operands in of_kind(self.module, RULE) {
            let given = [0, 1, 2, 3].map(|index| operands.get(index).copied().filter(|it| it.is_function()));
            match all.iter_mut().find(|known| known[0] == given[0]) {
                Some(known) => known.iter_mut().zip(given).for_each(|(known, given)| *known = known.or(given)),
                None => all.push(given),
            }
        }
        for [function, forward, first, second] in all {
            let (Some(function), reverse) = (function, first.zip(second)) else { continue };
            let has_this_mode = if is_forward { forward.is_some() } else { reverse.is_some() };
            if has_this_mode || (!has_readable_body(function) && (forward.is_some() || reverse.is_some())) {
                let forward = forward.map(|forward| self.origin(forward));
                let reverse = reverse.map(|(first, second)| [first, second].map(|half| self.origin(half)));
                let rule = RuleData { arity: function.params().len(), forward, reverse, discard: None };
                self.rules.insert(function, self.program.rules.push(rule));
            }
        }
    }

    /// What a call of this function is, if a declaration keeps us from reading it.
    pub(super) fn declared_call(&self, function: Value<'ctx>) -> Option<Op> {
        match self.rules.get(&function) {
            Some(&rule) => Some(Op::Foreign(Effect::Ruled(rule))),
            None => (self.inactive.contains(&function) && !has_readable_body(function))
                .then_some(Op::opaque(Summary::behind(Barrier::Inactive))),
        }
    }
}
