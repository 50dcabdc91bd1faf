//! Functions, variables and aliases. These methods panic on other values.

use super::Value;
use crate::llvm::Ty;
use crate::llvm::attributes::copy_signature_attributes;
use inkwell::values::GlobalValue;
use llvm_sys::comdat::LLVMSetComdat;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMLinkage, LLVMUnnamedAddr, LLVMVisibility};
use rustc_hash::FxHashSet;
use std::iter::successors;
use std::marker::PhantomData;
use std::ptr;

impl<'ctx> Value<'ctx> {
    fn symbol(self) -> LLVMValueRef {
        assert!(self.is_symbol(), "expected a symbol");
        self.0
    }

    pub fn as_global(self) -> GlobalValue<'ctx> {
        unsafe { GlobalValue::new(self.symbol()) }
    }

    /// Empty if the compiler is free to choose one.
    pub fn section(self) -> String {
        self.as_global().get_section().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
    }

    pub fn clear_section(self) {
        unsafe { LLVMSetSection(self.symbol(), c"".as_ptr()) }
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

    /// Whether it is `local_unnamed_addr`.
    pub fn has_inferred_unnamed_address(self) -> bool {
        unsafe { LLVMGetUnnamedAddress(self.symbol()) == LLVMUnnamedAddr::LLVMLocalUnnamedAddr }
    }

    /// Of a function: hands its name, linkage and uses to a new alias, which is returned, and makes it local.
    pub fn hand_name_to_alias(self) -> Self {
        assert!(self.is_function(), "expected a function");
        let name = self.name();
        // An alias may not lead to a weak one, so the others stay with the code.
        let mut aliases: Vec<_> = self.users().filter(|user| user.is_alias()).collect();
        let alias = unsafe {
            let (module, ty, pointer) =
                (LLVMGetGlobalParent(self.0), LLVMGlobalGetValueType(self.0), LLVMTypeOf(self.0));
            let alias =
                LLVMAddAlias2(module, ty, LLVMGetPointerAddressSpace(pointer), LLVMConstNull(pointer), c"".as_ptr());
            LLVMSetLinkage(alias, self.linkage());
            LLVMSetVisibility(alias, LLVMGetVisibility(self.0));
            LLVMSetUnnamedAddress(self.0, LLVMUnnamedAddr::LLVMNoUnnamedAddr);
            Self(alias, PhantomData)
        };
        self.replace_uses(alias);
        aliases.push(alias);
        aliases.into_iter().for_each(|alias| unsafe { LLVMAliasSetAliasee(alias.0, self.0) });
        self.rename(&format!("{name}.default"));
        self.set_linkage(LLVMLinkage::LLVMInternalLinkage);
        alias.rename(&name);
        alias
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
            if Ty::new(ty).is_function() {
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
