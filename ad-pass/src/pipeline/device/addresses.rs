//! Keeps from LLVM's code generator for GPUs the addresses that it gets wrong.

use crate::llvm::{Emitter, ModuleExt, Value};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMICmp, LLVMIntToPtr, LLVMPHI, LLVMPtrToInt, LLVMSExt};

/// Comes after the optimiser, which turns a test of an address's top bit into a comparison with the pointer -1.
///
/// Where the other pointer is a local's, the code generator would convert -1 to a local address, which PTX leaves
/// undefined.
pub fn compare_as_integers(module: &Module<'_>) {
    let e = Emitter::new(module);
    let is_number = |it: Value<'_>| it.is_constant() && it.opcode() == Some(LLVMIntToPtr);
    let instructions = module.functions().into_iter().flat_map(Value::instructions);
    for comparison in instructions.filter(|it| it.opcode() == Some(LLVMICmp) && it.operands().any(is_number)) {
        e.move_before(comparison);
        for index in 0..2 {
            comparison.set_operand(index, e.cast(LLVMPtrToInt, comparison.operand(index), e.int_type(64)));
        }
    }
}

/// Comes after the optimiser. LLVM 22 derives one address from another by the difference of their indices before
/// these are sign-extended, which is wrong if that difference wraps. It does not look through a `freeze`.
pub fn hide_signed_indices(module: &Module<'_>) {
    let e = Emitter::new(module);
    let instructions = module.functions().into_iter().flat_map(Value::instructions);
    for user in instructions.filter(|it| it.opcode() != Some(LLVMPHI)).collect::<Vec<_>>() {
        // Any sum may become an index, once LLVM has split off its constant.
        let extended = user.operands().enumerate().filter(|(_, it)| it.opcode() == Some(LLVMSExt));
        for (position, operand) in extended.collect::<Vec<_>>() {
            e.move_before(user);
            user.set_operand(position, e.freeze(operand));
        }
    }
}
