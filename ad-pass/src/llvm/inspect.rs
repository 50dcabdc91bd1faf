//! The details of instructions, constants and attributes. LLVM checks nothing here: each method says what it is for.

use super::{BasicBlock, Ty, Value, copy_text};
use inkwell::attributes::Attribute;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMAttributeFunctionIndex, LLVMIntPredicate, LLVMOpcode};
use std::ptr;

fn wrap<'ctx>(raw: LLVMValueRef) -> Option<Value<'ctx>> {
    unsafe { Value::new(raw) }
}

macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident -> $result:ty = |$raw:ident| $body:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> $result {
            let $raw = self.raw();
            unsafe { $body }
        }
    )*};
}

impl<'ctx> Value<'ctx> {
    getters! {
        ty -> Ty<'ctx> = |raw| Ty::new(LLVMTypeOf(raw));
        is_constant -> bool = |raw| LLVMIsConstant(raw) != 0;
        /// Poison counts.
        is_undefined -> bool = |raw| LLVMIsUndef(raw) != 0;
        is_zero -> bool = |raw| LLVMIsNull(raw) != 0;
        /// Of an instruction or a constant expression.
        opcode -> Option<LLVMOpcode> = |raw| if !LLVMIsAInstruction(raw).is_null() {
            Some(LLVMGetInstructionOpcode(raw))
        } else {
            (!LLVMIsAConstantExpr(raw).is_null()).then(|| LLVMGetConstOpcode(raw))
        };
        /// Of a constant of at most 64 bits.
        as_int -> Option<i64> = |raw| {
            (!LLVMIsAConstantInt(raw).is_null() && LLVMGetIntTypeWidth(LLVMTypeOf(raw)) <= 64).then(|| LLVMConstIntGetSExtValue(raw))
        };
        assembly -> Option<String> = |raw| (!LLVMIsAInlineAsm(raw).is_null()).then(|| {
            let mut length = 0;
            copy_text(LLVMGetInlineAsmAsmString(raw, &mut length), length)
        });
        /// Of a variable.
        initializer -> Option<Self> = |raw| wrap(LLVMGetInitializer(raw));
        /// Of a symbol, or of what a call calls.
        function_type -> Ty<'ctx> = |raw| Ty::new(if LLVMIsAInstruction(raw).is_null() { LLVMGlobalGetValueType(raw) } else { LLVMGetCalledFunctionType(raw) });
        /// Of a function.
        params -> Vec<Self> = |raw| (0..LLVMCountParams(raw)).filter_map(|index| wrap(LLVMGetParam(raw, index))).collect();
        /// Of a function.
        personality -> Option<Self> = |raw| if LLVMHasPersonalityFn(raw) != 0 { wrap(LLVMGetPersonalityFn(raw)) } else { None };
        /// Of a function with a body.
        entry_block -> BasicBlock<'ctx> = |raw| BasicBlock::new(LLVMGetEntryBasicBlock(raw));
        /// Of an instruction.
        block -> BasicBlock<'ctx> = |raw| BasicBlock::new(LLVMGetInstructionParent(raw));
        /// Of a terminator.
        successors -> Vec<BasicBlock<'ctx>> = |raw| (0..LLVMGetNumSuccessors(raw)).map(|index| BasicBlock::new(LLVMGetSuccessor(raw, index))).collect();
        /// Of a switch, in the order of the successors after the default.
        cases -> Vec<Self> = |raw| (1..LLVMGetNumSuccessors(raw)).filter_map(|index| wrap(LLVMGetSwitchCaseValue(raw, index))).collect();
        /// Of a load, store or alloca.
        alignment -> u32 = |raw| LLVMGetAlignment(raw);
        /// Of a load or store.
        is_ordered -> bool = |raw| LLVMGetVolatile(raw) != 0 || LLVMGetOrdering(raw) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic;
        allocated_type -> Ty<'ctx> = |raw| Ty::new(LLVMGetAllocatedType(raw));
        /// Of a `getelementptr`.
        indexed_type -> Ty<'ctx> = |raw| Ty::new(LLVMGetGEPSourceElementType(raw));
        /// Of a `getelementptr`.
        address_flags -> u32 = |raw| LLVMGEPGetNoWrapFlags(raw);
        /// Of `extractvalue` or `insertvalue`.
        indices -> Vec<u32> = |raw| std::slice::from_raw_parts(LLVMGetIndices(raw), LLVMGetNumIndices(raw) as usize).to_vec();
        int_predicate -> LLVMIntPredicate = |raw| LLVMGetICmpPredicate(raw);
        float_predicate -> u8 = |raw| LLVMGetFCmpPredicate(raw) as u8;
        fast_math -> u32 = |raw| if LLVMCanValueUseFastMathFlags(raw) != 0 { LLVMGetFastMathFlags(raw) } else { 0 };
        /// Of an addition, subtraction, multiplication or left shift: unsigned, then signed.
        wrap_flags -> (bool, bool) = |raw| (LLVMGetNUW(raw) != 0, LLVMGetNSW(raw) != 0);
        /// Of a division or right shift.
        is_exact -> bool = |raw| LLVMGetExact(raw) != 0;
        /// Of an `or`.
        is_disjoint -> bool = |raw| LLVMGetIsDisjoint(raw) != 0;
        /// Of a call.
        has_bundles -> bool = |raw| LLVMGetNumOperandBundles(raw) != 0;
    }

