//! Integer instructions on shadows. Moving whole bytes keeps handles and pointers, address arithmetic keeps pointers,
//! and anything else that touches a handle gives poison.

use super::Linearizer;
use crate::analysis::instances::Site;
use crate::ir::*;

impl Linearizer<'_, '_, '_> {
    pub(super) fn poison_if_spoiled(&mut self, site: Site<'_>, ty: Type) -> Value {
        let is_spoiled = self.is_spoiled(site);
        let poison = self.b().cast(Cast::SignExtend, is_spoiled, ty.as_int());
        self.b().reinterpret(poison, ty)
    }

    pub(super) fn move_bytes(&mut self, site: Site<'_>, result: Value) -> Value {
        let ty = self.ty(result);
        let shadows: Values = site.data.args.iter().map(|&arg| self.shadow_for(arg, true)).collect();
        match site.data.op {
            Op::Cast(_)
                if self.is_active(result)
                    && ![ty, self.ty(shadows[0])].iter().all(|ty| ty.bits().is_multiple_of(8)) =>
            {
                self.poison_if_spoiled(site, ty)
            }
            Op::Cast(_) => self.b().resize(shadows[0], ty),
            op => self.b().value(op, &shadows, ty),
        }
    }

    pub(super) fn integer_shadow(&mut self, site: Site<'_>, op: IntOp, result: Value) -> Value {
        let (args, ty) = (&site.data.args[..], self.ty(result));
        let may_be_pointer = self.analysis.activity.has_shadow(&self.analysis.flow.facts[self.node(result)]);
        if may_be_pointer && op.chooses() {
            let [left, right] = [0, 1].map(|index| self.shadow_for(args[index], true));
            let is_left = self.b().compare(Comparison::Eq, result, args[0]);
            return self.b().select(is_left, left, right);
        }
        if may_be_pointer && ty == Type::I64 && !self.is_active(result) && !self.moves_bytes(op, args) {
            return self.follow_address(result, args);
        }
        let [left, right] = [0, 1].map(|index| self.shadow_for(args[index], true));
        let constant = self.out.function.as_bits(args[1]).filter(|_| ty.bits() <= 128);
        let bytes = constant.map(|constant| constant.to_le_bytes().into_iter().take(ty.bytes() as usize));
        let only =
            |allowed: &'static [u8]| bytes.clone().is_none_or(|mut bytes| bytes.all(|byte| allowed.contains(&byte)));
        match op {
            IntOp::Shl | IntOp::LShr | IntOp::AShr if constant.is_some_and(|shift| shift % 8 == 0) => {
                self.b().arithmetic(if op == IntOp::Shl { op } else { IntOp::LShr }, left, args[1])
            }
            // A mask that is not a constant may be any, and the slot's record of the float's bits decides.
            IntOp::And if ty.bits() <= 128 && only(&[0, 0x7f, 0x80, 0xff]) => {
                let [from_left, from_right] =
                    [(left, args[1]), (right, args[0])].map(|(shadow, mask)| self.bytes_kept(shadow, mask));
                self.b().arithmetic(IntOp::Or, from_left, from_right)
            }
            IntOp::Or => self.b().arithmetic(IntOp::Or, left, right),
            IntOp::Xor if only(&[0, 0x80]) => self.b().arithmetic(IntOp::Xor, left, right),
            _ if may_be_pointer && ty == Type::I64 => self.follow_address(result, args),
            _ => self.poison_if_spoiled(site, ty),
        }
    }

    /// Whether the instruction takes a word apart into bytes, or puts one together, rather than computes an address.
    fn moves_bytes(&self, op: IntOp, args: &[Value]) -> bool {
        match (op, self.out.function.as_bits(args[1])) {
            (IntOp::Shl | IntOp::LShr, Some(shift)) => shift % 8 == 0,
            (IntOp::And, Some(mask)) => mask.to_le_bytes().iter().all(|byte| [0, 0xff].contains(byte)),
            (IntOp::Or, None) => args.iter().all(|&arg| self.shadows[arg].is_some()),
            _ => false,
        }
    }

    /// The bytes of `shadow` where `mask` keeps more than a sign bit.
    fn bytes_kept(&mut self, shadow: Value, mask: Value) -> Value {
        let each_byte = |byte: u8| i128::from_le_bytes([byte; 16]);
        let mut b = self.b();
        let low_bits = b.with_constant(IntOp::And, mask, each_byte(0x7f));
        let carried = b.with_constant(IntOp::Add, low_bits, each_byte(0x7f));
        let moved_down = b.with_constant(IntOp::LShr, carried, 7);
        let ones = b.with_constant(IntOp::And, moved_down, each_byte(1));
        let whole_bytes = b.with_constant(IntOp::Mul, ones, 0xff);
        b.arithmetic(IntOp::And, shadow, whole_bytes)
    }

    /// Moves the shadow of whichever operand has one as far as the result is from that operand.
    pub(super) fn follow_address(&mut self, result: Value, operands: &[Value]) -> Value {
        let mut followed = self.out.function.zero(Type::Ptr);
        let address = self.b().as_int(result);
        for &operand in operands.iter().rev() {
            if self.shadows[operand].is_none() {
                continue;
            }
            let shadow = self.shadow_or_null(operand);
            let mut b = self.b();
            let (shadow, operand) = (b.reinterpret(shadow, Type::Ptr), b.as_int(operand));
            let distance = b.arithmetic(IntOp::Sub, address, operand);
            let moved = b.offset(shadow, distance, 1);
            let has_shadow = b.is_nonzero(shadow);
            followed = b.select(has_shadow, moved, followed);
        }
        let ty = self.ty(result);
        self.b().reinterpret(followed, ty)
    }
}
