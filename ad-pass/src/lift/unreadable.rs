//! The code that the form cannot hold at all, not even as an instruction that it keeps unread.

use crate::llvm::Value;
use llvm_sys::LLVMOpcode::*;
use zymase_core::report::diagnostic::Diagnostic;

const HELP: &str = "call this code outside the derivative, or give the function a rule";

pub fn check(function: Value<'_>) -> Result<(), Diagnostic> {
    let refuse = |cause: String, place: Value<'_>| Err(Diagnostic::error(cause, HELP, place.frames()));
    let mut unused = function.params().into_iter().filter(|param| !param.is_used());
    for instruction in function.instructions() {
        let values = instruction.operands().chain([instruction]).chain(&mut unused);
        let mut types = values.map(Value::ty).chain(match instruction.opcode() {
            Some(LLVMAlloca) => Some(instruction.allocated_type()),
            Some(LLVMGetElementPtr) => Some(instruction.indexed_type()),
            _ => None,
        });
        if let Some(ty) = types.find(|ty| !ty.is_known()) {
            return refuse(format!("the loss uses the type `{ty}`, which Zymase does not know"), instruction);
        }
        let is_followed = matches!(
            instruction.opcode(),
            Some(LLVMRet | LLVMBr | LLVMSwitch | LLVMInvoke | LLVMResume | LLVMUnreachable)
        );
        if instruction.is_terminator() && !is_followed {
            return refuse(format!("a derivative cannot follow the jump `{}`", instruction.text()), instruction);
        }
    }
    Ok(())
}
