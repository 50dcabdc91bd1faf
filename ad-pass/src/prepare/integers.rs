//! Marks the accesses that are of integers in the source, before LLVM makes others out of small copies.

use crate::extract::layouts::{addressed_type, tbaa};
use crate::llvm::{ModuleExt, Shape, Value};
use crate::spelling::contract::DUPLICATE;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMExtractValue, LLVMLoad, LLVMRet, LLVMStore};

pub fn tag(module: &Module<'_>) {
    if module.symbol(DUPLICATE).is_none() {
        return;
    }
    for function in module.functions() {
        let is_unoptimized = function.has_function_attribute("optnone");
        for access in function.instructions().filter(|it| !it.has_metadata("tbaa") && !it.has_metadata("tbaa.struct")) {
            let (moved, address) = match access.opcode() {
                Some(LLVMLoad) => (access, access.operand(0)),
                Some(LLVMStore) => (access.operand(0), access.operand(1)),
                _ => continue,
            };
            let is_integer = match (moved.ty().shape(), addressed_type(address)) {
                (Shape::Int(_), Some(declared)) => declared == moved.ty(),
                (Shape::Int(16..), None) => is_unoptimized && !crosses_call(moved),
                _ => false,
            };
            if is_integer {
                tbaa::mark_as_integer(module, access);
            }
        }
    }
}

/// Small structs are passed and returned as integers, and only they may have undefined bits.
fn crosses_call(value: Value<'_>) -> bool {
    let is_passed = |user: Value<'_>| {
        let mut positions = (1..).zip(user.arguments()).filter(|it| it.1 == value);
        user.opcode() == Some(LLVMRet) || positions.any(|it| user.number_attribute(Some(it.0), "noundef").is_none())
    };
    let is_received = match value.as_parameter() {
        Some((function, index)) => function.number_attribute(Some(index + 1), "noundef").is_none(),
        None => value.callee().is_some() || value.opcode() == Some(LLVMExtractValue),
    };
    is_received || (value.loaded_address().is_some() && value.users().any(is_passed))
}
