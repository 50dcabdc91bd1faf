//! Acts on those declarations of the program that need nothing of the later passes.

use crate::extract::program::declarations::of_kind;
use crate::llvm::{Emitter, Value};
use crate::spelling::contract::{INACTIVE, LIKE};
use crate::spelling::formulas::Real;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMCall, LLVMGetElementPtr, LLVMRet};

pub fn apply(module: &Module<'_>) {
    let e = Emitter::new(module);
    of_kind(module, LIKE).into_iter().for_each(|operands| borrow_derivative(&e, operands[0], operands[1]));
    let inactive = of_kind(module, INACTIVE).into_iter().map(|operands| operands[0]);
    inactive.filter(|symbol| symbol.is_variable()).for_each(|variable| stop_loads(&e, variable));
}

/// `function` keeps its value, and gets the derivative of `like`. Both take and return floats.
fn borrow_derivative<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>, like: Value<'ctx>) {
    let stopped = |value: Value<'ctx>| if value.ty().is_float() { Real { e, value }.stopped().value } else { value };
    let with_derivative = |value, arguments: &[Value<'ctx>]| {
        let formula = e.call(like.function_type(), like, arguments, None);
        Real { e, value }.varying_as(Real { e, value: formula }).value
    };
    if function.is_declaration() {
        for call in function.calls().into_iter().filter(|call| call.opcode() == Some(LLVMCall)) {
            e.move_before(call);
            let operands: Vec<_> = call.arguments().into_iter().map(stopped).enumerate().collect();
            call.replace_uses(with_derivative(e.repeat(call, &operands, None), &call.arguments()));
            call.erase();
        }
        return;
    }
    e.move_before(function.instructions().next().expect("it has a body"));
    for param in function.params().into_iter().filter(|param| param.ty().is_float()) {
        let constant = stopped(param);
        param.replace_uses(constant);
        constant.set_operand(0, param);
    }
    for exit in function.instructions().filter(|it| it.opcode() == Some(LLVMRet)).collect::<Vec<_>>() {
        e.move_before(exit);
        exit.set_operand(0, with_derivative(exit.operand(0), &function.params()));
    }
}

/// LLVM would hand a stored value straight to the next load, derivative and all.
fn stop_loads<'ctx>(e: &Emitter<'ctx>, address: Value<'ctx>) {
    for user in address.users().collect::<Vec<_>>() {
        if user.opcode() == Some(LLVMGetElementPtr) {
            stop_loads(e, user);
        } else if user.loaded_address().is_some() && user.ty().is_float() {
            e.move_before(user);
            user.replace_uses(Real { e, value: e.repeat(user, &[], None) }.stopped().value);
            user.erase();
        }
    }
}
