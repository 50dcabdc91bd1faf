//! Calls of [primitives](Primitive), and the rules of Rust code (`__zymase_apply_rule` in
//! `docs/internals/requests.md`).

use super::Linearizer;
use crate::analysis::instances::Site;
use crate::ir::apply_rule::*;
use crate::ir::mode::Direction;
use crate::ir::*;
use crate::linearize::linear::Linear;
use crate::report::refusals;

impl Linearizer<'_, '_, '_> {
    /// Returns false if the model must run instead.
    pub(super) fn call_primitive(&mut self, site: Site<'_>, primitive: Primitive) -> bool {
        let needs_model = self.shared.mode.direction == Direction::Pattern;
        match primitive {
            Primitive::Product { float, .. }
                if !self.analysis.is_plain_product(site, float) || self.shared.checkpoints.needs_model(site) =>
            {
                return false;
            }
            // The library would add to shared shadows without atomics.
            Primitive::Product { .. } if self.shared.loops.is_reversed_on_device() => return false,
            Primitive::Product { float, product, pack }
                if self.analysis.touch_array(site, product::C, float).floats =>
            {
                if needs_model {
                    return false;
                }
                self.multiply(site, float, product, pack);
            }
            Primitive::Rule { .. } if needs_model => return false,
            Primitive::Rule { forward, save, reverse, discard } if self.is_rule_needed(site) => {
                // The call stays, for the derivatives around this one.
                let depth = self.b().with_constant(IntOp::Add, site.data.args[DEPTH], 1);
                self.out.function.insts[site.inst].args[DEPTH] = depth;
                self.keep(site.inst);
                if self.shared.mode.is_forward() {
                    self.push_forward(site, forward);
                } else {
                    self.pull_back(site, [save, reverse], discard);
                }
            }
            _ => self.keep(site.inst),
        }
        true
    }

    fn is_rule_needed(&mut self, site: Site<'_>) -> bool {
        let analysis = self.analysis;
        let is_needed = [INPUTS, OUTPUTS].into_iter().all(|port| analysis.touch_array(site, port, Type::F64).floats);
        if is_needed && ![INPUTS, OUTPUTS].into_iter().all(|port| analysis.is_plain_array(site, port, Type::F64)) {
            self.refuse(site, refusals::rule_among_too_many_pointers());
        }
        is_needed
    }

    /// `first`, and then the two shadows with their strides.
    fn rule_operands(&mut self, site: Site<'_>, first: Value, ports: [usize; 2]) -> Values {
        let [from, to] = ports.map(|port| self.shadow_and_flag(site.data.args[port])[0]);
        let one = self.b().size(1);
        [first, from, one, to, one][..].into()
    }

    /// A call that unwinds as the original does.
    pub(super) fn call_like(&mut self, site: Site<'_>, op: Op, args: &[Value]) {
        let call = self.b().effect(op, args);
        self.out.function.insts[call].unwind = site.data.unwind.clone();
    }

    /// Marks what `emit` adds as needed only by the reverse sweep.
    pub(super) fn saving<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let (first, result) = (self.out.function.insts.len(), emit(self));
        self.out.function.insts.keys().skip(first).for_each(|inst| self.out.saves[inst] = true);
        result
    }

    fn push_forward(&mut self, site: Site<'_>, forward: Origin) {
        let args = &site.data.args;
        if self.out.function.as_bits(args[MAY_BE_UNDEFINED]) != Some(0) {
            let text = self.message(site.inst, refusals::undefined_here());
            self.unknown_tangent(args[MAY_BE_UNDEFINED], text);
        }
        let mut operands = self.rule_operands(site, args[FRAME], [INPUTS, OUTPUTS]);
        operands.push(args[DEPTH]);
        self.call_like(site, Op::CallStrided { function: forward, float: Type::F64, strides: 1 }, &operands);
    }

    fn pull_back(&mut self, site: Site<'_>, [save, reverse]: [Origin; 2], discard: Option<Origin>) {
        let args = &site.data.args;
        let state = self.saving(|this| {
            let state = this.b().support(Routine::Allocate, &args[STATE..STATE + 2], Type::Ptr);
            this.call_like(site, Op::CallRule(save), &[args[FRAME], state, args[DEPTH]]);
            state
        });
        if let Some(discard) = discard {
            // The context drops the state if a panic comes first.
            let function = self.out.function.constant(Type::Ptr, Constant::Other(discard));
            let entry = self.saving(|this| this.b().support(Routine::Defer, &[function, state], Type::Ptr));
            self.emit(Linear::Range { op: Op::CallRule(discard), args: [state][..].into() });
            self.emit(Linear::Range { op: Op::Support(Routine::Undefer), args: [entry][..].into() });
        }
        let args = self.rule_operands(site, state, [OUTPUTS, INPUTS]);
        self.emit(Linear::Range { op: Op::CallStrided { function: reverse, float: Type::F64, strides: 1 }, args });
    }
}
