//! Splits float vectors into scalars, for which alone there are rules.

use crate::llvm::{Emitter, Layout, LlvmError, ModuleExt, Passes, Shape, Value};
use crate::spelling::scalars;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMBitCast, LLVMInvoke, LLVMPHI};
use zymase_core::ir::Math;

fn is_float_vector(value: Value<'_>) -> bool {
    matches!(value.ty().shape(), Shape::Vector(element) if element.is_float())
}

/// Only code that was vectorised before we saw it has these.
pub fn expand_intrinsics(module: &Module<'_>) -> Result<(), LlvmError> {
    expand_extrema(module);
    let is_one = |name: String| name.starts_with("llvm.masked.") || name.starts_with("llvm.vector.reduce.f");
    match module.functions().into_iter().map(Value::name).any(is_one) {
        true => module.transform(c"function(scalarize-masked-mem-intrin,expand-reductions)"),
        false => Ok(()),
    }
}

/// LLVM expands these only where no lane is NaN.
fn expand_extrema(module: &Module<'_>) {
    let (e, layout) = (Emitter::new(module), Layout::of(module));
    for function in module.functions() {
        let math = match function.name().strip_prefix("llvm.vector.reduce.").and_then(|it| it.split('.').next()) {
            Some("fmin") => Math::Min,
            Some("fmax") => Math::Max,
            Some("fminimum") => Math::Minimum,
            Some("fmaximum") => Math::Maximum,
            _ => continue,
        };
        for call in function.calls().into_iter().filter(|call| call.ty().is_float()) {
            let vector = call.operand(0);
            e.move_before(call);
            let lanes = (0..layout.bits(vector.ty()) / layout.bits(call.ty())).map(|lane| e.extract_lane(vector, lane));
            call.replace_uses(lanes.reduce(|a, b| scalars::math(&e, math, &[a, b])).expect("a vector has a lane"));
            call.erase();
        }
    }
}

pub fn scalarize(module: &Module<'_>, passes: &Passes) -> Result<(), LlvmError> {
    for function in module.functions().into_iter().filter(|function| function.instructions().any(is_float_vector)) {
        let is_invoke = |instruction: &Value<'_>| instruction.opcode() == Some(LLVMInvoke);
        let invokes: Vec<_> = function.instructions().filter(is_invoke).filter(|&it| is_float_vector(it)).collect();
        if !invokes.is_empty() {
            passes.run(module, Some(function), c"break-crit-edges")?;
            invokes.into_iter().for_each(|invoke| receive_in_next_block(module, invoke));
        }
        passes.run(module, Some(function), c"scalarizer<load-store>,dce")?;
    }
    Ok(())
}

/// LLVM's scalarizer would take the result apart right after the invoke, which ends its block.
fn receive_in_next_block<'ctx>(module: &Module<'ctx>, invoke: Value<'ctx>) {
    let (e, next) = (Emitter::new(module), invoke.successors()[0]);
    while let Some(phi) = next.instructions().next().filter(|first| first.opcode() == Some(LLVMPHI)) {
        phi.replace_uses(phi.operand(0));
        phi.erase();
    }
    e.move_before(next.instructions().next().expect("a block has a terminator"));
    let bits = e.cast(LLVMBitCast, invoke, e.int_type(Layout::of(module).bits(invoke.ty())));
    invoke.replace_uses(e.cast(LLVMBitCast, bits, invoke.ty()));
    bits.set_operand(0, invoke);
}
