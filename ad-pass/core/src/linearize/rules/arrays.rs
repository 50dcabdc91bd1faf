//! A rule whose floats the front end has copied to two arrays. A model tells the analysis what it reads and writes.

use super::Halves;
use crate::analysis::instances::Site;
use crate::ir::apply_rule::*;
use crate::ir::*;
use crate::linearize::Linearizer;
use crate::linearize::linear::Linear;
use crate::report::refusals;
use zymase_abi::rules::Lack;

impl Linearizer<'_, '_, '_> {
    pub(super) fn arrays_need_rule(&mut self, site: Site<'_>) -> bool {
        let analysis = self.analysis;
        let is_needed = [INPUTS, OUTPUTS].into_iter().all(|port| analysis.touch_array(site, port, Type::F64).floats);
        if is_needed && ![INPUTS, OUTPUTS].into_iter().all(|port| analysis.is_plain_array(site, port, Type::F64)) {
            self.refuse(site, refusals::rule_among_too_many_pointers());
        }
        is_needed
    }

    /// The call computes no value, so it stays, for the derivatives around this one.
    pub(super) fn run_rule_on_arrays(&mut self, site: Site<'_>, halves: Halves, discard: Option<Origin>) {
        let depth = self.b().with_constant(IntOp::Add, site.data.args[DEPTH], 1);
        self.out.function.insts[site.inst].args[DEPTH] = depth;
        self.keep(site.inst);
        match halves {
            Halves::Forward(forward) => self.push_forward(site, forward),
            Halves::Reverse(halves) => self.pull_back(site, halves, discard),
        }
    }

    /// `first`, and then the two shadows with their strides.
    fn rule_operands(&mut self, site: Site<'_>, first: Value, ports: [usize; 2]) -> Values {
        let [from, to] = ports.map(|port| self.shadow_and_flag(site.data.args[port])[0]);
        let one = self.b().size(1);
        [first, from, one, to, one][..].into()
    }

    fn push_forward(&mut self, site: Site<'_>, forward: Origin) {
        let args = &site.data.args;
        if self.out.function.as_bits(args[MAY_BE_UNDEFINED]) != Some(0) {
            let text = self.message(site.inst, refusals::lack(Some(Lack::Tie)));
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
