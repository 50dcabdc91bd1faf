//! The attributes and personalities of functions and calls.

use super::{Ty, Value, copy_text};
use inkwell::attributes::Attribute;
use llvm_sys::LLVMAttributeFunctionIndex;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ptr;

impl<'ctx> Value<'ctx> {
    /// Position 0 is the result, parameters follow, and `None` is the function. `self` is a function or a call.
    fn attribute(self, position: Option<usize>, name: &str) -> Option<LLVMAttributeRef> {
        let (index, kind) = (
            position.map_or(LLVMAttributeFunctionIndex, |position| position as u32),
            Attribute::get_named_enum_kind_id(name),
        );
        let find = if self.is_function() { LLVMGetEnumAttributeAtIndex } else { LLVMGetCallSiteEnumAttribute };
        Some(unsafe { find(self.raw(), index, kind) }).filter(|found| !found.is_null())
    }

    pub fn number_attribute(self, position: Option<usize>, name: &str) -> Option<u64> {
        self.attribute(position, name).map(|found| unsafe { LLVMGetEnumAttributeValue(found) })
    }

    pub fn type_attribute(self, position: usize, name: &str) -> Option<Ty<'ctx>> {
        self.attribute(Some(position), name).map(|found| Ty::new(unsafe { LLVMGetTypeAttributeValue(found) }))
    }

    /// Of a function: the type of its result, if its first parameter is the place for that.
    pub fn result_in_memory(self) -> Option<Ty<'ctx>> {
        self.params().first().and_then(|_| self.type_attribute(1, "sret"))
    }

    /// Of a function or a call.
    pub fn set_attribute(self, position: Option<usize>, name: &str, number: u64) {
        let index = position.map_or(LLVMAttributeFunctionIndex, |position| position as u32);
        let add = if self.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        unsafe {
            let context = self.context();
            add(self.raw(), index, LLVMCreateEnumAttribute(context, Attribute::get_named_enum_kind_id(name), number));
        }
    }

    /// Of a function or a call.
    pub fn remove_attribute(self, name: &str) {
        let remove = if self.is_function() { LLVMRemoveEnumAttributeAtIndex } else { LLVMRemoveCallSiteEnumAttribute };
        unsafe { remove(self.raw(), LLVMAttributeFunctionIndex, Attribute::get_named_enum_kind_id(name)) }
    }

    pub fn has_function_attribute(self, name: &str) -> bool {
        let kind = Attribute::get_named_enum_kind_id(name);
        self.is_function()
            && unsafe { !LLVMGetEnumAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, kind).is_null() }
    }

    /// Of a function.
    pub fn text_attribute(self, key: &str) -> Option<String> {
        let (index, mut length) = (LLVMAttributeFunctionIndex, 0);
        unsafe {
            let found = LLVMGetStringAttributeAtIndex(self.raw(), index, key.as_ptr().cast(), key.len() as u32);
            (!found.is_null()).then(|| copy_text(LLVMGetStringAttributeValue(found, &mut length), length as usize))
        }
    }

    /// Of a call.
    pub fn call_text_attribute(self, key: &str) -> Option<String> {
        let (index, mut length) = (LLVMAttributeFunctionIndex, 0);
        unsafe {
            let found =
                LLVMGetCallSiteStringAttribute(self.instruction(), index, key.as_ptr().cast(), key.len() as u32);
            (!found.is_null()).then(|| copy_text(LLVMGetStringAttributeValue(found, &mut length), length as usize))
        }
    }

    /// Of a function or a call.
    pub fn set_text_attribute(self, key: &str, text: &str) {
        let add = if self.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        let [(key, key_length), (text, length)] = [key, text].map(|it| (it.as_ptr().cast(), it.len() as u32));
        unsafe {
            let context = self.context();
            add(
                self.raw(),
                LLVMAttributeFunctionIndex,
                LLVMCreateStringAttribute(context, key, key_length, text, length),
            );
        }
    }

    /// Of a function.
    pub fn remove_text_attribute(self, key: &str) {
        unsafe {
            LLVMRemoveStringAttributeAtIndex(
                self.raw(),
                LLVMAttributeFunctionIndex,
                key.as_ptr().cast(),
                key.len() as u32,
            )
        }
    }

    /// Makes this call pass its arguments as `function` takes them. Both have the same parameters.
    pub fn adopt_convention(self, function: Self) {
        const KINDS: [&str; 6] = ["byval", "sret", "align", "inreg", "signext", "zeroext"];
        let kinds = KINDS.map(Attribute::get_named_enum_kind_id);
        unsafe {
            LLVMSetInstructionCallConv(self.raw(), LLVMGetFunctionCallConv(function.raw()));
            for index in 0..=LLVMCountParams(function.raw()) {
                let found = kinds.map(|kind| LLVMGetEnumAttributeAtIndex(function.raw(), index, kind));
                let present = found.into_iter().filter(|attribute| !attribute.is_null());
                present.for_each(|attribute| LLVMAddCallSiteAttribute(self.raw(), index, attribute));
            }
        }
    }

    /// Of a function: withdraws the promise, there and at each call, that it returns one of its arguments.
    pub fn forget_returned_argument(self) {
        let kind = Attribute::get_named_enum_kind_id("returned");
        for index in 1..=self.params().len() as u32 {
            unsafe { LLVMRemoveEnumAttributeAtIndex(self.raw(), index, kind) };
            self.calls()
                .into_iter()
                .for_each(|call| unsafe { LLVMRemoveCallSiteEnumAttribute(call.raw(), index, kind) });
        }
    }

    /// Gives this function all the attributes of the other, which has the same type.
    pub fn copy_attributes_of(self, other: Self) {
        assert!(self.is_function() && other.is_function() && self.function_type() == other.function_type());
        unsafe { copy_signature_attributes(other.raw(), self.raw()) }
    }

    /// Gives this function the other's target features, unwind tables and personality.
    pub fn inherit_from(self, other: Self) {
        unsafe {
            let index = LLVMAttributeFunctionIndex;
            let mut attributes = vec![ptr::null_mut(); LLVMGetAttributeCountAtIndex(other.raw(), index) as usize];
            LLVMGetAttributesAtIndex(other.raw(), index, attributes.as_mut_ptr());
            let kept = attributes.into_iter().filter(|&attribute| LLVMIsStringAttribute(attribute) != 0);
            kept.chain(other.attribute(None, "uwtable"))
                .for_each(|attribute| LLVMAddAttributeAtIndex(self.raw(), index, attribute));
        }
        other.personality().into_iter().for_each(|personality| self.set_personality(personality));
    }

    pub fn set_personality(self, personality: Self) {
        unsafe { LLVMSetPersonalityFn(self.raw(), personality.raw()) }
    }

    /// Of a function.
    pub fn remove_personality(self) {
        unsafe { LLVMSetPersonalityFn(self.raw(), ptr::null_mut()) }
    }
}

