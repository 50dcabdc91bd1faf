//! What a front end has written beside the code: string attributes, type descriptions and constant text.

use super::{Layout, Shape, Ty, Value, copy_text};
use llvm_sys::core::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMTypeKind};
use std::ptr;

impl<'ctx> Value<'ctx> {
    pub fn is_parameter(self) -> bool {
        unsafe { !LLVMIsAArgument(self.raw()).is_null() }
    }

    /// A cast from `ptr` to `ptr`.
    pub fn is_idle_cast(self) -> bool {
        self.opcode() == Some(llvm_sys::LLVMOpcode::LLVMBitCast) && self.ty().is_pointer()
    }

    /// An instruction as the IR spells it, on one line and without its metadata.
    pub fn text(self) -> String {
        let text = unsafe { super::module::take_message(LLVMPrintValueToString(self.raw())) }.0;
        text.split(", !").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The function that has this parameter, and its position.
    pub fn as_parameter(self) -> Option<(Self, usize)> {
        let function = self.is_parameter().then(|| unsafe { Self::new(LLVMGetParamParent(self.raw())) })??;
        Some((function, function.params().iter().position(|&param| param == self)?))
    }

    /// Of a function.
    pub fn text_attribute(self, key: &str) -> Option<String> {
        let (index, mut length) = (LLVMAttributeFunctionIndex, 0);
        unsafe {
            let found = LLVMGetStringAttributeAtIndex(self.raw(), index, key.as_ptr().cast(), key.len() as u32);
            (!found.is_null()).then(|| copy_text(LLVMGetStringAttributeValue(found, &mut length), length as usize))
        }
    }

    /// Of a function or a call.
    pub fn set_text_attribute(self, key: &str, text: &str) {
        let add = if self.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        let [(key, key_length), (text, length)] = [key, text].map(|it| (it.as_ptr().cast(), it.len() as u32));
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.raw()));
            add(
                self.raw(),
                LLVMAttributeFunctionIndex,
                LLVMCreateStringAttribute(context, key, key_length, text, length),
            );
        }
    }

    /// The C string that this constant variable holds.
    pub fn c_string(self) -> Option<String> {
        let (contents, mut length) = (Some(self).filter(|it| it.is_constant_variable())?.initializer()?.raw(), 0);
        unsafe {
            let is_text = !LLVMIsAConstantDataArray(contents).is_null() && LLVMIsConstantString(contents) != 0;
            is_text.then(|| copy_text(LLVMGetAsString(contents, &mut length), length).trim_end_matches('\0').to_owned())
        }
    }

    /// Makes this call pass its arguments as `function` takes them. Both have the same parameters.
    pub fn adopt_convention(self, function: Self) {
        const KINDS: [&str; 6] = ["byval", "sret", "align", "inreg", "signext", "zeroext"];
        let kinds = KINDS.map(inkwell::attributes::Attribute::get_named_enum_kind_id);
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
        let kind = inkwell::attributes::Attribute::get_named_enum_kind_id("returned");
        for index in 1..=self.params().len() as u32 {
            unsafe { LLVMRemoveEnumAttributeAtIndex(self.raw(), index, kind) };
            self.calls()
                .into_iter()
                .for_each(|call| unsafe { LLVMRemoveCallSiteEnumAttribute(call.raw(), index, kind) });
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

    /// Of a function.
    pub fn remove_personality(self) {
        unsafe { LLVMSetPersonalityFn(self.raw(), ptr::null_mut()) }
    }
}

impl<'ctx> Ty<'ctx> {
    /// Of any format.
    pub fn is_floating(self) -> bool {
        use LLVMTypeKind::*;
        matches!(
            unsafe { LLVMGetTypeKind(self.0) },
            LLVMHalfTypeKind
                | LLVMBFloatTypeKind
                | LLVMFloatTypeKind
                | LLVMDoubleTypeKind
                | LLVMX86_FP80TypeKind
                | LLVMFP128TypeKind
                | LLVMPPC_FP128TypeKind
        )
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.shape(), Shape::Pointer)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.shape(), Shape::Int(_))
    }

    pub fn is_void(self) -> bool {
        matches!(self.shape(), Shape::Nothing)
    }

    /// A struct with no name, which is how clang describes the registers that a value is passed in.
    pub fn is_literal_struct(self) -> bool {
        matches!(self.shape(), Shape::Struct(_)) && unsafe { LLVMIsLiteralStruct(self.0) != 0 }
    }

    pub fn is_sized(self) -> bool {
        unsafe { LLVMTypeIsSized(self.0) != 0 }
    }

    /// Of a function type.
    pub fn result(self) -> Self {
        Ty::new(unsafe { LLVMGetReturnType(self.0) })
    }

    /// `fields` is not empty.
    pub fn structure(fields: &[Self]) -> Self {
        let mut raw: Vec<_> = fields.iter().map(|field| field.0).collect();
        Ty::new(unsafe { LLVMStructTypeInContext(LLVMGetTypeContext(raw[0]), raw.as_mut_ptr(), raw.len() as u32, 0) })
    }

    /// Of a float type.
    pub fn number(self, number: f64) -> Value<'ctx> {
        unsafe { Value::new(LLVMConstReal(self.0, number)) }.expect("it is a float type")
    }
}

impl<'ctx> Layout<'ctx> {
    /// Each number and pointer in a value of this type, with its offset.
    pub fn scalars(self, ty: Ty<'ctx>) -> Vec<(Ty<'ctx>, i64)> {
        let count = match ty.shape() {
            Shape::Nothing => 0,
            Shape::Struct(fields) => fields.len() as i64,
            Shape::Array(_, count) => count as i64,
            Shape::Vector(element) if self.bits(element) >= 8 => (self.bits(ty) / self.bits(element)).into(),
            _ => return vec![(ty, 0)],
        };
        let members = (0..count).filter_map(|index| self.member(ty, index));
        members
            .flat_map(|(member, start)| self.scalars(member).into_iter().map(move |it| (it.0, start + it.1)))
            .collect()
    }

    pub fn floats(self, ty: Ty<'ctx>) -> Vec<(Ty<'ctx>, i64)> {
        self.scalars(ty).into_iter().filter(|scalar| scalar.0.is_floating()).collect()
    }
}
