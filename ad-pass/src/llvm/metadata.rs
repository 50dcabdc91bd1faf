//! Metadata nodes, and the types in debug information.

use super::{Value, copy_text, release};
use inkwell::values::{AsValueRef, MetadataValue};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use std::ptr;

// Operand positions in LLVM's debug nodes, for which the C API has no getters.
const SUBPROGRAM_TYPE: usize = 4;
const BASE_TYPE: usize = 5;
const MEMBERS: usize = 6;

impl<'ctx> Value<'ctx> {
    pub(super) fn metadata_kind(self, kind: &str) -> u32 {
        unsafe { LLVMGetMDKindIDInContext(self.context(), kind.as_ptr().cast(), kind.len() as u32) }
    }

    /// Of an instruction.
    pub fn metadata(self, kind: &str) -> Option<Self> {
        unsafe { Self::new(LLVMGetMetadata(self.instruction(), self.metadata_kind(kind))) }
    }

    /// Of an instruction.
    pub fn has_metadata(self, kind: &str) -> bool {
        self.metadata(kind).is_some()
    }

    /// Of an instruction.
    pub fn set_metadata(self, kind: &str, node: MetadataValue<'ctx>) {
        unsafe { LLVMSetMetadata(self.instruction(), self.metadata_kind(kind), node.as_value_ref()) }
    }

    /// Of an instruction.
    pub fn remove_metadata(self, kind: &str) {
        unsafe { LLVMSetMetadata(self.instruction(), self.metadata_kind(kind), ptr::null_mut()) }
    }

    /// Of a function or a variable.
    pub fn remove_symbol_metadata(self, kind: &str) {
        assert!(self.is_function() || self.is_variable(), "expected a function or a variable");
        unsafe { LLVMGlobalEraseMetadata(self.raw(), self.metadata_kind(kind)) }
    }

    /// Of a metadata node. Anything else has none.
    pub fn members_of_node(self) -> Vec<Option<Self>> {
        unsafe {
            if LLVMIsAMDNode(self.raw()).is_null() {
                return Vec::new();
            }
            let mut members = vec![ptr::null_mut(); LLVMGetMDNodeNumOperands(self.raw()) as usize];
            LLVMGetMDNodeOperands(self.raw(), members.as_mut_ptr());
            members.into_iter().map(|member| Self::new(member)).collect()
        }
    }

    pub fn member_of_node(self, index: usize) -> Option<Self> {
        *self.members_of_node().get(index)?
    }

    /// The types of a function's parameters, as the source counts them.
    pub fn parameter_debug_types(self) -> Vec<Option<DebugType<'ctx>>> {
        let subprogram = unsafe { LLVMGetSubprogram(self.raw()) };
        let node =
            (!subprogram.is_null()).then(|| unsafe { Self::new(LLVMMetadataAsValue(self.context(), subprogram)) });
        let list = node.flatten().and_then(|node| node.member_of_node(SUBPROGRAM_TYPE)?.member_of_node(BASE_TYPE));
        list.map(Self::members_of_node).unwrap_or_default().into_iter().skip(1).map(|it| DebugType::new(it?)).collect()
    }
}

/// A `DIType` node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DebugType<'ctx>(Value<'ctx>);

impl DebugType<'_> {
    fn new(node: Value<'_>) -> Option<DebugType<'_>> {
        use LLVMMetadataKind::*;
        let kinds = [LLVMDIBasicTypeMetadataKind, LLVMDIDerivedTypeMetadataKind, LLVMDICompositeTypeMetadataKind];
        let has_kind = |kind| unsafe { release::has_metadata_kind(LLVMValueAsMetadata(node.raw()), kind) };
        kinds.into_iter().any(has_kind).then_some(DebugType(node))
    }

    fn raw(self) -> LLVMMetadataRef {
        unsafe { LLVMValueAsMetadata(self.0.raw()) }
    }

    /// DWARF's.
    pub fn tag(self) -> u16 {
        unsafe { LLVMGetDINodeTag(self.raw()) }
    }

    pub fn name(self) -> String {
        let mut length = 0;
        unsafe { copy_text(LLVMDITypeGetName(self.raw(), &mut length), length) }
    }

    pub fn size(self) -> i64 {
        unsafe { LLVMDITypeGetSizeInBits(self.raw()) as i64 / 8 }
    }

    /// Of a member.
    pub fn offset(self) -> i64 {
        unsafe { LLVMDITypeGetOffsetInBits(self.raw()) as i64 / 8 }
    }

    fn has_flag(self, flag: LLVMDIFlags) -> bool {
        unsafe { LLVMDITypeGetFlags(self.raw()) & flag != 0 }
    }

    pub fn is_incomplete(self) -> bool {
        self.has_flag(LLVMDIFlagFwdDecl)
    }

    /// Of a base class.
    pub fn is_virtual(self) -> bool {
        self.has_flag(LLVMDIFlagVirtual)
    }

    /// What a pointer points to, an array holds, a member is or an alias stands for.
    pub fn base(self) -> Option<Self> {
        Self::new(self.0.member_of_node(BASE_TYPE)?)
    }

    /// Of a struct or union: its base classes and the members that take room.
    pub fn members(self) -> Vec<Self> {
        let all = self.0.member_of_node(MEMBERS).map(Value::members_of_node).unwrap_or_default();
        all.into_iter().filter_map(|it| Self::new(it?)).filter(|it| !it.has_flag(LLVMDIFlagStaticMember)).collect()
    }
}
