//! Calls, and the tape operations of an inner derivative. Both hand values to slots with forms of their own.

use super::Linearizer;
use super::carriers::shadow_type;
use crate::analysis::Form;
use crate::analysis::instances::{Node, Site};
use crate::ir::*;
use crate::linearize::linear::Tangent;

impl Linearizer<'_, '_, '_> {
    pub(super) fn call(&mut self, site: Site<'_>) {
        let instances = &self.analysis.flow.instances;
        if instances.primitive(site).is_some_and(|primitive| self.call_primitive(site, primitive)) {
            return;
        }
        let callee = instances.callee(site);
        let Some((callee, sweeps)) = callee.and_then(|callee| Some((callee, self.shared.sweeps[callee]?))) else {
            return self.keep(site.inst);
        };
        // A dispatcher's call ends with the pointer that it no longer needs.
        self.out.function.insts[site.inst].args.truncate(instances.params(callee).count());
        let inputs = self.send(site, instances.params(callee));
        self.out.function.insts[site.inst].op = Op::CallGenerated(sweeps.forward);
        let receive = |this: &mut Self| this.receive(site, instances.returned(callee));
        self.keep_through(site.inst, Op::CallGenerated(sweeps.reverse), inputs, receive);
    }

    /// New channels for the values with their shadows, and for their adjoints. In reverse the inner tape is empty
    /// again, so it can take the adjoints the other way.
    fn channels_for(&mut self, inner: Channel) -> [Channel; 2] {
        let generated = &mut *self.shared.generated;
        *self.shared.channels.entry(inner).or_insert_with(|| [(); 2].map(|()| generated.channel(inner.tape)))
    }

    pub(super) fn push(&mut self, site: Site<'_>, inner: Channel) {
        let [channel, back] = self.channels_for(inner);
        let inputs = self.send(site, self.analysis.flow.instances.channel(inner)..);
        self.out.function.insts[site.inst].op = Op::Push { channel, reserved: false };
        self.keep_through(site.inst, Op::Pop(back), inputs, |_| Vec::new());
    }

    pub(super) fn pop(&mut self, site: Site<'_>, inner: Channel) {
        let [channel, back] = self.channels_for(inner);
        self.out.function.insts[site.inst].op = Op::Pop(channel);
        let receive = |this: &mut Self| this.receive(site, this.analysis.flow.instances.channel(inner)..);
        self.keep_through(site.inst, Op::Push { channel: back, reserved: false }, Vec::new(), receive);
    }

    /// Appends the shadows and probes that the slots want to the operands, and returns the tangents that they want.
    fn send(&mut self, site: Site<'_>, slots: impl Iterator<Item = Node>) -> Vec<Tangent> {
        let (slots, mut inputs) = (Vec::from_iter(slots.take(site.data.args.len())), Vec::new());
        for (&arg, &slot) in site.data.args.iter().zip(&slots) {
            match self.analysis.form(slot) {
                Form::Constant => {}
                Form::Tangents(float, count) => {
                    let given = self.tangents_of(arg, Some(site.inst));
                    inputs.extend(
                        (0..count).map(|index| given.get(index).copied().unwrap_or_else(|| self.new_tangent(float))),
                    );
                }
                Form::Shadow => {
                    let shadow = self.shadow_for(arg, self.analysis.activity.is_active(slot));
                    self.out.function.insts[site.inst].args.push(shadow);
                }
            }
        }
        self.send_probes(site, &slots);
        inputs
    }

    /// Appends the slots' shadows and probes to the results, and returns tangents for theirs.
    fn receive(&mut self, site: Site<'_>, slots: impl Iterator<Item = Node>) -> Vec<Tangent> {
        let (slots, mut outs) = (Vec::from_iter(slots.take(site.data.results.len())), Vec::new());
        for (&result, &slot) in site.data.results.iter().zip(&slots) {
            match self.analysis.form(slot) {
                Form::Constant => {}
                Form::Tangents(float, count) => {
                    self.tangents[result] = (0..count).map(|_| self.new_tangent(float)).collect();
                    outs.extend(self.tangents[result].iter().copied());
                }
                Form::Shadow => {
                    let shadow = self.out.function.add_result(site.inst, shadow_type(self.ty(result)));
                    if self.form(result) == Form::Shadow {
                        self.set_shadow(result, shadow);
                    }
                }
            }
        }
        self.receive_probes(site, &slots);
        outs
    }
}
