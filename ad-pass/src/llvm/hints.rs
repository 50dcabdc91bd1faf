//! The metadata that guides LLVM's optimiser.

use super::{Emitter, Value};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use llvm_sys::prelude::*;
use std::ptr;

impl<'ctx> Emitter<'ctx> {
    /// Tells LLVM that a branch nearly always takes its first edge, so that it stays a branch.
    pub fn mark_likely(&self, branch: Value<'ctx>) {
        const NAME: &str = "branch_weights";
        unsafe {
            let [often, seldom] = [1 << 20, 1].map(|weight| LLVMValueAsMetadata(self.int(32, weight).raw()));
            let mut members = [LLVMMDStringInContext2(self.context, NAME.as_ptr().cast(), NAME.len()), often, seldom];
            let weights = LLVMMDNodeInContext2(self.context, members.as_mut_ptr(), members.len());
            let kind = LLVMGetMDKindIDInContext(self.context, c"prof".as_ptr(), 4);
            LLVMSetMetadata(branch.raw(), kind, LLVMMetadataAsValue(self.context, weights));
        }
    }

    /// Sets a property of the loop that this branch repeats to one.
    pub fn set_loop_property(&self, latch: Value<'ctx>, name: &str) {
        unsafe {
            let node = |members: &mut [LLVMMetadataRef]| {
                LLVMMDNodeInContext2(self.context, members.as_mut_ptr(), members.len())
            };
            let name = LLVMMDStringInContext2(self.context, name.as_ptr().cast(), name.len());
            // A loop's list starts with itself.
            let itself = LLVMTemporaryMDNode(self.context, ptr::null_mut(), 0);
            let list = node(&mut [itself, node(&mut [name, LLVMValueAsMetadata(self.int(32, 1).raw())])]);
            LLVMMetadataReplaceAllUsesWith(itself, list);
            let kind = LLVMGetMDKindIDInContext(self.context, c"llvm.loop".as_ptr(), 9);
            LLVMSetMetadata(latch.raw(), kind, LLVMMetadataAsValue(self.context, list));
        }
    }

    /// Adds named alias scopes to an instruction's `alias.scope` or `noalias` list.
    pub fn add_scopes(&self, instruction: Value<'ctx>, list: &str, domain: &str, scopes: &[&str]) {
        unsafe {
            let string = |text: &str| LLVMMDStringInContext2(self.context, text.as_ptr().cast(), text.len());
            let node = |members: &mut [LLVMMetadataRef]| {
                LLVMMDNodeInContext2(self.context, members.as_mut_ptr(), members.len())
            };
            let kind = LLVMGetMDKindIDInContext(self.context, list.as_ptr().cast(), list.len() as u32);
            let old = LLVMGetMetadata(instruction.raw(), kind);
            let mut members =
                vec![ptr::null_mut(); if old.is_null() { 0 } else { LLVMGetMDNodeNumOperands(old) as usize }];
            if !old.is_null() {
                LLVMGetMDNodeOperands(old, members.as_mut_ptr());
            }
            let mut members: Vec<LLVMMetadataRef> =
                members.into_iter().map(|member| LLVMValueAsMetadata(member)).collect();
            members.extend(scopes.iter().map(|scope| node(&mut [string(scope), node(&mut [string(domain)])])));
            LLVMSetMetadata(instruction.raw(), kind, LLVMMetadataAsValue(self.context, node(&mut members)));
        }
    }
}
