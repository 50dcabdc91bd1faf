//! One handle for symbols, constants and instructions.

mod instructions;
mod symbols;

use super::copy_text;
use inkwell::values::{AsValueRef, BasicValueEnum, FunctionValue};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use rustc_hash::FxHashSet;
use std::iter::successors;
use std::marker::PhantomData;

/// Like inkwell's handles, it must not be used once the value is erased or its module is gone.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'ctx>(LLVMValueRef, PhantomData<&'ctx ()>);

impl<'ctx> From<FunctionValue<'ctx>> for Value<'ctx> {
    fn from(function: FunctionValue<'ctx>) -> Self {
        Self(function.as_value_ref(), PhantomData)
    }
}

impl<'ctx> From<BasicValueEnum<'ctx>> for Value<'ctx> {
    fn from(value: BasicValueEnum<'ctx>) -> Self {
        Self(value.as_value_ref(), PhantomData)
    }
}

/// Any value.
impl<'ctx> Value<'ctx> {
    /// # Safety
    /// `raw` is null or a live value.
    pub(super) unsafe fn new(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0
    }

    pub(super) fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetTypeContext(LLVMTypeOf(self.raw())) }
    }

    pub fn name(self) -> String {
        let mut length = 0;
        unsafe { copy_text(LLVMGetValueName2(self.0, &mut length), length) }
    }

    pub fn rename(self, name: &str) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub fn is_function(self) -> bool {
        unsafe { !LLVMIsAFunction(self.0).is_null() }
    }

    pub fn is_variable(self) -> bool {
        unsafe { !LLVMIsAGlobalVariable(self.0).is_null() }
    }

    pub fn is_alias(self) -> bool {
        unsafe { !LLVMIsAGlobalAlias(self.0).is_null() }
    }

    pub fn is_symbol(self) -> bool {
        unsafe { !LLVMIsAGlobalValue(self.0).is_null() }
    }

    pub fn as_function(self) -> Option<FunctionValue<'ctx>> {
        self.is_function().then(|| unsafe { FunctionValue::new(self.0) }).flatten()
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        let count = unsafe { if LLVMIsAUser(self.0).is_null() { 0 } else { LLVMGetNumOperands(self.0) } };
        (0..count as u32).filter_map(move |index| unsafe { Self::new(LLVMGetOperand(self.0, index)) })
    }

    /// Among the bodies read so far, once for each use.
    pub fn users(self) -> impl Iterator<Item = Self> {
        let present = |usage: LLVMUseRef| (!usage.is_null()).then_some(usage);
        let uses =
            successors(present(unsafe { LLVMGetFirstUse(self.0) }), move |&u| present(unsafe { LLVMGetNextUse(u) }));
        uses.filter_map(|usage| unsafe { Self::new(LLVMGetUser(usage)) })
    }

    /// The calls and invokes of this value among the bodies read so far.
    pub fn calls(self) -> Vec<Self> {
        let mut seen = FxHashSet::default();
        self.users().filter(|&user| user.callee() == Some(self) && seen.insert(user)).collect()
    }

    /// What a load reads; `None` for any other value.
    pub fn loaded_address(self) -> Option<Self> {
        unsafe { Self::new(LLVMIsALoadInst(self.0)) }?.operands().next()
    }

    /// The text of an argument such as `metadata !"text"`.
    pub fn metadata_string(self) -> Option<String> {
        let (string, mut length) = (unsafe { Self::new(LLVMIsAMDString(self.0)) }?, 0);
        Some(unsafe { copy_text(LLVMGetMDString(string.0, &mut length), length as usize) })
    }

    pub fn is_used(self) -> bool {
        unsafe { !LLVMGetFirstUse(self.0).is_null() }
    }

    pub fn replace_uses(self, replacement: Self) {
        unsafe { LLVMReplaceAllUsesWith(self.0, replacement.0) }
    }

    /// Removes an unused function, variable or instruction.
    pub fn erase(self) {
        if self.is_function() {
            unsafe { LLVMDeleteFunction(self.0) }
        } else if self.is_variable() {
            unsafe { LLVMDeleteGlobal(self.0) }
        } else {
            unsafe { LLVMInstructionEraseFromParent(self.instruction()) }
        }
    }
}
