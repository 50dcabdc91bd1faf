//! Writing IR with untyped handles. The module's verifier checks the types afterwards.

use super::attributes::copy_call_attributes;
use super::{BasicBlock, Ty, Value};
use inkwell::module::Module;
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};
use llvm_sys::prelude::*;
use llvm_sys::{LLVMIntPredicate, LLVMLinkage, LLVMOpcode, LLVMRealPredicate, LLVMUnnamedAddr};
use std::ffi::c_char;
use std::marker::PhantomData;
use std::ptr;
use zymase_core::ir::Wrap;

const UNNAMED: *const c_char = c"".as_ptr();

pub(super) fn made<'ctx>(raw: LLVMValueRef) -> Value<'ctx> {
    unsafe { Value::new(raw) }.expect("LLVM returned a value")
}

fn raws(values: &[Value<'_>]) -> Vec<LLVMValueRef> {
    values.iter().map(|value| value.raw()).collect()
}

/// Whether the two ends of a copy may share bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Overlap {
    Never,
    Possible,
}

pub struct Emitter<'ctx> {
    pub(super) builder: LLVMBuilderRef,
    pub(super) context: LLVMContextRef,
    module: LLVMModuleRef,
    lifetime: PhantomData<&'ctx ()>,
}

impl Drop for Emitter<'_> {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.builder) }
    }
}

macro_rules! makers {
    ($this:ident: $($(#[$doc:meta])* $name:ident($($param:ident: $ty:ty),*) = $body:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(&$this, $($param: $ty),*) -> Value<'ctx> {
            made(unsafe { $body })
        }
    )*};
}

impl<'ctx> Emitter<'ctx> {
    /// The module must outlive it.
    pub fn new(module: &Module<'ctx>) -> Self {
        let context = module.get_context().raw();
        Emitter {
            builder: unsafe { LLVMCreateBuilderInContext(context) },
            context,
            module: module.as_mut_ptr(),
            lifetime: PhantomData,
        }
    }

