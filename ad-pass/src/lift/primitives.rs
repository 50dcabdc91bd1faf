//! Calls of [primitives](Primitive).

use super::blocks::FunctionLifter;
use crate::llvm::{self, ModuleExt};
use crate::spelling::contract::{APPLY_RULE, OPAQUE_PREFIX};
use crate::spelling::marks::Made;
use zymase_core::ir::*;

impl<'ctx> FunctionLifter<'_, '_, 'ctx> {
    /// Lifts the call as `model` if its callee is a primitive, and says whether it was.
    pub(super) fn lift_primitive(&mut self, call: llvm::Value<'ctx>, callee: llvm::Value<'ctx>, model: Op) -> bool {
        let name = callee.name();
        let product = match Made::read(&name) {
            Some((Made::Primitive, detail)) => detail.strip_prefix("product_"),
            _ => None,
        };
        let (primitive, args) = if let Some(width) = product {
            let pack = self.lifter.module.symbol(&Made::Primitive.name(&format!("pack_{width}"))).expect("it was kept");
            let [product, pack] = [callee, pack].map(|function| self.lifter.origin(function));
            let float = if width == "f32" { Type::F32 } else { Type::F64 };
            (Primitive::Product { float, product, pack }, self.operands(call))
        } else if name == APPLY_RULE {
            self.lift_rule(call)
        } else if name.starts_with(OPAQUE_PREFIX) {
            (Primitive::Opaque, self.operands(call))
        } else {
            return false;
        };
        self.emit_primitive(call, model, &args, primitive);
        true
    }

    fn emit_primitive(&mut self, call: llvm::Value<'ctx>, model: Op, args: &[Value], primitive: Primitive) {
        self.emit(call, model, args, &[]);
        let inst = *self.function.blocks[self.block].insts.last().expect("it was just added");
        self.lifter.program.primitives.extend(self.function.insts[inst].origin.map(|origin| (origin, primitive)));
    }

    /// The rule's own code is no part of this derivative, so it is not lifted.
    fn lift_rule(&mut self, call: llvm::Value<'ctx>) -> (Primitive, Values) {
        let operands = call.arguments();
        let (plain, functions) = operands.split_at(apply_rule::FUNCTIONS);
        let mut args: Values = plain.iter().map(|&operand| self.scalar(operand)).collect();
        let origins = [0, 1, 2, 3].map(|index| self.lifter.origin(functions[index]));
        args.extend(origins.map(|origin| self.function.constant(Type::Ptr, Constant::Other(origin))));

        let size = plain[apply_rule::STATE].as_int().expect("a type's size is a constant");
        let state = self.b().value(Op::Stack { size, align: 16 }, &[], Type::Ptr);

        let saving = Op::Call(self.lifter.inactive_copy(functions[1]));
        self.emit_primitive(
            call,
            saving,
            &[args[apply_rule::FRAME], state, args[apply_rule::DEPTH]],
            Primitive::Saving,
        );

        let [forward, save, reverse, discard] = origins;
        let discard = functions[3].is_function().then_some(discard);
        let rule = RuleData { arity: plain.len(), forward: Some(forward), reverse: Some([save, reverse]), discard };
        (Primitive::Rule(self.lifter.program.rules.push(rule)), args)
    }
}
