//! One handle for symbols, constants and instructions.

use super::attributes::copy_signature_attributes;
use super::copy_text;
use inkwell::builder::Builder;
use inkwell::values::{AsValueRef, BasicValueEnum, FunctionValue, GlobalValue};
use llvm_sys::comdat::LLVMSetComdat;
use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMLinkage, LLVMUnnamedAddr, LLVMValueKind, LLVMVisibility};
use rustc_hash::FxHashSet;
use std::iter::successors;
use std::marker::PhantomData;
use std::ptr;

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

    fn kind(self) -> LLVMValueKind {
        unsafe { LLVMGetValueKind(self.0) }
    }

    pub fn name(self) -> String {
        let mut length = 0;
        unsafe { copy_text(LLVMGetValueName2(self.0, &mut length), length) }
    }

    pub fn rename(self, name: &str) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub fn is_function(self) -> bool {
        self.kind() == LLVMValueKind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == LLVMValueKind::LLVMGlobalVariableValueKind
    }

    pub fn is_alias(self) -> bool {
        self.kind() == LLVMValueKind::LLVMGlobalAliasValueKind
    }

    pub fn is_symbol(self) -> bool {
        unsafe { !LLVMIsAGlobalValue(self.0).is_null() }
    }

    pub fn as_function(self) -> Option<FunctionValue<'ctx>> {
        self.is_function().then(|| unsafe { FunctionValue::new(self.0) }).flatten()
    }

    /// The value as inkwell's builder takes it; `None` for metadata and for instructions with no result.
    pub fn as_basic(self) -> Option<BasicValueEnum<'ctx>> {
        use llvm_sys::LLVMTypeKind::*;
        let kind = unsafe { LLVMGetTypeKind(LLVMTypeOf(self.0)) };
        let is_basic = !matches!(kind, LLVMVoidTypeKind | LLVMMetadataTypeKind | LLVMLabelTypeKind | LLVMTokenTypeKind);
        is_basic.then(|| unsafe { BasicValueEnum::new(self.0) })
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
        match self.kind() {
            LLVMValueKind::LLVMFunctionValueKind => unsafe { LLVMDeleteFunction(self.0) },
            LLVMValueKind::LLVMGlobalVariableValueKind => unsafe { LLVMDeleteGlobal(self.0) },
            _ => unsafe { LLVMInstructionEraseFromParent(self.instruction()) },
        }
    }
}

/// Functions, variables and aliases. These panic on other values.
impl<'ctx> Value<'ctx> {
    fn symbol(self) -> LLVMValueRef {
        assert!(self.is_symbol(), "expected a symbol");
        self.0
    }

