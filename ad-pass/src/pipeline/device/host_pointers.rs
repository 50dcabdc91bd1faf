//! Finds a kernel's use of a pointer that its closure has captured, which can only point to the host's memory.

use super::kernel::Locator;
use crate::llvm::Value;
use llvm_sys::LLVMOpcode::*;
use rustc_hash::FxHashSet;
use zymase_core::report::diagnostic::Diagnostic;

/// An integer that is turned into a pointer, perhaps after some arithmetic.
fn as_pointer<'ctx>(value: Value<'ctx>, depth: u32) -> Option<Value<'ctx>> {
    if value.ty().is_pointer() {
        return Some(value.users().next().unwrap_or(value));
    }
    let carries = |user: &Value<'_>| depth > 0 && matches!(user.opcode(), Some(LLVMIntToPtr | LLVMAdd | LLVMFreeze));
    value.users().filter(carries).find_map(|user| as_pointer(user, depth - 1))
}

/// The captures are the first `size` bytes at `frame`.
pub(super) fn find(frame: Value<'_>, size: i64, locator: &Locator<'_>) -> Option<Diagnostic> {
    // Each address comes with how many of the bytes from it on may be captures.
    let (mut pending, mut seen) = (vec![(frame, size)], FxHashSet::default());
    while let Some((address, left)) = pending.pop() {
        for user in address.users().filter(|&user| left > 0 && seen.insert((address, user))) {
            match user.opcode() {
                Some(LLVMGetElementPtr) => {
                    let offset = user.operand(1).as_int().filter(|_| user.indexed_type().is_integer());
                    pending.push((user, left - offset.unwrap_or(0)));
                }
                Some(LLVMLoad) => {
                    let Some(usage) = as_pointer(user, 3) else { continue };
                    let cause = "a kernel captures a pointer to the host's memory".to_owned();
                    let help = "upload the data and pass the buffer as an operand, or capture an array by value";
                    return Some(locator.error(usage, cause, help));
                }
                _ => {
                    let params = user.callee().filter(|callee| callee.is_function()).map(Value::params);
                    let passed = user.arguments().into_iter().zip(params.unwrap_or_default());
                    pending.extend(passed.filter(|&(arg, _)| arg == address).map(|(_, param)| (param, left)));
                }
            }
        }
    }
    None
}
