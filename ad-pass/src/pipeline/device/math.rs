//! Sends what a GPU has no instruction for to the `libm` crate.

use super::library::absorb;
use crate::libraries::{Rule, rule_for};
use crate::llvm::{Emitter, LlvmError, ModuleExt, Shape, Ty, Value, parse};
use crate::prepare::x86;
use crate::spelling::contract::MATH_PREFIX;
use crate::spelling::math_of_intrinsic;
use crate::spelling::operations::{Operation, Spelling};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use llvm_sys::LLVMOpcode::LLVMFRem;

fn width(ty: Ty<'_>) -> u32 {
    if matches!(ty.shape(), Shape::Float) { 32 } else { 64 }
}

fn redirect_math(module: &Module<'_>) {
    let e = Emitter::new(module);
    for remainder in module.functions().into_iter().flat_map(Value::instructions).collect::<Vec<_>>() {
        if remainder.opcode() == Some(LLVMFRem) {
            e.move_before(remainder);
            let name = format!("{MATH_PREFIX}fmod_f{}", width(remainder.ty()));
            remainder.replace_uses(e.call_named(&name, &[0, 1].map(|at| remainder.operand(at)), remainder.ty(), None));
            remainder.erase();
        }
    }
    for function in module.functions().into_iter().filter(|it| it.is_declaration() && it.is_used()) {
        let (name, ty) = (function.name(), function.function_type());
        let math = match (math_of_intrinsic(&name), rule_for(&name)) {
            (Some(math), _) if name.starts_with("llvm.") && !Operation::of(math).is_native => math,
            (_, Some(Rule::Math(math))) if Operation::of(math).spelling != Spelling::Ours => math,
            _ => continue,
        };
        let (&Operation { name: stem, is_native, .. }, bits) = (Operation::of(math), width(ty.result()));
        let name = if is_native { format!("llvm.{stem}.f{bits}") } else { format!("{MATH_PREFIX}{stem}_f{bits}") };
        function.replace_uses(e.declare(&name, ty));
    }
}

/// `library` is what [`crate::extract::program::math_library`] gives.
pub fn link_math(module: &Module<'_>, library: &[u8]) -> Result<(), LlvmError> {
    module.transform(c"function(scalarizer)")?;
    redirect_math(module);
    let library = parse(module.get_context(), library, "libm")?;
    // Any crate in the program may turn on libm's feature `arch`.
    x86::expand_assembly(&library);
    redirect_math(&library);
    let e = Emitter::new(&library);
    for function in library.functions() {
        if function.is_declaration() && function.has_function_attribute("noreturn") {
            // It is an overflow check of a dev build, which libm never trips.
            function.set_linkage(LLVMInternalLinkage);
            e.move_to(e.add_block(function));
            e.unreachable();
        }
        function.remove_attribute("noinline");
    }
    drop(e);
    library.transform(c"function(lower-invoke,unreachableblockelim)")?;
    absorb(module, library)
}