    pub fn as_global(self) -> GlobalValue<'ctx> {
        unsafe { GlobalValue::new(self.symbol()) }
    }

    pub fn is_declaration(self) -> bool {
        unsafe { LLVMIsDeclaration(self.symbol()) != 0 }
    }

    pub fn linkage(self) -> LLVMLinkage {
        unsafe { LLVMGetLinkage(self.symbol()) }
    }

    /// Also takes the symbol out of its comdat, which would drag the other members along.
    pub fn set_linkage(self, linkage: LLVMLinkage) {
        unsafe { LLVMSetLinkage(self.symbol(), linkage) };
        if self.is_function() || self.is_variable() {
            unsafe { LLVMSetComdat(self.0, ptr::null_mut()) };
        }
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage)
    }

    /// Whether every module that uses the symbol has a definition of its own.
    pub fn is_discardable(self) -> bool {
        use LLVMLinkage::*;
        self.is_local()
            || matches!(
                self.linkage(),
                LLVMLinkOnceAnyLinkage | LLVMLinkOnceODRLinkage | LLVMAvailableExternallyLinkage
            )
    }

    /// Makes the symbol visible to the other modules of its program, and to nothing else.
    pub fn export_to_program(self) {
        self.set_linkage(LLVMLinkage::LLVMExternalLinkage);
        unsafe { LLVMSetVisibility(self.0, LLVMVisibility::LLVMHiddenVisibility) };
    }

    pub fn is_constant_variable(self) -> bool {
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.0) != 0 && LLVMIsThreadLocal(self.0) == 0 }
    }

    pub fn address_is_significant(self) -> bool {
        unsafe { LLVMGetUnnamedAddress(self.symbol()) != LLVMUnnamedAddr::LLVMGlobalUnnamedAddr }
    }

    /// Reads the body of a function in a lazily opened module.
    pub fn materialize(self) {
        if self.is_function() && !self.is_declaration() && unsafe { LLVMGetFirstBasicBlock(self.0).is_null() } {
            // An empty legacy pass manager is the only thing in the C API that reads a single body.
            unsafe {
                let manager = LLVMCreateFunctionPassManagerForModule(LLVMGetGlobalParent(self.0));
                LLVMRunFunctionPassManager(manager, self.0);
                LLVMDisposePassManager(manager);
            }
        }
    }

    /// The symbols that this one's instructions, initialiser or aliasee mention. A personality is not one.
    pub fn references(self) -> Vec<Self> {
        self.materialize();
        let is_constant = |value: &Self| unsafe { !LLVMIsAConstant(value.0).is_null() };
        let mut pending: Vec<Self> = match self.as_function() {
            Some(_) => self.instructions().flat_map(Self::operands).filter(is_constant).collect(),
            None => self.operands().collect(),
        };
        let (mut seen, mut symbols) = (FxHashSet::default(), Vec::new());
        while let Some(constant) = pending.pop() {
            match seen.insert(constant) {
                true if constant.is_symbol() => symbols.push(constant),
                true => pending.extend(constant.operands().filter(is_constant)),
                false => {}
            }
        }
        symbols
    }

    pub fn instructions(self) -> impl Iterator<Item = Self> {
        self.as_function().into_iter().flat_map(|function| function.get_basic_blocks()).flat_map(|block| {
            let first = unsafe { Self::new(LLVMGetFirstInstruction(block.as_mut_ptr())) };
            successors(first, |instruction| unsafe { Self::new(LLVMGetNextInstruction(instruction.0)) })
        })
    }

    /// Hands the name and all uses to a new declaration, and leaves the definition unnamed and local.
    pub fn replace_by_declaration(self) {
        let name = self.name();
        self.rename("");
        // SAFETY: each getter is applied to the kind of symbol that it is for.
        let declaration = unsafe {
            let (module, ty) = (LLVMGetGlobalParent(self.symbol()), LLVMGlobalGetValueType(self.0));
            let declaration;
            if LLVMGetTypeKind(ty) == llvm_sys::LLVMTypeKind::LLVMFunctionTypeKind {
                declaration = LLVMAddFunction(module, c"".as_ptr(), ty);
                if let Some(function) = [self].into_iter().chain(self.operands()).find(|value| value.is_function()) {
                    copy_signature_attributes(function.0, declaration);
                }
            } else {
                declaration = LLVMAddGlobalInAddressSpace(
                    module,
                    ty,
                    c"".as_ptr(),
                    LLVMGetPointerAddressSpace(LLVMTypeOf(self.0)),
                );
                if self.is_variable() {
                    LLVMSetThreadLocalMode(declaration, LLVMGetThreadLocalMode(self.0));
                    LLVMSetGlobalConstant(declaration, LLVMIsGlobalConstant(self.0));
                    LLVMSetAlignment(declaration, LLVMGetAlignment(self.0));
                }
            }
            LLVMSetVisibility(declaration, LLVMGetVisibility(self.0));
            Self(declaration, PhantomData)
        };
        declaration.rename(&name);
        self.replace_uses(declaration);
        self.set_linkage(LLVMLinkage::LLVMInternalLinkage);
    }
}

/// Instructions. These panic on other values.
impl<'ctx> Value<'ctx> {
    pub(super) fn instruction(self) -> LLVMValueRef {
        assert!(self.kind() == LLVMValueKind::LLVMInstructionValueKind, "expected an instruction");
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
