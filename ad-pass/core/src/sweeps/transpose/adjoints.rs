//! The transpose of each linear operation. A tangent with no adjoint yet is zero, and costs no code.

use super::Transposer;
use crate::ir::*;
use crate::linearize::linear::{Linear, Sharing, Tangent};

impl Transposer<'_, '_, '_> {
    pub(super) fn take(&mut self, tangent: Tangent) -> Option<Value> {
        self.state().adjoints.remove(&tangent)
    }

    pub(super) fn take_or_zero(&mut self, tangent: Tangent) -> Value {
        self.take(tangent).unwrap_or_else(|| self.function.zero(self.tangents[tangent].ty))
    }

    pub(super) fn add(&mut self, tangent: Tangent, amount: Value) {
        let ty = self.tangents[tangent].ty;
        let amount = self.b().cast(Cast::ResizeFloat, amount, ty);
        let total = self.take(tangent).map_or(amount, |before| self.b().add_adjoints(before, amount));
        self.state().adjoints.insert(tangent, total);
    }

    fn access(&self, address: Value, align: u32) -> Access {
        Access { zone: self.zones[address], ..Access::shadow(align) }
    }

    pub(super) fn transpose_op(&mut self, block: Block, linear: &Linear) {
        match *linear {
            Linear::Sum { out, ref terms } => self.transpose_sum(out, terms),
            Linear::Moves(ref moves) => {
                let moved: Vec<(Tangent, Value)> = moves
                    .iter()
                    .filter_map(|&(out, input)| self.take(out).and_then(|adjoint| Some((input?, adjoint))))
                    .collect();
                moved.into_iter().for_each(|(input, adjoint)| self.add(input, adjoint));
            }
            Linear::Load { out, address, align, .. } => {
                let Some(adjoint) = self.take(out) else { return };
                let place = match self.sharing[address] {
                    Sharing::Iterations { may_own } => {
                        let width = self.function.ty(adjoint).bytes();
                        let Some(place) = self.place_in_walk(address, self.tangents[out].block, width, may_own) else {
                            return self.accumulate_shared(block, address, adjoint, may_own);
                        };
                        place
                    }
                    _ => self.fetch(address),
                };
                self.accumulate(block, address, self.access(address, align), [place, adjoint]);
            }
            Linear::Store { address, input, align } => {
                let (access, place, ty) = (self.access(address, align), self.fetch(address), self.tangents[input].ty);
                if ty == Type::F32 {
                    let size = self.b().size(ty.bytes());
                    self.before_take(address, place, size);
                }
                let (adjoint, zero) = (self.b().value(Op::Load(access), &[place], ty), self.function.zero(ty));
                self.b().effect(Op::Store(access), &[place, zero]);
                self.add(input, adjoint);
            }
            Linear::AddShared { address, input, .. } => {
                let (place, ty) = (self.fetch(address), self.tangents[input].ty);
                let access = self.access(address, ty.bytes() as u32);
                let adjoint = self.b().value(Op::Load(access), &[place], ty);
                self.add(input, adjoint);
            }
            Linear::Seed { input, weight } => {
                let weight = self.fetch(weight);
                self.add(input, weight);
            }
            Linear::Output { input, address } => {
                let (address, ty) = (self.fetch(address), self.tangents[input].ty);
                let adjoint = self.b().value(Op::Load(Access::primal(1)), &[address], ty);
                self.add(input, adjoint);
            }
            Linear::Unknown { out, when, text } => {
                let Some(adjoint) = self.take(out) else { return };
                let args = [self.fetch(when), text, adjoint];
                self.b().effect(Op::Support(Routine::FailUnlessZero), &args);
            }
            // Whether the tangent is zero cannot be seen from this end.
            Linear::Forbid { when, text, .. } => {
                let args = [self.fetch(when), self.fetch(text)];
                self.b().effect(Op::Support(Routine::FailIf), &args);
            }
            Linear::Range { op, ref args } => {
                let mut fetched: Values = args.iter().map(|&arg| self.fetch(arg)).collect();
                self.redirect_product(op, args, &mut fetched);
                self.run_range(block, linear, &fetched);
            }
            Linear::Through { transpose, ref args, ref outs, ref inputs, .. } => {
                let mut operands: Values = args.iter().map(|&arg| self.fetch(arg)).collect();
                operands.extend(outs.iter().map(|&out| self.take_or_zero(out)));
                let inst = self.b().effect(transpose, &operands);
                for &input in inputs {
                    let amount = self.function.add_result(inst, self.tangents[input].ty);
                    self.add(input, amount);
                }
            }
        }
    }
}
