//! Copies of instructions, and flags on symbols.

use super::emitter::made;
use super::{BasicBlock, Emitter, Value};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};

impl<'ctx> Emitter<'ctx> {
    /// A copy with the same operands, successors and place in the source.
    pub fn duplicate(&self, instruction: Value<'ctx>) -> Value<'ctx> {
        unsafe {
            let copy = LLVMInstructionClone(instruction.instruction());
            LLVMInsertIntoBuilder(self.builder, copy);
            self.take_place_of(made(copy), instruction)
        }
    }

    /// Gives an instruction another's place in the source.
    pub fn take_place_of(&self, new: Value<'ctx>, old: Value<'ctx>) -> Value<'ctx> {
        unsafe { LLVMInstructionSetDebugLoc(new.instruction(), LLVMInstructionGetDebugLoc(old.instruction())) };
        new
    }
}

impl<'ctx> Value<'ctx> {
    /// Of a terminator.
    pub fn set_successor(self, index: usize, block: BasicBlock<'ctx>) {
        unsafe { LLVMSetSuccessor(self.instruction(), index as u32, block.0) }
    }

    fn flag_kind(self, name: &str) -> u32 {
        assert!(self.is_symbol(), "expected a symbol");
        unsafe { LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32) }
    }

    pub fn set_symbol_flag(self, name: &str) {
        let kind = self.flag_kind(name);
        unsafe {
            LLVMGlobalSetMetadata(self.raw(), kind, LLVMMDNodeInContext2(self.context(), std::ptr::null_mut(), 0))
        }
    }

    pub fn has_symbol_flag(self, name: &str) -> bool {
        let (kind, mut count) = (self.flag_kind(name), 0);
        unsafe {
            let entries = LLVMGlobalCopyAllMetadata(self.raw(), &mut count);
            let found = (0..count as u32).any(|index| LLVMValueMetadataEntriesGetKind(entries, index) == kind);
            LLVMDisposeValueMetadataEntries(entries);
            found
        }
    }
}
