//! Hides from LLVM's optimiser the operations that it would rewrite without regard for their derivatives.
//!
//! After `x == 1.0` it substitutes the constant for `x`; it merges `max(x, y)` with `max(y, x)`; it turns `powf(0.5)`
//! into `fabs(sqrt)`; and it loads a float as an integer if only its bits are used.

use crate::ir::{IntOp, Math, Spelling, Type, Wrap};
use crate::llvm::{Emitter, ModuleExt, Shape, Value};
use crate::lower::scalars;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::*;

pub const EXACT: Wrap = Wrap { exact: true, no_signed: false, no_unsigned: false };

/// The name of a shield says what is behind it.
#[derive(Clone, Copy)]
pub enum Shield<'a> {
    Intrinsic(&'a str),
    Compare(u8),
    Bits,
    /// The distance between two pointers, in items. LLVM would count in bytes, and lose where the items start.
    Distance,
    /// One of our own operations.
    Math(Math),
}

impl<'a> Shield<'a> {
    pub fn name(self, float_bits: u32) -> String {
        match self {
            Shield::Intrinsic(name) => format!("zymase.intrinsic.{name}"),
            Shield::Compare(predicate) => format!("zymase.compare.{predicate}.f{float_bits}"),
            Shield::Bits => format!("zymase.bits.f{float_bits}"),
            Shield::Distance => "zymase.distance.i64".to_owned(),
            Shield::Math(math) => format!("zymase.math.{}.f{float_bits}", math.name()),
        }
    }

    pub fn named(name: &'a str) -> Option<Self> {
        let (kind, rest) = name.strip_prefix("zymase.")?.split_once('.')?;
        let detail = rest.split('.').next()?;
        match kind {
            "intrinsic" => Some(Shield::Intrinsic(rest)),
            "compare" => detail.parse().ok().map(Shield::Compare),
            "bits" => Some(Shield::Bits),
            "distance" => Some(Shield::Distance),
            "math" => Math::named(detail).map(Shield::Math),
            _ => None,
        }
    }
}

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
            Shield::Compare(predicate) => emitter.compare_floats(predicate, params[0], params[1]),
            Shield::Math(math) => scalars::math(&emitter, math, &params),
            Shield::Distance => scalars::integer(&emitter, IntOp::SDiv, EXACT, &params, Type::I64),
            _ => emitter.cast(LLVMBitCast, params[0], emitter.int_type(float_bits(params[0]))),
        }));
        function.set_linkage(LLVMInternalLinkage);
        function.set_attribute(None, "alwaysinline", 0);
    }
}
