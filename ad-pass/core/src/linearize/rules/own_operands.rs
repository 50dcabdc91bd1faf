//! A rule that takes the function's own operands and computes its value, and the memory that those lead to.

use super::Halves;
use crate::analysis::instances::{Instances, Node, Site};
use crate::ir::mode::Direction;
use crate::ir::*;
use crate::linearize::linear::{Linear, Tangent};
use crate::linearize::{Linearizer, Shared};
use crate::report::Problem;

impl Shared<'_, '_> {
    /// Whether the second half of a rule may read memory that this pointer points to.
    fn is_read_in_reverse(&self, pointer: Node) -> bool {
        let flow = &self.analysis.flow;
        !self.mode.is_forward() && flow.facts[pointer].objects().any(|object| flow.memory.objects[object].is_borrowed)
    }

    pub(in crate::linearize) fn defers_free(&self, site: Site<'_>) -> bool {
        matches!(site.data.op, Op::Foreign(Effect::Free { .. })) && self.is_read_in_reverse(site.arg(0))
    }
}

impl Linearizer<'_, '_, '_> {
    /// Makes the memory that rules are given last until the reverse sweep ends.
    pub(in crate::linearize) fn keep_borrowed_memory(&mut self, site: Site<'_>) {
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

    pub(super) fn float_args(&self, args: &[Value]) -> Values {
        args.iter().copied().filter(|&arg| self.ty(arg).is_float()).collect()
    }

    pub(super) fn run_rule_in_place(&mut self, site: Site<'_>, halves: Halves, args: &[Value], result: Option<Value>) {
        let [first, second] = match halves {
            Halves::Forward(forward) => [forward; 2],
            Halves::Reverse(halves) => halves,
        };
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
