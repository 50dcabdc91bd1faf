//! Calls to functions whose derivatives the user wrote (`__zymase_rule` in `docs/internals/requests.md`).

use super::{Linearizer, Shared};
use crate::analysis::instances::{Instances, Node, Site};
use crate::ir::mode::Direction;
use crate::ir::*;
use crate::linearize::linear::{Linear, Tangent};
use crate::report::Problem;

impl Shared<'_, '_> {
    /// Whether the second half of a rule may read memory that this pointer points to.
    fn is_read_in_reverse(&self, pointer: Node) -> bool {
        let flow = &self.analysis.flow;
        !self.mode.is_forward() && flow.facts[pointer].objects().any(|object| flow.memory.objects[object].is_borrowed)
    }

    pub(super) fn defers_free(&self, site: Site<'_>) -> bool {
        matches!(site.data.op, Op::Foreign(Effect::Free { .. })) && self.is_read_in_reverse(site.arg(0))
    }
}

impl Linearizer<'_, '_, '_> {
    /// Makes the memory that rules are given last until the reverse sweep ends.
    pub(super) fn keep_borrowed_memory(&mut self, site: Site<'_>) {
        let args = &site.data.args[..];
        let returns_first = site.instance != Instances::ROOT || self.shared.mode.direction == Direction::Split;
        let is_borrowed = || self.shared.is_read_in_reverse(site.result());
        let (routine, operands): (_, Values) = match site.data.op {
            Op::Stack { size, align } if returns_first && is_borrowed() => {
                (Routine::Allocate, [size, align.into()].map(|bytes| self.b().size(bytes))[..].into())
            }
            Op::Foreign(Effect::Allocate { on_stack: true, unit, .. }) if is_borrowed() => {
                let count = self.b().resize(args[0], Type::I64);
                (
                    Routine::Allocate,
                    [self.b().with_constant(IntOp::Mul, count, unit.into()), self.b().size(64)][..].into(),
                )
            }
            // Lifting has put the address of the function after its arguments.
            _ if self.shared.defers_free(site) => {
                let (function, given) = args.split_last().expect("it has arguments");
                let more = (1..3).map(|index| match given.get(index) {
                    Some(&number) if self.ty(number) == Type::I64 => number,
                    _ => self.b().size(0),
                });
                (Routine::FreeLater, [*function, args[0]].into_iter().chain(more).collect())
            }
            Op::Foreign(Effect::Reallocate { .. }) if self.shared.is_read_in_reverse(site.arg(0)) => {
                let cause = "memory that a rule is given is moved by `realloc`".to_owned();
                return self.refuse(site, Problem::new(cause, "allocate it at its full size"));
            }
            _ => return,
        };
        let data = &mut self.out.function.insts[site.inst];
        (data.op, data.args) = (Op::Support(routine), operands);
    }

    pub(super) fn call_with_rule(&mut self, site: Site<'_>, rule: RuleData) {
        let (mode, args) = (self.shared.mode, &site.data.args[..rule.arity]);
        let result = site.data.results.first().copied().filter(|&result| self.ty(result).is_float());
        let pointers: Values = args.iter().copied().filter(|&arg| self.ty(arg) == Type::Ptr).collect();
        if !self.analysis.flow.applies_rule(site)
            || (pointers.is_empty() && !result.is_some_and(|it| self.is_active(it)))
        {
            return self.keep(site.inst);
        }
        let halves = match mode.direction {
            _ if mode.width > 1 => None,
            Direction::Pattern => None,
            Direction::Forward => rule.forward.map(|forward| [forward; 2]),
            Direction::Reverse | Direction::Split => rule.reverse,
        };
        match (halves, result) {
            (Some(halves), _) => self.run_rule(site, halves, args, result),
            (None, Some(result)) if pointers.is_empty() => self.ask_rule_for_slopes(site, rule, args, result),
            (None, _) => {
                let cause = format!("{} takes pointers, and has no rule for this mode and width", self.callee(site));
                self.refuse(site, Problem::new(cause, "register one for this mode, and take one direction at a time"));
                self.keep(site.inst);
            }
        }
    }

    pub(super) fn callee(&self, site: Site<'_>) -> String {
        site.data.origin.map(|origin| self.shared.reporter.source.describe(origin)).unwrap_or_default()
    }

    fn float_args(&self, args: &[Value]) -> Values {
        args.iter().copied().filter(|&arg| self.ty(arg).is_float()).collect()
    }

    fn run_rule(&mut self, site: Site<'_>, [first, second]: [Origin; 2], args: &[Value], result: Option<Value>) {
        let (mut operands, mut watched) = (Values::from_slice(args), Vec::new());
        let pointers: Vec<usize> = (0..args.len()).filter(|&index| self.ty(args[index]) == Type::Ptr).collect();
        for &index in &pointers {
            let [shadow, flag] = self.shadow_and_flag(args[index]);
            if self.out.function.as_bits(flag) == Some(1) {
                operands.push(shadow);
                continue;
            }
            watched.push(self.watch_constant(site, first, index, operands.len()));
            // A rule treats every pointer as active, so a constant gets a shadow that nobody reads.
            let mut b = self.b();
            let (sink, null) = (b.support(Routine::Sink, &[], Type::Ptr), b.function.zero(Type::Ptr));
            let is_null = b.compare(Comparison::Eq, args[index], null);
            let stand_in = b.select(is_null, null, sink);
            operands.push(b.select(flag, shadow, stand_in));
        }
        let tangent_of = |this: &mut Self, arg| {
            let known = this.tangents_of(arg, Some(site.inst)).first().copied();
            known.unwrap_or_else(|| this.new_tangent(this.ty(arg)))
        };
        let inputs: Vec<Tangent> = self.float_args(args).into_iter().map(|arg| tangent_of(self, arg)).collect();
        let outs: Vec<Tangent> = result.map(|result| self.new_tangent(self.ty(result))).into_iter().collect();
        if let Some(result) = result.filter(|&result| self.is_active(result)) {
            self.tangents[result] = outs[..].into();
        }
        let data = &mut self.out.function.insts[site.inst];
        (data.op, data.args) = (Op::CallRule(first), operands.clone());
        let (place, mut checks) = (self.out.function.blocks[self.block].insts.len(), Vec::new());
        self.keep(site.inst);
        if !self.shared.mode.is_forward() {
            operands.push(self.out.function.add_result(site.inst, Type::Ptr));
            for index in pointers {
                let (operand, check) = self.keep_operand(site, second, index);
                operands[index] = operand;
                checks.extend(check);
            }
        }
        let transpose = Op::CallRule(second);
        self.out.places[self.block].push(place);
        self.out.ops[self.block].push(Linear::Through { inst: site.inst, transpose, args: operands, outs, inputs });
        checks.into_iter().for_each(|check| self.emit(check));
        self.check_unchanged(watched);
    }
}
