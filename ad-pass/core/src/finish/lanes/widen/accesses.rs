//! Loads, stores and additions to shadows. A lane that does not run borrows the address of one that does.

use super::Widener;
use crate::finish::lanes::shapes::{Shape, Stride};
use crate::ir::*;

impl Widener<'_> {
    fn is_private(&self, inst: Inst) -> bool {
        self.body.memory.private.contains(&inst)
    }

    /// Whether the lanes' scalars lie side by side, and the whole vector may be touched.
    fn is_dense(&self, inst: Inst, ty: Type) -> bool {
        let shape = self.shape(self.old.insts[inst].args[0]);
        if self.is_private(inst) {
            return shape == Shape::Uniform;
        }
        self.mask.is_none() && ty.bits() >= 8 && shape == Shape::Strided(Stride { constant: ty.bytes(), factor: None })
    }

    /// One for each lane.
    pub(super) fn addresses(&mut self, inst: Inst, ty: Type) -> Vec<Value> {
        let (pointer, lanes) = (self.old.insts[inst].args[0], 0..self.body.width);
        let mut addresses: Vec<Value> = match self.mask {
            None => lanes.map(|at| self.lane(pointer, at)).collect(),
            Some(mask) => {
                let own = self.vector(pointer);
                let borrowed = self.b().value(Op::FirstLane, &[mask, own], Type::Ptr);
                let borrowed = self.splat(borrowed);
                let safe = self.b().select(mask, own, borrowed);
                lanes.map(|at| self.extract(safe, at)).collect()
            }
        };
        if self.is_private(inst) {
            (0..)
                .zip(&mut addresses)
                .for_each(|(at, address)| *address = self.b().offset_by(*address, at * ty.bytes()));
        }
        addresses
    }

    pub(super) fn load_each(&mut self, inst: Inst, access: Access, ty: Type) -> Value {
        let addresses = self.addresses(inst, ty);
        self.gather(|this, at| this.b().value(Op::Load(access), &[addresses[usize::from(at)]], ty))
    }

    pub(super) fn load(&mut self, inst: Inst, access: Access) {
        let (pointer, result) = (self.old.insts[inst].args[0], self.old.insts[inst].results[0]);
        let ty = self.old.ty(result);
        let vector = if self.is_dense(inst, ty) {
            let (address, ty) = (self.first(pointer), self.wide(ty));
            self.b().value(Op::Load(access), &[address], ty)
        } else if self.shape(pointer) == Shape::Uniform {
            self.repeat(inst, Self::first);
            return;
        } else {
            self.load_from_rows(inst, access).unwrap_or_else(|| self.load_each(inst, access, ty))
        };
        self.set(result, vector);
    }

    pub(super) fn store(&mut self, inst: Inst, access: Access) {
        let InstData { op, ref args, .. } = self.old.insts[inst];
        let (ty, is_addition, mut vector) =
            (self.old.ty(args[1]), self.body.additions.contains(&inst), self.vector(args[1]));
        if is_addition {
            vector = self.masked(vector);
        }
        let put = |this: &mut Self, address: Value, value: Value, mask: Option<Value>| match (op, mask) {
            (Op::Store(_), _) if is_addition => this.b().add_to_shadow(access, address, value),
            (Op::Store(_), Some(mask)) => {
                let (ty, mut b) = (this.function.ty(value), this.b());
                let before = b.value(Op::Load(access), &[address], ty);
                let value = b.select(mask, value, before);
                b.effect(op, &[address, value]);
            }
            _ => _ = this.b().effect(op, &[address, value]),
        };
        if self.is_dense(inst, ty) {
            let address = self.first(args[0]);
            put(self, address, vector, self.mask);
        } else if self.shape(args[0]) == Shape::Uniform {
            let (address, sum) = (self.first(args[0]), self.b().value(Op::SumLanes, &[vector], ty));
            put(self, address, sum, None);
        } else {
            for (at, address) in (0..).zip(self.addresses(inst, ty)) {
                let (value, runs) = (self.extract(vector, at), self.mask.map(|mask| self.extract(mask, at)));
                put(self, address, value, runs);
            }
        }
    }

    /// Looks whether an address is in the argument. Those that are a stride apart are in one array.
    pub(super) fn at_each_address(&mut self, inst: Inst) {
        let InstData { op, ref args, .. } = self.old.insts[inst];
        let mut addresses = match self.shape(args[0]) {
            Shape::Uniform => vec![self.first(args[0])],
            _ => self.addresses(inst, Type::I8),
        };
        if self.shape(args[0]) != Shape::Varying {
            addresses.truncate(1);
        }
        let text = self.first(args[1]);
        addresses.into_iter().for_each(|address| _ = self.b().effect(op, &[address, text]));
    }
}
