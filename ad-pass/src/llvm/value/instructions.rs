//! Instructions. These methods panic on other values.

use super::Value;
use inkwell::builder::Builder;
use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use llvm_sys::prelude::*;
use std::marker::PhantomData;
use std::ptr;

impl<'ctx> Value<'ctx> {
    pub(in crate::llvm) fn instruction(self) -> LLVMValueRef {
        assert!(unsafe { !LLVMIsAInstruction(self.0).is_null() }, "expected an instruction");
        self.0
    }

    fn is_invoke(self) -> bool {
        unsafe { !LLVMIsAInvokeInst(self.0).is_null() }
    }

    /// What a call or invoke calls; `None` for any other value.
    pub fn callee(self) -> Option<Self> {
        let is_call = self.is_invoke() || unsafe { !LLVMIsACallInst(self.0).is_null() };
        is_call.then(|| Self(unsafe { LLVMGetCalledValue(self.0) }, PhantomData))
    }

    pub fn set_operand(self, index: usize, value: Self) {
        unsafe { LLVMSetOperand(self.instruction(), index as u32, value.0) }
    }

    /// Of a call or invoke, which has the function's type.
    pub fn set_callee(self, function: Self) {
        self.set_operand(self.operands().count() - 1, function);
    }

    pub fn arguments(self) -> Vec<Self> {
        let count = self.callee().map_or(0, |_| unsafe { LLVMGetNumArgOperands(self.0) });
        self.operands().take(count as usize).collect()
    }

    pub fn enclosing_function(self) -> Self {
        Self(unsafe { LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.instruction())) }, PhantomData)
    }

    /// Puts a call of `callee` in the place of this call or invoke. Its result, if used, has the same type.
    pub fn redirect_call(self, builder: &Builder<'ctx>, callee: FunctionValue<'ctx>, arguments: &[Self]) {
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
        let (builder, callee) = (builder.as_mut_ptr(), callee.as_value_ref());
        let (list, count) = (arguments.as_mut_ptr(), arguments.len() as u32);
        let call = unsafe {
            LLVMPositionBuilderBefore(builder, self.instruction());
            LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(self.0));
            let ty = LLVMGlobalGetValueType(callee);
            if self.is_invoke() {
                let (normal, unwind) = (LLVMGetNormalDest(self.0), LLVMGetUnwindDest(self.0));
                LLVMBuildInvoke2(builder, ty, callee, list, count, normal, unwind, c"".as_ptr())
            } else {
                LLVMBuildCall2(builder, ty, callee, list, count, c"".as_ptr())
            }
        };
        unsafe { LLVMSetCurrentDebugLocation2(builder, ptr::null_mut()) };
        if self.is_used() {
            self.replace_uses(Self(call, PhantomData));
        }
        self.erase();
    }
}
