//! Listing what a front end may have attached to a module: metadata of any kind, and text attributes.

use super::{Value, copy_text, release};
use inkwell::module::Module;
use inkwell::values::AsValueRef;
use llvm_sys::LLVMAttributeFunctionIndex;
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMDIVariableGetLine, LLVMMetadataKind};
use std::iter::successors;
use std::ptr;
use zymase_core::report::diagnostic::Frame;

// Operand positions in LLVM's debug nodes, for which the C API has no getters.
const GLOBALS_OF_UNIT: usize = 6;
const NAME_OF_VARIABLE: usize = 1;
const FILE_OF_VARIABLE: usize = 2;

/// Every kind of metadata that the module's context has met.
pub fn metadata_kinds(module: &Module<'_>) -> Vec<String> {
    // The C API cannot name a kind, but it can print a variable that has them all.
    let context = module.get_context();
    let scratch = context.create_module("");
    let (holder, node) = (scratch.add_global(context.i8_type(), None, "holder"), context.metadata_node(&[]));
    (0..context.get_kind_id("zymase.last")).for_each(|kind| holder.set_metadata(node, kind));
    let text = unsafe { super::module::take_message(LLVMPrintValueToString(holder.as_value_ref())) }.0;
    text.split(", !").skip(1).filter_map(|entry| entry.split(' ').next()).map(str::to_owned).collect()
}

/// The names of the module's own lists, such as `llvm.ident`.
pub fn metadata_lists(module: &Module<'_>) -> Vec<String> {
    let present = |list: llvm_sys::prelude::LLVMNamedMDNodeRef| (!list.is_null()).then_some(list);
    let first = present(unsafe { LLVMGetFirstNamedMetadata(module.as_mut_ptr()) });
    let name = |list| {
        let mut length = 0;
        unsafe { copy_text(LLVMGetNamedMetadataName(list, &mut length), length) }
    };
    successors(first, |&list| present(unsafe { LLVMGetNextNamedMetadata(list) })).map(name).collect()
}

pub fn metadata_list<'ctx>(module: &Module<'ctx>, name: &str) -> Vec<Value<'ctx>> {
    module.get_global_metadata(name).iter().filter_map(|node| unsafe { Value::new(node.as_value_ref()) }).collect()
}

/// Of a list whose nodes each hold one text.
pub fn texts_in_list(module: &Module<'_>, name: &str) -> Vec<String> {
    metadata_list(module, name).into_iter().filter_map(|node| node.member_of_node(0)?.metadata_string()).collect()
}

pub fn add_text_to_list(module: &Module<'_>, name: &str, text: &str) {
    let context = module.get_context();
    let node = context.metadata_node(&[context.metadata_string(text).into()]);
    module.add_global_metadata(name, &node).expect("it is a node");
}

/// The globals that the debug information describes, each as a frame with its name. They need not exist any more.
pub fn globals_in_source(module: &Module<'_>) -> Vec<Frame> {
    let describe = |entry: Option<Value<'_>>| {
        let variable = entry?.member_of_node(0)?;
        let node = unsafe { LLVMValueAsMetadata(variable.raw()) };
        unsafe { release::has_metadata_kind(node, LLVMMetadataKind::LLVMDIGlobalVariableMetadataKind) }.then_some(())?;
        Some(Frame {
            function: variable.member_of_node(NAME_OF_VARIABLE)?.metadata_string()?,
            file: variable.member_of_node(FILE_OF_VARIABLE)?.member_of_node(0)?.metadata_string()?,
            line: unsafe { LLVMDIVariableGetLine(node) },
            column: 1,
        })
    };
    let lists = metadata_list(module, "llvm.dbg.cu").into_iter().filter_map(|it| it.member_of_node(GLOBALS_OF_UNIT));
    lists.flat_map(Value::members_of_node).filter_map(describe).collect()
}

pub struct AttributeKey {
    pub name: String,
    /// It is about the whole function or call, not a parameter or the result.
    pub is_of_function: bool,
}

impl<'ctx> Value<'ctx> {
    /// Of a function or a variable.
    pub fn symbol_metadata(self, kind: &str) -> Option<Self> {
        assert!(self.is_function() || self.is_variable(), "expected a function or a variable");
        let (kind, mut count) = (self.metadata_kind(kind), 0);
        unsafe {
            let entries = LLVMGlobalCopyAllMetadata(self.raw(), &mut count);
            let index = (0..count as u32).find(|&index| LLVMValueMetadataEntriesGetKind(entries, index) == kind);
            let node = index.map(|index| LLVMValueMetadataEntriesGetMetadata(entries, index));
            LLVMDisposeValueMetadataEntries(entries);
            Self::new(LLVMMetadataAsValue(self.context(), node?))
        }
    }

    /// Of a metadata node that has such a member.
    pub fn set_text_of_node(self, index: usize, text: &str) {
        assert!(index < self.members_of_node().len(), "expected a node with that member");
        unsafe {
            let text = LLVMMDStringInContext2(self.context(), text.as_ptr().cast(), text.len());
            LLVMReplaceMDNodeOperandWith(self.raw(), index as u32, text);
        }
    }

    /// Of a function or a call: the key of each text attribute.
    pub fn text_attribute_keys(self) -> Vec<AttributeKey> {
        let (count, list, operands): (unsafe extern "C" fn(_, _) -> _, unsafe extern "C" fn(_, _, _), _) =
            if self.is_function() {
                (LLVMGetAttributeCountAtIndex, LLVMGetAttributesAtIndex, self.params().len())
            } else {
                assert!(self.callee().is_some(), "expected a function or a call");
                (LLVMGetCallSiteAttributeCount, LLVMGetCallSiteAttributes, self.arguments().len())
            };
        let mut keys = Vec::new();
        for index in (0..=operands as u32).chain([LLVMAttributeFunctionIndex]) {
            unsafe {
                let mut attributes = vec![ptr::null_mut(); count(self.raw(), index) as usize];
                list(self.raw(), index, attributes.as_mut_ptr());
                for attribute in attributes.into_iter().filter(|&it| LLVMIsStringAttribute(it) != 0) {
                    let mut length = 0;
                    let name = copy_text(LLVMGetStringAttributeKind(attribute, &mut length), length as usize);
                    keys.push(AttributeKey { name, is_of_function: index == LLVMAttributeFunctionIndex });
                }
            }
        }
        keys
    }
}
