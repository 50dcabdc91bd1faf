//! How things are written in LLVM IR, on which the stages of the pass must agree.

pub mod contract;
pub(crate) mod formulas;
pub(crate) mod guards;
pub(crate) mod marks;
pub(crate) mod operations;
pub(crate) mod scalars;
pub(crate) mod shields;
pub(crate) mod symbolic;

use crate::llvm::{Shape, Value};
use llvm_sys::LLVMOpcode;
use operations::{Operation, Spelling};
use zymase_core::ir::Math;

/// The bits of a `getelementptr`'s flags.
pub(crate) const IN_BOUNDS: u32 = 1;
pub(crate) const NO_UNSIGNED_WRAP: u32 = 4;

/// Values of LLVM's `memory` attribute.
pub(crate) const READS_ARGUMENTS: u64 = 1;
pub(crate) const ARGUMENT_MEMORY: u64 = 3;
pub(crate) const HIDDEN_MEMORY: u64 = 3 << 2;

/// The attribute by which a function asks LLVM to inline it at a greater cost.
pub(crate) const INLINE_THRESHOLD: &str = "function-inline-threshold";

/// The operation of `llvm.sin.f64` and the like, on one float.
pub(crate) fn math_of_intrinsic(name: &str) -> Option<Math> {
    let mut parts = name.strip_prefix("llvm.")?.split('.');
    let math = Operation::find(parts.next()?, |row| if row.spelling == Spelling::Intrinsic { row.name } else { "" })?;
    (matches!(parts.next()?, "f32" | "f64" | "f80") && parts.all(|exponent| exponent == "i32")).then_some(math)
}

pub(crate) fn mark_pure(function: Value<'_>) {
    for attribute in ["memory", "nounwind", "willreturn", "nosync", "nofree", "speculatable"] {
        function.set_attribute(None, attribute, 0);
    }
}

pub(crate) fn float_bits(value: Value<'_>) -> u32 {
    match value.ty().shape() {
        Shape::Float => 32,
        Shape::LongDouble => 80,
        _ => 64,
    }
}

/// The operands of a kept instruction that are values of ours, with their positions. An indirect callee comes last.
pub(crate) fn value_operands(instruction: Value<'_>) -> Vec<(usize, Value<'_>)> {
    let mut operands: Vec<_> = instruction.operands().enumerate().collect();
    if instruction.callee().is_some_and(|callee| callee.is_symbol() || callee.assembly().is_some()) {
        operands.pop();
    }
    let is_pad = instruction.opcode() == Some(LLVMOpcode::LLVMLandingPad);
    operands.retain(|(_, operand)| !is_pad && !matches!(operand.ty().shape(), Shape::Nothing));
    operands
}
