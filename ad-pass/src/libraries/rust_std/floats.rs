//! Float methods that have rules, but that rustc inlined before we saw them.
//!
//! Debug information still says which instructions were theirs, so the last one can be given the method's derivative.

use crate::llvm::{Emitter, ModuleExt, Shape, Value};
use crate::spelling::operations::Operation;
use crate::spelling::shields::Shield;
use crate::spelling::{float_bits, math_of_intrinsic, scalars};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::*;
use zymase_core::ir::Math;
use zymase_core::report::diagnostic::Frame;

/// The methods of `f32` and `f64` whose code does not have their derivative everywhere.
pub fn method(name: &str) -> Option<Math> {
    Operation::find(name, |row| row.methods)
}

pub fn is_in_std(frame: &Frame) -> bool {
    frame.file.starts_with("/rustc/") || frame.file.contains("/rustlib/src/")
}

/// The `x` of `0.5 * (2x / (1 - x)).ln_1p()`.
fn atanh_operand(product: Value<'_>) -> Option<Value<'_>> {
    let made_by = |value: Value<'_>, opcode| value.opcode() == Some(opcode);
    let logarithm = Some(product.operand(1)).filter(|&it| made_by(it, LLVMCall))?;
    let quotient = logarithm.arguments().first().copied().filter(|&it| made_by(it, LLVMFDiv))?;
    Some(quotient.operand(1)).filter(|&it| made_by(it, LLVMFSub)).map(|difference| difference.operand(1))
}

pub fn restore_rules(module: &Module<'_>) {
    let emitter = Emitter::new(module);
    for function in module.functions() {
        let mut to_bits: Vec<(Vec<Frame>, Value<'_>)> = Vec::new();
        for last in function.instructions().collect::<Vec<_>>() {
            // rustc writes a `from_bits` whose result is in memory as a store of the integer.
            let is_from_bits =
                |store: Value<'_>| !to_bits.is_empty() && store.frames()[0].function.ends_with("from_bits");
            let (math, x) = match (last.opcode(), last.callee().and_then(|callee| math_of_intrinsic(&callee.name()))) {
                (_, Some(Math::CopySign)) => (Math::Asinh, Some(last.operand(1))),
                (_, Some(Math::Log)) if last.operand(0).opcode() == Some(LLVMFAdd) => {
                    (Math::Acosh, Some(last.operand(0).operand(0)))
                }
                (Some(LLVMFMul), _) if atanh_operand(last).is_some() => (Math::Atanh, atanh_operand(last)),
                (Some(LLVMBitCast), _) if last.ty().is_float() => (Math::Neighbour, None),
                (Some(LLVMStore), _)
                    if matches!(last.operand(0).ty().shape(), Shape::Int(32 | 64)) && is_from_bits(last) =>
                {
                    (Math::Neighbour, None)
                }
                (Some(LLVMBitCast), _) if last.operand(0).ty().is_float() => {
                    to_bits.extend(callers_of(last, Math::Neighbour).map(|callers| (callers, last.operand(0))));
                    continue;
                }
                _ => continue,
            };
            let Some(callers) = callers_of(last, math) else { continue };
            let Some(x) = x.or_else(|| to_bits.iter().rfind(|(others, _)| *others == callers).map(|found| found.1))
            else {
                continue;
            };
            emitter.move_before(last);
            let exact = if math == Math::Neighbour { x } else { scalars::math(&emitter, math, &[x]) };
            let is_store = last.opcode() == Some(LLVMStore);
            let value = if is_store {
                emitter.cast(LLVMBitCast, last.operand(0), x.ty())
            } else {
                emitter.repeat(last, &[], None)
            };
            let ruled =
                emitter.call_named(&Shield::Math(Math::ValueOf).name(float_bits(x)), &[value, exact], x.ty(), None);
            if is_store {
                emitter.repeat(last, &[(0, ruled)], None);
            } else {
                last.replace_uses(ruled);
            }
            last.erase();
        }
    }
}

/// The calls that lead to the method with this rule, if the instruction is part of one.
fn callers_of(instruction: Value<'_>, math: Math) -> Option<Vec<Frame>> {
    let mut frames = instruction.frames();
    let is_method =
        |frame: &Frame| is_in_std(frame) && frame.function.rsplit("::").next().and_then(method) == Some(math);
    let depth = frames.iter().take(2).position(is_method)?;
    Some(frames.split_off(depth + 1))
}