/// # Safety
/// Both are functions of one type.
pub(super) unsafe fn copy_signature_attributes(from: LLVMValueRef, to: LLVMValueRef) {
    unsafe {
        LLVMSetFunctionCallConv(to, LLVMGetFunctionCallConv(from));
        for index in (0..=LLVMCountParams(from)).chain([LLVMAttributeFunctionIndex]) {
            let mut attributes = vec![ptr::null_mut(); LLVMGetAttributeCountAtIndex(from, index) as usize];
            LLVMGetAttributesAtIndex(from, index, attributes.as_mut_ptr());
            attributes.into_iter().for_each(|attribute| LLVMAddAttributeAtIndex(to, index, attribute));
        }
    }
}

/// # Safety
/// Both are calls with `count` arguments.
pub(super) unsafe fn copy_call_attributes(from: LLVMValueRef, to: LLVMValueRef, count: u32) {
    unsafe {
        LLVMSetInstructionCallConv(to, LLVMGetInstructionCallConv(from));
        for index in (0..=count).chain([LLVMAttributeFunctionIndex]) {
            let mut attributes = vec![ptr::null_mut(); LLVMGetCallSiteAttributeCount(from, index) as usize];
            LLVMGetCallSiteAttributes(from, index, attributes.as_mut_ptr());
            attributes.into_iter().for_each(|attribute| LLVMAddCallSiteAttribute(to, index, attribute));
        }
    }
}
