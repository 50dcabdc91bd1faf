//! Sends what a GPU has no instruction for to the `libm` crate.

use super::library::absorb;
use crate::llvm::{Emitter, LlvmError, ModuleExt, Shape, Ty, Value, parse};
use crate::prepare::x86;
use crate::rules::known::{Rule, rule_for};
use crate::spelling::math_of_intrinsic;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use llvm_sys::LLVMOpcode::LLVMFRem;
use zymase_core::ir::{Math, Spelling};

/// The runtime's functions that stand for libm's, such as `__zymase_libm_exp_f32`.
pub const MATH_PREFIX: &str = "__zymase_libm_";

/// Whether LLVM makes exact instructions of it for a GPU.
pub(crate) fn is_native(math: Math) -> bool {
    use Math::*;
    math.is_piecewise_constant()
        || matches!(math, Abs | CopySign | Fma | MulAdd | Sqrt)
        || matches!(math, Min | Max | Minimum | Maximum | MinimumNumber | MaximumNumber)
}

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
            (Some(math), _) if name.starts_with("llvm.") && !is_native(math) => math,
            (_, Some(Rule::Math(math))) if math.spelling() != Spelling::Ours => math,
            _ => continue,
        };
        let (stem, bits) = (math.name(), width(ty.result()));
        let name =
            if is_native(math) { format!("llvm.{stem}.f{bits}") } else { format!("{MATH_PREFIX}{stem}_f{bits}") };
        function.replace_uses(e.declare(&name, ty));
    }
}

/// `library` is what [`crate::program::math_library`] gives.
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