    pub fn operand(self, index: usize) -> Self {
        self.operands().nth(index).expect("the operand exists")
    }

    /// A field or element of a constant.
    pub fn element(self, index: usize) -> Option<Self> {
        wrap(unsafe { LLVMGetAggregateElement(self.raw(), index as u32) })
    }

    /// The low 128 bits of an integer or float constant.
    pub fn as_bits(self) -> Option<u128> {
        use super::Shape;
        unsafe {
            if LLVMIsAConstantInt(self.raw()).is_null() && LLVMIsAConstantFP(self.raw()).is_null() {
                return None;
            }
            let context = LLVMGetTypeContext(LLVMTypeOf(self.raw()));
            let bits = match self.ty().shape() {
                Shape::Int(bits @ ..=128) => bits,
                Shape::Float => 32,
                Shape::Double => 64,
                Shape::LongDouble => 80,
                _ => return None,
            };
            let int = LLVMConstBitCast(self.raw(), LLVMIntTypeInContext(context, bits));
            if bits <= 64 {
                return Some(LLVMConstIntGetZExtValue(int).into());
            }
            // The C API reads wider constants only as text.
            let text = LLVMPrintValueToString(int);
            let number = std::ffi::CStr::from_ptr(text)
                .to_string_lossy()
                .rsplit(' ')
                .next()
                .and_then(|digits| digits.parse::<i128>().ok());
            LLVMDisposeMessage(text);
            Some(number? as u128 & u128::MAX >> (128 - bits))
        }
    }

    /// What a phi takes when it is reached from `block`.
    pub fn incoming(self, block: BasicBlock<'ctx>) -> Option<Self> {
        let raw = self.raw();
        unsafe {
            wrap(LLVMGetIncomingValue(
                raw,
                (0..LLVMCountIncoming(raw)).find(|&index| LLVMGetIncomingBlock(raw, index) == block.0)?,
            ))
        }
    }

    /// Of an instruction.
    pub fn has_metadata(self, kind: &str) -> bool {
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.raw()));
            !LLVMGetMetadata(self.raw(), LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32))
                .is_null()
        }
    }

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

    /// Of a function or a call.
    pub fn set_attribute(self, position: Option<usize>, name: &str, number: u64) {
        let index = position.map_or(LLVMAttributeFunctionIndex, |position| position as u32);
        let add = if self.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.raw()));
            add(self.raw(), index, LLVMCreateEnumAttribute(context, Attribute::get_named_enum_kind_id(name), number));
        }
    }

    /// Of a function or a call.
    pub fn remove_attribute(self, name: &str) {
        let remove = if self.is_function() { LLVMRemoveEnumAttributeAtIndex } else { LLVMRemoveCallSiteEnumAttribute };
        unsafe { remove(self.raw(), LLVMAttributeFunctionIndex, Attribute::get_named_enum_kind_id(name)) }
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
}
