//! Types and their sizes.

use super::{Value, release};
use inkwell::module::Module;
use llvm_sys::LLVMTypeKind::{self, *};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use std::marker::PhantomData;
use std::ptr;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ty<'ctx>(pub(super) LLVMTypeRef, PhantomData<&'ctx ()>);

pub enum Shape<'ctx> {
    /// No value at run time: void, a label or metadata.
    Nothing,
    Int(u32),
    Float,
    Double,
    LongDouble,
    Pointer,
    Vector(Ty<'ctx>),
    /// Bits that are moved but not computed with: another float format, or a byte type.
    Other,
    Struct(Vec<Ty<'ctx>>),
    Array(Ty<'ctx>, u64),
    /// A type of another target, or of a later LLVM. It may have no size.
    Unknown,
}

impl<'ctx> Ty<'ctx> {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        Ty(raw, PhantomData)
    }

    fn kind(self) -> Option<LLVMTypeKind> {
        unsafe { release::type_kind(self.0) }
    }

    pub fn shape(self) -> Shape<'ctx> {
        // SAFETY: each getter is applied to its own kind of type.
        unsafe {
            let Some(kind) = self.kind() else {
                return if release::is_byte_type(self.0) { Shape::Other } else { Shape::Unknown };
            };
            match kind {
                LLVMVoidTypeKind | LLVMLabelTypeKind | LLVMMetadataTypeKind | LLVMTokenTypeKind
                | LLVMFunctionTypeKind => Shape::Nothing,
                LLVMIntegerTypeKind => Shape::Int(LLVMGetIntTypeWidth(self.0)),
                LLVMFloatTypeKind => Shape::Float,
                LLVMDoubleTypeKind => Shape::Double,
                LLVMX86_FP80TypeKind => Shape::LongDouble,
                LLVMPointerTypeKind => Shape::Pointer,
                LLVMVectorTypeKind => Shape::Vector(Ty::new(LLVMGetElementType(self.0))),
                LLVMStructTypeKind => Shape::Struct(
                    (0..LLVMCountStructElementTypes(self.0))
                        .map(|index| Ty::new(LLVMStructGetTypeAtIndex(self.0, index)))
                        .collect(),
                ),
                LLVMArrayTypeKind => Shape::Array(Ty::new(LLVMGetElementType(self.0)), LLVMGetArrayLength2(self.0)),
                LLVMHalfTypeKind | LLVMBFloatTypeKind | LLVMFP128TypeKind | LLVMPPC_FP128TypeKind => Shape::Other,
                LLVMScalableVectorTypeKind | LLVMX86_AMXTypeKind | LLVMTargetExtTypeKind => Shape::Unknown,
            }
        }
    }

    /// Whether we know this type and all its parts.
    pub fn is_known(self) -> bool {
        match self.shape() {
            Shape::Unknown => false,
            Shape::Vector(element) | Shape::Array(element, _) => element.is_known(),
            Shape::Struct(fields) => fields.into_iter().all(Self::is_known),
            _ => true,
        }
    }

    /// The fields of a struct or the elements of an array.
    pub fn members(self) -> Option<Vec<Self>> {
        match self.shape() {
            Shape::Struct(fields) => Some(fields),
            Shape::Array(element, count) => Some(vec![element; count as usize]),
            _ => None,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self.shape(), Shape::Float | Shape::Double | Shape::LongDouble)
    }

    /// Of any format.
    pub fn is_floating(self) -> bool {
        self.is_float()
            || matches!(
                self.kind(),
                Some(LLVMHalfTypeKind | LLVMBFloatTypeKind | LLVMFP128TypeKind | LLVMPPC_FP128TypeKind)
            )
    }

    pub(super) fn is_function(self) -> bool {
        self.kind() == Some(LLVMFunctionTypeKind)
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

    /// A vector of as many elements as this one, of another type.
    pub fn with_element(self, element: Self) -> Self {
        assert!(matches!(self.shape(), Shape::Vector(_)), "expected a vector");
        unsafe { Ty::new(LLVMVectorType(element.0, LLVMGetVectorSize(self.0))) }
    }

    /// How the name of an intrinsic says that it works on this number, or vector of numbers.
    pub fn suffix(self) -> String {
        match self.shape() {
            Shape::Vector(lane) => format!("v{}{}", self.lane_count(), lane.suffix()),
            Shape::Int(bits) => format!("i{bits}"),
            Shape::Float => "f32".to_owned(),
            Shape::LongDouble => "f80".to_owned(),
            _ => "f64".to_owned(),
        }
    }

    pub fn lane_count(self) -> u32 {
        if let Shape::Vector(_) = self.shape() { unsafe { LLVMGetVectorSize(self.0) } } else { 1 }
    }

    /// `lane`, in as many lanes as this type has.
    pub fn with_lane(self, lane: Self) -> Self {
        if let Shape::Vector(_) = self.shape() { self.with_element(lane) } else { lane }
    }

    pub fn vector_of(self, count: u32) -> Self {
        unsafe { Ty::new(LLVMVectorType(self.0, count)) }
    }

    pub fn function(result: Self, params: &[Self]) -> Self {
        let mut params: Vec<_> = params.iter().map(|param| param.0).collect();
        unsafe { Ty::new(LLVMFunctionType(result.0, params.as_mut_ptr(), params.len() as u32, 0)) }
    }

    /// A function type's result and parameters, unless it is variadic.
    pub fn signature(self) -> Option<(Self, Vec<Self>)> {
        unsafe {
            if !self.is_function() || LLVMIsFunctionVarArg(self.0) != 0 {
                return None;
            }
            let mut params = vec![ptr::null_mut(); LLVMCountParamTypes(self.0) as usize];
            LLVMGetParamTypes(self.0, params.as_mut_ptr());
            Some((Ty::new(LLVMGetReturnType(self.0)), params.into_iter().map(Ty::new).collect()))
        }
    }
}

impl std::fmt::Display for Ty<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&unsafe { super::module::take_message(LLVMPrintTypeToString(self.0)) }.0)
    }
}

/// A module's data layout. Its methods take sized types.
#[derive(Clone, Copy)]
pub struct Layout<'ctx>(LLVMTargetDataRef, PhantomData<&'ctx ()>);

impl<'ctx> Layout<'ctx> {
    pub fn of(module: &Module<'ctx>) -> Self {
        Layout(unsafe { LLVMGetModuleDataLayout(module.as_mut_ptr()) }, PhantomData)
    }

    pub fn bits(self, ty: Ty<'ctx>) -> u32 {
        unsafe { LLVMSizeOfTypeInBits(self.0, ty.0) as u32 }
    }

    /// With padding, as in an array.
    pub fn size(self, ty: Ty<'ctx>) -> i64 {
        unsafe { LLVMABISizeOfType(self.0, ty.0) as i64 }
    }

    /// The type and offset of a field or element.
    pub fn member(self, of: Ty<'ctx>, index: i64) -> Option<(Ty<'ctx>, i64)> {
        match of.shape() {
            Shape::Struct(fields) => {
                Some((*fields.get(index as usize)?, unsafe { LLVMOffsetOfElement(self.0, of.0, index as u32) as i64 }))
            }
            Shape::Array(element, _) | Shape::Vector(element) => {
                Some((element, self.size(element).wrapping_mul(index)))
            }
            _ => None,
        }
    }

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
