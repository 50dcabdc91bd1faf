//! Keeps numbers that are no addresses out of a GPU's address spaces.

use crate::llvm::{Emitter, ModuleExt, Value};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMICmp, LLVMIntToPtr, LLVMPtrToInt};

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