    pub fn int_type(&self, bits: u32) -> Ty<'ctx> {
        Ty::new(unsafe { LLVMIntTypeInContext(self.context, bits) })
    }

    pub fn float_type(&self, bits: u32) -> Ty<'ctx> {
        Ty::new(unsafe {
            match bits {
                32 => LLVMFloatTypeInContext(self.context),
                80 => LLVMX86FP80TypeInContext(self.context),
                _ => LLVMDoubleTypeInContext(self.context),
            }
        })
    }

    pub fn pointer_type(&self) -> Ty<'ctx> {
        Ty::new(unsafe { LLVMPointerTypeInContext(self.context, 0) })
    }

    /// Into a GPU's global memory.
    pub fn global_pointer_type(&self) -> Ty<'ctx> {
        Ty::new(unsafe { LLVMPointerTypeInContext(self.context, 1) })
    }

    pub fn bytes_type(&self, count: u64) -> Ty<'ctx> {
        Ty::new(unsafe { LLVMArrayType2(self.int_type(8).0, count) })
    }

    /// What a function with these results returns: nothing, the one, or a struct.
    pub fn result_type(&self, results: &[Ty<'ctx>]) -> Ty<'ctx> {
        let mut fields: Vec<_> = results.iter().map(|result| result.0).collect();
        Ty::new(match fields[..] {
            [] => unsafe { LLVMVoidTypeInContext(self.context) },
            [only] => only,
            _ => unsafe { LLVMStructTypeInContext(self.context, fields.as_mut_ptr(), fields.len() as u32, 0) },
        })
    }

    /// The function of this name, which is declared if there is none.
    pub fn declare(&self, name: &str, ty: Ty<'ctx>) -> Value<'ctx> {
        unsafe { Value::new(LLVMGetNamedFunctionWithLength(self.module, name.as_ptr().cast(), name.len())) }
            .unwrap_or_else(|| self.add_function(name, ty))
    }

    /// A new function, whose name gets a number if it is taken.
    pub fn add_function(&self, name: &str, ty: Ty<'ctx>) -> Value<'ctx> {
        let name = std::ffi::CString::new(name).unwrap_or_default();
        made(unsafe { LLVMAddFunction(self.module, name.as_ptr(), ty.0) })
    }

    pub fn add_block(&self, function: Value<'ctx>) -> BasicBlock<'ctx> {
        BasicBlock::new(unsafe { LLVMAppendBasicBlockInContext(self.context, function.raw(), UNNAMED) })
    }

    pub fn current_block(&self) -> BasicBlock<'ctx> {
        BasicBlock::new(unsafe { LLVMGetInsertBlock(self.builder) })
    }

    pub fn move_to(&self, block: BasicBlock<'ctx>) {
        unsafe {
            LLVMPositionBuilderAtEnd(self.builder, block.0);
            LLVMSetCurrentDebugLocation2(self.builder, ptr::null_mut());
        }
    }

    /// What follows also gets the instruction's place in the source.
    pub fn move_before(&self, instruction: Value<'ctx>) {
        unsafe {
            LLVMPositionBuilderBefore(self.builder, instruction.raw());
            LLVMSetCurrentDebugLocation2(self.builder, LLVMInstructionGetDebugLoc(instruction.raw()));
        }
    }

    makers! { self:
        undefined(ty: Ty<'ctx>) = LLVMGetUndef(ty.0);
        zero(ty: Ty<'ctx>) = LLVMConstNull(ty.0);
        int(bits: u32, number: u128) = LLVMConstIntOfArbitraryPrecision(self.int_type(bits).0, 2, [number as u64, (number >> 64) as u64].as_ptr());
        /// A NUL-terminated constant.
        text(text: &str) = {
            let bytes = LLVMConstStringInContext2(self.context, text.as_ptr().cast(), text.len(), 0);
            let global = LLVMAddGlobal(self.module, LLVMTypeOf(bytes), UNNAMED);
            LLVMSetInitializer(global, bytes);
            LLVMSetGlobalConstant(global, 1);
            LLVMSetLinkage(global, LLVMLinkage::LLVMPrivateLinkage);
            LLVMSetUnnamedAddress(global, LLVMUnnamedAddr::LLVMGlobalUnnamedAddr);
            global
        };
        /// A constant array of pointers.
        table(entries: &[Value<'ctx>]) = {
            let array = LLVMConstArray2(self.pointer_type().0, raws(entries).as_mut_ptr(), entries.len() as u64);
            let global = LLVMAddGlobal(self.module, LLVMTypeOf(array), UNNAMED);
            LLVMSetInitializer(global, array);
            LLVMSetGlobalConstant(global, 1);
            LLVMSetLinkage(global, LLVMLinkage::LLVMPrivateLinkage);
            global
        };
        /// Atomically takes one from a count of 64 bits.
        count_down(address: Value<'ctx>) = {
            let (op, order) = (llvm_sys::LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpSub, llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingRelease);
            LLVMBuildAtomicRMW(self.builder, op, address.raw(), self.int(64, 1).raw(), order, 0)
        };
        binary(opcode: LLVMOpcode, a: Value<'ctx>, b: Value<'ctx>) = LLVMBuildBinOp(self.builder, opcode, a.raw(), b.raw(), UNNAMED);
        negate(a: Value<'ctx>) = LLVMBuildFNeg(self.builder, a.raw(), UNNAMED);
        cast(opcode: LLVMOpcode, a: Value<'ctx>, ty: Ty<'ctx>) = LLVMBuildCast(self.builder, opcode, a.raw(), ty.0, UNNAMED);
        freeze(a: Value<'ctx>) = LLVMBuildFreeze(self.builder, a.raw(), UNNAMED);
        compare_ints(predicate: LLVMIntPredicate, a: Value<'ctx>, b: Value<'ctx>) = LLVMBuildICmp(self.builder, predicate, a.raw(), b.raw(), UNNAMED);
        /// The predicate is LLVM's four-bit code.
        compare_floats(predicate: u8, a: Value<'ctx>, b: Value<'ctx>) = {
            let predicate = std::mem::transmute::<u32, LLVMRealPredicate>(u32::from(predicate & 15));
            LLVMBuildFCmp(self.builder, predicate, a.raw(), b.raw(), UNNAMED)
        };
        select(condition: Value<'ctx>, a: Value<'ctx>, b: Value<'ctx>) = LLVMBuildSelect(self.builder, condition.raw(), a.raw(), b.raw(), UNNAMED);
        address(unit: Ty<'ctx>, base: Value<'ctx>, index: Value<'ctx>, flags: u32) = {
            LLVMBuildGEPWithNoWrapFlags(self.builder, unit.0, base.raw(), &mut index.raw(), 1, UNNAMED, flags)
        };
        element_address(ty: Ty<'ctx>, base: Value<'ctx>, indices: &[Value<'ctx>]) = {
            LLVMBuildGEP2(self.builder, ty.0, base.raw(), raws(indices).as_mut_ptr(), indices.len() as u32, UNNAMED)
        };
        /// A variable that starts out lowered, and that any thread may raise.
        flag() = {
            let global = LLVMAddGlobal(self.module, self.int_type(8).0, UNNAMED);
            LLVMSetInitializer(global, self.int(8, 0).raw());
            LLVMSetLinkage(global, LLVMLinkage::LLVMPrivateLinkage);
            global
        };
        is_raised(flag: Value<'ctx>) = {
            let byte = self.load(self.int_type(8), flag, 1);
            LLVMSetOrdering(byte.raw(), llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic);
            self.cast(LLVMOpcode::LLVMTrunc, byte, self.int_type(1)).raw()
        };
        set_flag(flag: Value<'ctx>, is_raised: Value<'ctx>) = {
            let store = self.store(flag, self.cast(LLVMOpcode::LLVMZExt, is_raised, self.int_type(8)), 1);
            LLVMSetOrdering(store.raw(), llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic);
            store.raw()
        };
        extract(aggregate: Value<'ctx>, index: usize) = LLVMBuildExtractValue(self.builder, aggregate.raw(), index as u32, UNNAMED);
        insert(aggregate: Value<'ctx>, index: usize, member: Value<'ctx>) = LLVMBuildInsertValue(self.builder, aggregate.raw(), member.raw(), index as u32, UNNAMED);
        extract_lane(vector: Value<'ctx>, lane: u32) = LLVMBuildExtractElement(self.builder, vector.raw(), self.int(32, lane.into()).raw(), UNNAMED);
        extract_lane_at(vector: Value<'ctx>, lane: Value<'ctx>) = LLVMBuildExtractElement(self.builder, vector.raw(), lane.raw(), UNNAMED);
        insert_lane(vector: Value<'ctx>, lane: u32, value: Value<'ctx>) = {
            LLVMBuildInsertElement(self.builder, vector.raw(), value.raw(), self.int(32, lane.into()).raw(), UNNAMED)
        };
        splat(value: Value<'ctx>, vector: Ty<'ctx>) = {
            let (first, lanes) = (self.insert_lane(self.undefined(vector), 0, value), vector.with_element(self.int_type(32)));
            LLVMBuildShuffleVector(self.builder, first.raw(), LLVMGetPoison(vector.0), self.zero(lanes).raw(), UNNAMED)
        };
        float(ty: Ty<'ctx>, number: f64) = LLVMConstReal(ty.0, number);
        alloca(ty: Ty<'ctx>, align: u32) = aligned(LLVMBuildAlloca(self.builder, ty.0, UNNAMED), align);
        load(ty: Ty<'ctx>, address: Value<'ctx>, align: u32) = aligned(LLVMBuildLoad2(self.builder, ty.0, address.raw(), UNNAMED), align);
        store(address: Value<'ctx>, value: Value<'ctx>, align: u32) = aligned(LLVMBuildStore(self.builder, value.raw(), address.raw()), align);
        copy(to: Value<'ctx>, from: Value<'ctx>, size: Value<'ctx>, align: u32, overlap: Overlap) = {
            (if overlap == Overlap::Never { LLVMBuildMemCpy } else { LLVMBuildMemMove })(self.builder, to.raw(), align, from.raw(), align, size.raw())
        };
        fill(to: Value<'ctx>, byte: Value<'ctx>, size: Value<'ctx>, align: u32) = LLVMBuildMemSet(self.builder, to.raw(), byte.raw(), size.raw(), align);
        phi(ty: Ty<'ctx>) = LLVMBuildPhi(self.builder, ty.0, UNNAMED);
        jump(to: BasicBlock<'ctx>) = LLVMBuildBr(self.builder, to.0);
        branch(condition: Value<'ctx>, if_true: BasicBlock<'ctx>, if_false: BasicBlock<'ctx>) = LLVMBuildCondBr(self.builder, condition.raw(), if_true.0, if_false.0);
        switch(on: Value<'ctx>, cases: &[(Value<'ctx>, BasicBlock<'ctx>)], default: BasicBlock<'ctx>) = {
            let switch = LLVMBuildSwitch(self.builder, on.raw(), default.0, cases.len() as u32);
            cases.iter().for_each(|(case, to)| LLVMAddCase(switch, case.raw(), to.0));
            switch
        };
        ret(value: Option<Value<'ctx>>) = value.map_or_else(|| LLVMBuildRetVoid(self.builder), |value| LLVMBuildRet(self.builder, value.raw()));
        resume(exception: Value<'ctx>) = LLVMBuildResume(self.builder, exception.raw());
        unreachable() = LLVMBuildUnreachable(self.builder);
        cleanup_pad() = {
            let exception = self.result_type(&[self.pointer_type(), self.int_type(32)]);
            let pad = LLVMBuildLandingPad(self.builder, exception.0, ptr::null_mut(), 0, UNNAMED);
            LLVMSetCleanup(pad, 1);
            pad
        };
    }

    /// With somewhere to unwind to, this ends the block and goes on in a new one.
    pub fn call(
        &self,
        ty: Ty<'ctx>,
        callee: Value<'ctx>,
        args: &[Value<'ctx>],
        unwind: Option<BasicBlock<'ctx>>,
    ) -> Value<'ctx> {
        let (mut args, count) = (raws(args), args.len() as u32);
        let Some(unwind) = unwind else {
            return made(unsafe {
                LLVMBuildCall2(self.builder, ty.0, callee.raw(), args.as_mut_ptr(), count, UNNAMED)
            });
        };
        let next = self.add_block(made(unsafe { LLVMGetBasicBlockParent(unwind.0) }));
        let call = unsafe {
            LLVMBuildInvoke2(self.builder, ty.0, callee.raw(), args.as_mut_ptr(), count, next.0, unwind.0, UNNAMED)
        };
        self.move_to(next);
        made(call)
    }

    /// Calls the function of this name, declaring it with the types that it is given.
    pub fn call_named(
        &self,
        name: &str,
        args: &[Value<'ctx>],
        result: Ty<'ctx>,
        unwind: Option<BasicBlock<'ctx>>,
    ) -> Value<'ctx> {
        let ty = Ty::function(result, &args.iter().map(|arg| arg.ty()).collect::<Vec<_>>());
        self.call(ty, self.declare(name, ty), args, unwind)
    }

    /// An address some bytes on, with no promise that it stays in bounds.
    pub(crate) fn offset(&self, base: Value<'ctx>, bytes: i64) -> Value<'ctx> {
        self.address(self.int_type(8), base, self.int(64, bytes as u64 as u128), 0)
    }

    /// Repeats an instruction on other operands, given by position.
    pub fn repeat(
        &self,
        template: Value<'ctx>,
        operands: &[(usize, Value<'ctx>)],
        unwind: Option<BasicBlock<'ctx>>,
    ) -> Value<'ctx> {
        if template.opcode() == Some(LLVMOpcode::LLVMInvoke) {
            let mut all: Vec<_> = template.operands().collect();
            operands.iter().for_each(|&(position, value)| all[position] = value);
            let count = template.arguments().len();
            let call = self.call(template.function_type(), all[all.len() - 1], &all[..count], unwind);
            unsafe { copy_call_attributes(template.raw(), call.raw(), count as u32) };
            return call;
        }
        unsafe {
            let copy = LLVMInstructionClone(template.raw());
            operands.iter().for_each(|&(position, value)| LLVMSetOperand(copy, position as u32, value.raw()));
            LLVMInsertIntoBuilder(self.builder, copy);
            LLVMInstructionSetDebugLoc(copy, ptr::null_mut());
            made(copy)
        }
    }

    pub fn add_incoming(&self, phi: Value<'ctx>, value: Value<'ctx>, mut from: BasicBlock<'ctx>) {
        unsafe { LLVMAddIncoming(phi.raw(), &mut value.raw(), &mut from.0, 1) }
    }

    /// Does nothing to a result that was folded to a constant. The flags must suit the instruction.
    pub fn set_flags(&self, value: Value<'ctx>, wrap: Wrap) {
        let set_exact = if value.opcode() == Some(LLVMOpcode::LLVMOr) { LLVMSetIsDisjoint } else { LLVMSetExact };
        for (wanted, set) in [
            (wrap.no_unsigned, LLVMSetNUW as unsafe extern "C" fn(_, _)),
            (wrap.no_signed, LLVMSetNSW),
            (wrap.exact, set_exact),
        ] {
            if wanted && !value.is_constant() {
                unsafe { set(value.raw(), 1) }
            }
        }
    }

    pub fn set_fast_math(&self, value: Value<'ctx>, flags: u32) {
        if flags != 0 && !value.is_constant() {
            unsafe { LLVMSetFastMathFlags(value.raw(), flags) }
        }
    }
}

unsafe fn aligned(instruction: LLVMValueRef, align: u32) -> LLVMValueRef {
    unsafe { LLVMSetAlignment(instruction, align) };
    instruction
}
