//! The markers that bring values into the derivative and take results out of it (`docs/internals/requests.md`).

use super::Linearizer;
use crate::analysis::Form;
use crate::analysis::instances::Site;
use crate::ir::mode::Direction;
use crate::ir::*;
use crate::linearize::linear::{Linear, ShadowBlock};
use crate::report::refusals;

impl Linearizer<'_, '_, '_> {
    pub(super) fn marker(&mut self, site: Site<'_>, marker: Marker) {
        let (args, table) = (&site.data.args[..], self.shared.table);
        match (marker, self.shared.mode.direction) {
            (Marker::Seed, _) => {
                let seeds = self.tangents_of(args[0], Some(site.inst));
                seeds.into_iter().for_each(|input| self.emit(Linear::Seed { input, weight: args[1] }));
            }
            (Marker::Output, _) => {
                let tangent = self.tangents_of(args[0], Some(site.inst)).first().copied();
                let input = tangent.unwrap_or_else(|| self.new_tangent(self.ty(args[0])));
                let address = self.callers_shadow(args[1]);
                self.emit(Linear::Output { input, address });
            }
            (Marker::Anchor, _) if self.form(site.data.results[0]) != Form::Constant => {
                let out = self.define_tangents(site.data.results[0])[0];
                self.emit(Linear::Sum { out, terms: Default::default() });
            }
            (Marker::Attach, Direction::Split) => _ = self.b().effect(Op::Support(Routine::AttachTape), args),
            (Marker::Attach, Direction::Pattern) => {
                self.b().effect(Op::Table { routine: Routine::AttachSets, table, unit: 1 }, args);
            }
            (Marker::Graft, _) if self.analysis.flow.has_lost_witness(site) => {
                self.refuse(site, refusals::argument_among_too_many_pointers())
            }
            _ if site.data.results.first().is_some_and(|&result| self.form(result) != Form::Constant) => {
                self.enter(site, marker)
            }
            _ => {}
        }
    }

    fn enter(&mut self, site: Site<'_>, marker: Marker) {
        let (args, result) = (&site.data.args[..], site.data.results[0]);
        let shadow = match marker {
            Marker::Graft => self.shadow_for(args[1], false),
            Marker::Unbind => self.shadow_for(args[0], false),
            _ => self.callers_shadow(args[1]),
        };
        match marker {
            Marker::Input => {
                let out = self.define_tangents(result)[0];
                self.emit(Linear::Load { out, address: shadow, align: 1 });
            }
            Marker::Bind(float) if self.analysis.uses_handles(site.result()) => {
                let handles = self.bind_handles(float, [args[0], shadow, args[2]]);
                self.set_shadow(result, handles);
            }
            Marker::Bind(float) => {
                let object = self.analysis.flow.instances.all[site.instance].objects[&site.inst];
                let size = self.b().with_constant(IntOp::Mul, args[2], float.bytes().into());
                self.out.shadow_blocks.push(ShadowBlock { object, start: shadow, size });
                self.set_shadow(result, shadow);
            }
            _ => self.set_shadow(result, shadow),
        }
    }

    /// The shadow that a marker's operand stands for, or the first of them if a batch keeps them apart.
    fn callers_shadow(&mut self, operand: Value) -> Value {
        let mode = self.shared.mode;
        let list = Access { stable: mode.direction != Direction::Split, ..Access::primal(8) };
        self.b().new_shadow(if mode.apart { Op::Load(list) } else { Op::Cast(Cast::Reinterpret) }, &[operand])
    }
}
