//! Hides from LLVM's optimiser the operations that it would rewrite without regard for their derivatives.
//!
//! After `x == 1.0` it substitutes the constant for `x`; it merges `max(x, y)` with `max(y, x)`; it turns `powf(0.5)`
//! into `fabs(sqrt)`; and it loads a float as an integer if only its bits are used.

use crate::llvm::{Emitter, ModuleExt, Shape, Value};
use crate::spelling::shields::{EXACT, Shield};
use crate::spelling::{float_bits, mark_pure, math_of_intrinsic, scalars};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::*;
use zymase_core::ir::{IntOp, Math};

fn is_distance(division: Value<'_>) -> bool {
    let bytes = division.operand(0);
    division.is_exact()
        && matches!(division.ty().shape(), Shape::Int(64))
        && bytes.opcode() == Some(LLVMSub)
        && bytes.operands().all(|end| end.opcode() == Some(LLVMPtrToInt))
}

pub fn raise(module: &Module<'_>) {
    let emitter = Emitter::new(module);
    for function in module.functions() {
        // Rust's containers keep lengths, not ends.
        let is_from_c = rustc_demangle::try_demangle(&function.name()).is_err();
        for instruction in function.instructions().collect::<Vec<_>>() {
            let shield = match instruction.opcode() {
                Some(LLVMFCmp) => Shield::Compare(instruction.float_predicate()),
                Some(LLVMBitCast) if matches!(instruction.ty().shape(), Shape::Int(_)) => Shield::Bits,
                Some(LLVMSDiv) if is_from_c && is_distance(instruction) => Shield::Distance,
                _ => continue,
            };
            let operands: Vec<_> = instruction.operands().collect();
            if operands[0].ty().is_float() || matches!(shield, Shield::Distance) {
                emitter.move_before(instruction);
                let call = emitter.call_named(&shield.name(float_bits(operands[0])), &operands, instruction.ty(), None);
                instruction.replace_uses(call);
                instruction.erase();
            }
        }
    }
    for function in module.functions() {
        let name = function.name();
        if math_of_intrinsic(&name).is_some() {
            function.replace_uses(emitter.declare(&Shield::Intrinsic(&name).name(0), function.function_type()));
        }
    }
    module.functions().into_iter().filter(|function| Shield::named(&function.name()).is_some()).for_each(mark_pure);
}

/// Gives the shields that are still called their meaning back.
pub fn drop_all(module: &Module<'_>) {
    let emitter = Emitter::new(module);
    for function in module.functions() {
        let name = function.name();
        let Some(shield) = Shield::named(&name) else { continue };
        if let Shield::Intrinsic(intrinsic) = shield {
            function.replace_uses(emitter.declare(intrinsic, function.function_type()));
            continue;
        }
        let params = function.params();
        emitter.move_to(emitter.add_block(function));
        emitter.ret(Some(match shield {
            Shield::Compare(predicate) | Shield::Meant(predicate) => {
                emitter.compare_floats(predicate, params[0], params[1])
            }
            Shield::Math(math) => scalars::math(&emitter, math, &params),
            Shield::MeantSign => scalars::math(&emitter, Math::CopySign, &params),
            Shield::Handle(_) => params[0],
            Shield::Distance => scalars::integer(&emitter, IntOp::SDiv, EXACT, &params),
            _ => emitter.cast(LLVMBitCast, params[0], emitter.int_type(float_bits(params[0]))),
        }));
        function.set_linkage(LLVMInternalLinkage);
        function.set_attribute(None, "alwaysinline", 0);
    }
}
