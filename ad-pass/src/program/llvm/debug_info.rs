//! Source positions of instructions.

use super::{Value, copy_text};
use crate::diagnostic::Frame;
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use std::ptr;

// Operand positions in LLVM's debug nodes, for which the C API has no getters.
const PARENT_SCOPE: usize = 1;
const NAME: usize = 2;
const LINKAGE_NAME: usize = 3;

impl Value<'_> {
    /// Where this instruction is in the source, then the calls that it was inlined through. Never empty.
    pub fn frames(self) -> Vec<Frame> {
        let mut frames = Vec::new();
        // SAFETY: `self` is an instruction, and each node is of the kind that its getter documents.
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.raw()));
            let mut location = LLVMInstructionGetDebugLoc(self.raw());
            while !location.is_null() {
                let scope = LLVMDILocationGetScope(location);
                let (file, mut length) = (LLVMDIScopeGetFile(scope), 0);
                let path = if file.is_null() { ptr::null() } else { LLVMDIFileGetFilename(file, &mut length) };
                frames.push(Frame {
                    function: readable(&function_of_scope(LLVMMetadataAsValue(context, scope))),
                    file: copy_text(path, length as usize),
                    line: LLVMDILocationGetLine(location),
                    column: LLVMDILocationGetColumn(location),
                });
                location = LLVMDILocationGetInlinedAt(location);
            }
        }
        if frames.is_empty() {
            let function = readable(&self.enclosing_function().name());
            frames.push(Frame { function, file: String::new(), line: 0, column: 0 });
        }
        frames
    }
}

fn readable(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

/// # Safety
/// `scope` is a subprogram or a lexical block.
unsafe fn function_of_scope(scope: LLVMValueRef) -> String {
    unsafe {
        let mut operands = vec![ptr::null_mut(); LLVMGetMDNodeNumOperands(scope) as usize];
        LLVMGetMDNodeOperands(scope, operands.as_mut_ptr());
        if !matches!(LLVMGetMetadataKind(LLVMValueAsMetadata(scope)), LLVMMetadataKind::LLVMDISubprogramMetadataKind) {
            return function_of_scope(operands[PARENT_SCOPE]);
        }
        let name = [operands[LINKAGE_NAME], operands[NAME]].into_iter().find(|name| !name.is_null());
        let mut length = 0;
        let text = name.map_or(ptr::null(), |name| LLVMGetMDString(name, &mut length));
        copy_text(text, length as usize)
    }
}
