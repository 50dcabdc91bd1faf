//! Finds the code in a kernel that only the host can run.

use super::kernel::Locator;
use super::library;
use crate::libraries::{Rule, is_in_libm, rule_for};
use crate::llvm::names::readable;
use crate::llvm::{ModuleExt, Shape, Value};
use crate::spelling::contract::DEVICE_PREFIX;
use crate::spelling::marks::Made;
use crate::spelling::operations::{Operation, Spelling};
use crate::spelling::shields::Shield;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::*;
use zymase_core::ir::Effect;
use zymase_core::report::diagnostic::Diagnostic;

const MOST_ERRORS: usize = 3;

fn can_call(function: Value<'_>) -> bool {
    let name = function.name();
    match rule_for(&name) {
        _ if name.starts_with("llvm.") => !name.starts_with("llvm.x86.") && !name.starts_with("llvm.threadlocal."),
        _ if name.starts_with(DEVICE_PREFIX) || Shield::named(&name).is_some() => true,
        _ if Made::named(&name) == Some(Made::Derivative) => true,
        // `math.rs` links their code.
        _ if is_in_libm(&name) => true,
        Some(Rule::Math(math)) => Operation::of(math).spelling != Spelling::Ours || math.is_annotation(),
        Some(Rule::Effect(Effect::Allocate { .. } | Effect::Reallocate { .. } | Effect::Free { .. })) => true,
        Some(Rule::Marker(_) | Rule::Model(_) | Rule::Declaration) => true,
        _ => library::provides(&name),
    }
}

/// A symbol that the operand is, or that it leads to through constants.
fn missing_symbol<'ctx>(operand: Value<'ctx>, depth: u32) -> Option<Value<'ctx>> {
    match () {
        _ if operand.is_function() => (operand.is_declaration() && !can_call(operand)).then_some(operand),
        _ if operand.is_symbol() && operand.is_declaration() => Some(operand),
        _ if operand.is_constant() && depth > 0 => operand.operands().find_map(|part| missing_symbol(part, depth - 1)),
        _ => None,
    }
}

/// LLVM would call a library for this, and ends the process on finding none.
pub fn converts_wide_integer(instruction: Value<'_>) -> bool {
    let converts = matches!(instruction.opcode(), Some(LLVMSIToFP | LLVMUIToFP | LLVMFPToSI | LLVMFPToUI))
        || instruction.callee().is_some_and(|callee| callee.name().starts_with("llvm.fpto"));
    converts && [instruction, instruction.operand(0)].iter().any(|it| matches!(it.ty().shape(), Shape::Int(65..)))
}

fn fault(instruction: Value<'_>) -> Option<(String, &'static str)> {
    let assembly = instruction.callee().and_then(Value::assembly);
    if assembly.is_some_and(|text| !text.is_empty()) {
        return Some(("it holds assembly".to_owned(), "write the term in portable Rust"));
    }
    if converts_wide_integer(instruction) {
        return Some(("it casts between a float and a 128-bit integer".to_owned(), "go through a 64-bit integer"));
    }
    let symbol = instruction.operands().find_map(|operand| missing_symbol(operand, 4))?;
    let name = readable(&symbol.name());
    Some(match () {
        _ if name.starts_with("llvm.x86.") => {
            ("it uses x86 instructions".to_owned(), "write the term in portable Rust")
        }
        _ if name.starts_with("llvm.threadlocal.") => {
            ("it uses a thread-local".to_owned(), "pass the value as an operand, or capture a copy of it")
        }
        _ if symbol.is_function() => (
            format!("it calls `{name}`"),
            "a term may compute, index and panic; printing, files, threads, locks and other libraries stay on the host",
        ),
        _ => (format!("it uses the host's variable `{name}`"), "pass the value as an operand, or capture a copy of it"),
    })
}

pub(super) fn is_portable(instruction: Value<'_>) -> bool {
    fault(instruction).is_none()
}

pub(super) fn check(module: &Module<'_>, locator: &Locator<'_>) -> Vec<Diagnostic> {
    let mut errors: Vec<Diagnostic> = Vec::new();
    for instruction in module.functions().into_iter().flat_map(Value::instructions) {
        let Some((reason, help)) = fault(instruction) else { continue };
        let error = locator.error(instruction, format!("this code cannot run on a GPU: {reason}"), help);
        if errors.len() < MOST_ERRORS && errors.iter().all(|known| known.chain.first() != error.chain.first()) {
            errors.push(error);
        }
    }
    errors
}
