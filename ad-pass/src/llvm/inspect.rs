//! The details of instructions and constants. LLVM checks nothing here: each method says what it is for.

use super::{BasicBlock, Ty, Value, copy_text, release};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMIntPredicate, LLVMOpcode, LLVMTailCallKind};
use zymase_core::ir::Wrap;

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
            Some(release::instruction_opcode(raw))
        } else {
            (!LLVMIsAConstantExpr(raw).is_null()).then(|| release::expression_opcode(raw))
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
        is_terminator -> bool = |raw| !LLVMIsATerminatorInst(raw).is_null();
        /// Of a terminator.
        successors -> Vec<BasicBlock<'ctx>> = |raw| (0..LLVMGetNumSuccessors(raw)).map(|index| BasicBlock::new(LLVMGetSuccessor(raw, index))).collect();
        /// Of a switch, in the order of the successors after the default.
        cases -> Vec<Self> = |raw| (1..LLVMGetNumSuccessors(raw)).filter_map(|index| wrap(release::switch_case(raw, index))).collect();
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
        /// Of an addition, subtraction, multiplication or left shift.
        wrap_flags -> Wrap = |raw| Wrap { no_unsigned: LLVMGetNUW(raw) != 0, no_signed: LLVMGetNSW(raw) != 0, exact: false };
        /// Of a division or right shift.
        is_exact -> bool = |raw| LLVMGetExact(raw) != 0;
        /// Of an `or`.
        is_disjoint -> bool = |raw| LLVMGetIsDisjoint(raw) != 0;
        is_instruction -> bool = |raw| !LLVMIsAInstruction(raw).is_null();
        /// Of any value. `musttail` does not count.
        is_marked_tail -> bool = |raw| !LLVMIsACallInst(raw).is_null() && LLVMGetTailCallKind(raw) == LLVMTailCallKind::LLVMTailCallKindTail;
        /// Of a call.
        has_bundles -> bool = |raw| LLVMGetNumOperandBundles(raw) != 0;
    }

    pub fn is_parameter(self) -> bool {
        unsafe { !LLVMIsAArgument(self.raw()).is_null() }
    }

    /// The function that has this parameter, and its position.
    pub fn as_parameter(self) -> Option<(Self, usize)> {
        let function = self.is_parameter().then(|| unsafe { Self::new(LLVMGetParamParent(self.raw())) })??;
        Some((function, function.params().iter().position(|&param| param == self)?))
    }

    /// A cast from `ptr` to `ptr`.
    pub fn is_idle_cast(self) -> bool {
        self.opcode() == Some(LLVMOpcode::LLVMBitCast) && self.ty().is_pointer()
    }

    /// An instruction as the IR spells it, on one line and without its metadata.
    pub fn text(self) -> String {
        let text = unsafe { super::module::take_message(LLVMPrintValueToString(self.raw())) }.0;
        text.split(", !").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The C string that this constant variable holds.
    pub fn c_string(self) -> Option<String> {
        let (contents, mut length) = (Some(self).filter(|it| it.is_constant_variable())?.initializer()?.raw(), 0);
        unsafe {
            let is_text = !LLVMIsAConstantDataArray(contents).is_null() && LLVMIsConstantString(contents) != 0;
            is_text.then(|| copy_text(LLVMGetAsString(contents, &mut length), length).trim_end_matches('\0').to_owned())
        }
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
            let context = self.context();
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

    /// Where each operand of a phi comes from.
    pub fn incoming_blocks(self) -> Vec<BasicBlock<'ctx>> {
        let raw = self.instruction();
        unsafe { (0..LLVMCountIncoming(raw)).map(|index| BasicBlock::new(LLVMGetIncomingBlock(raw, index))).collect() }
    }
}
