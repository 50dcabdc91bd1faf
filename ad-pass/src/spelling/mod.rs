//! How the operations of the form are written in LLVM IR, on which preparing, lifting and lowering must agree.

pub mod scalars;
pub mod shields;
pub mod symbolic;

use crate::llvm::{Shape, Value};
use llvm_sys::LLVMOpcode;
use zymase_core::ir::{Math, Spelling};

/// The bits of a `getelementptr`'s flags.
pub const IN_BOUNDS: u32 = 1;
pub const NO_UNSIGNED_WRAP: u32 = 4;

/// Values of LLVM's `memory` attribute.
pub const READS_ARGUMENTS: u64 = 1;
pub const ARGUMENT_MEMORY: u64 = 3;
pub const HIDDEN_MEMORY: u64 = 3 << 2;

/// The operation of `llvm.sin.f64` and the like, on one float.
pub fn math_of_intrinsic(name: &str) -> Option<Math> {
    let mut parts = name.strip_prefix("llvm.")?.split('.');
    let math = Math::named(parts.next()?).filter(|math| math.spelling() == Spelling::Intrinsic)?;
    (matches!(parts.next()?, "f32" | "f64" | "f80") && parts.all(|exponent| exponent == "i32")).then_some(math)
}

pub fn mark_pure(function: Value<'_>) {
    for attribute in ["memory", "nounwind", "willreturn", "nosync", "nofree", "speculatable"] {
        function.set_attribute(None, attribute, 0);
    }
}

pub fn float_bits(value: Value<'_>) -> u32 {
    match value.ty().shape() {
        Shape::Float => 32,
        Shape::LongDouble => 80,
        _ => 64,
    }
}

/// The operands of a kept instruction that are values of ours, with their positions. An indirect callee comes last.
pub fn value_operands(instruction: Value<'_>) -> Vec<(usize, Value<'_>)> {
    let mut operands: Vec<_> = instruction.operands().enumerate().collect();
    if instruction.callee().is_some_and(|callee| callee.is_symbol() || callee.assembly().is_some()) {
        operands.pop();
    }
    let is_pad = instruction.opcode() == Some(LLVMOpcode::LLVMLandingPad);
    operands.retain(|(_, operand)| !is_pad && !matches!(operand.ty().shape(), Shape::Nothing));
    operands
}
