//! Operations on scalars as LLVM writes them.

use super::operations::{Operation, Spelling};
use super::{float_bits, mark_pure};
use crate::llvm::{Emitter, Shape, Ty, Value};
use llvm_sys::LLVMIntPredicate::{self, *};
use llvm_sys::LLVMOpcode::{self, *};
use zymase_core::ir::{Cast, Comparison, FastMath, FloatComparison, IntOp, Math, Type, Wrap};

pub const INT_OPCODES: &[(IntOp, LLVMOpcode)] = &[
    (IntOp::Add, LLVMAdd),
    (IntOp::Sub, LLVMSub),
    (IntOp::Mul, LLVMMul),
    (IntOp::UDiv, LLVMUDiv),
    (IntOp::SDiv, LLVMSDiv),
    (IntOp::URem, LLVMURem),
    (IntOp::SRem, LLVMSRem),
    (IntOp::And, LLVMAnd),
    (IntOp::Or, LLVMOr),
    (IntOp::Xor, LLVMXor),
    (IntOp::Shl, LLVMShl),
    (IntOp::LShr, LLVMLShr),
    (IntOp::AShr, LLVMAShr),
];

pub const FLOAT_OPCODES: &[(Math, LLVMOpcode)] = &[
    (Math::Add, LLVMFAdd),
    (Math::Sub, LLVMFSub),
    (Math::Mul, LLVMFMul),
    (Math::Div, LLVMFDiv),
    (Math::Rem, LLVMFRem),
];

pub const COMPARISONS: &[(Comparison, LLVMIntPredicate)] = &[
    (Comparison::Eq, LLVMIntEQ),
    (Comparison::Ne, LLVMIntNE),
    (Comparison::ULt, LLVMIntULT),
    (Comparison::ULe, LLVMIntULE),
    (Comparison::UGt, LLVMIntUGT),
    (Comparison::UGe, LLVMIntUGE),
    (Comparison::SLt, LLVMIntSLT),
    (Comparison::SLe, LLVMIntSLE),
    (Comparison::SGt, LLVMIntSGT),
    (Comparison::SGe, LLVMIntSGE),
];

pub fn llvm_type<'ctx>(e: &Emitter<'ctx>, ty: Type) -> Ty<'ctx> {
    match ty {
        Type::Int(bits) => e.int_type(bits),
        Type::F32 | Type::F64 | Type::F80 => e.float_type(ty.bits()),
        Type::Ptr => e.pointer_type(),
        Type::Lanes { count, .. } => llvm_type(e, ty.lane()).vector_of(count.into()),
    }
}

/// The same bits as another type of the same size.
pub fn reinterpret<'ctx>(e: &Emitter<'ctx>, value: Value<'ctx>, to: Ty<'ctx>) -> Value<'ctx> {
    let as_addresses = |ty: Ty<'ctx>| match ty.shape() {
        Shape::Pointer => Some(e.int_type(64)),
        Shape::Vector(element) if matches!(element.shape(), Shape::Pointer) => Some(ty.with_element(e.int_type(64))),
        _ => None,
    };
    if value.ty() == to {
        return value;
    }
    let bits = as_addresses(value.ty()).map_or(value, |ints| e.cast(LLVMPtrToInt, value, ints));
    let bits = e.cast(LLVMBitCast, bits, as_addresses(to).unwrap_or(to));
    if bits.ty() == to { bits } else { e.cast(LLVMIntToPtr, bits, to) }
}

pub fn cast<'ctx>(e: &Emitter<'ctx>, cast: Cast, value: Value<'ctx>, to: Type) -> Value<'ctx> {
    let opcode = match cast {
        Cast::Truncate => LLVMTrunc,
        Cast::ZeroExtend => LLVMZExt,
        Cast::SignExtend => LLVMSExt,
        Cast::ResizeFloat if to.lane() == Type::F32 || float_bits(value) == 80 => LLVMFPTrunc,
        Cast::ResizeFloat => LLVMFPExt,
        Cast::IntToFloat { signed: true } => LLVMSIToFP,
        Cast::IntToFloat { signed: false } => LLVMUIToFP,
        Cast::Reinterpret => return reinterpret(e, value, llvm_type(e, to)),
        Cast::Freeze => return e.freeze(value),
        Cast::Splat => return e.splat(value, llvm_type(e, to)),
    };
    e.cast(opcode, value, llvm_type(e, to))
}

pub fn integer<'ctx>(e: &Emitter<'ctx>, op: IntOp, wrap: Wrap, args: &[Value<'ctx>]) -> Value<'ctx> {
    let Some(&(_, opcode)) = INT_OPCODES.iter().find(|row| row.0 == op) else {
        return e.call_named(
            &format!("llvm.{op:?}.{}", args[0].ty().suffix()).to_lowercase(),
            args,
            args[0].ty(),
            None,
        );
    };
    let result = e.binary(opcode, args[0], args[1]);
    e.set_flags(result, wrap);
    result
}

pub fn compare<'ctx>(e: &Emitter<'ctx>, comparison: Comparison, a: Value<'ctx>, b: Value<'ctx>) -> Value<'ctx> {
    e.compare_ints(COMPARISONS.iter().find(|row| row.0 == comparison).expect("the table is complete").1, a, b)
}

pub fn extract<'ctx>(e: &Emitter<'ctx>, whole: (Value<'ctx>, Type), offset: u32, part: Type) -> Value<'ctx> {
    let shifted = e.binary(LLVMLShr, whole.0, e.int(whole.1.bits(), (8 * offset).into()));
    e.cast(LLVMTrunc, shifted, llvm_type(e, part))
}

pub fn insert<'ctx>(
    e: &Emitter<'ctx>,
    whole: (Value<'ctx>, Type),
    offset: u32,
    part: (Value<'ctx>, Type),
) -> Value<'ctx> {
    let place =
        |bytes| e.binary(LLVMShl, e.cast(LLVMZExt, bytes, whole.0.ty()), e.int(whole.1.bits(), (8 * offset).into()));
    let ones = |ty: Type| e.cast(LLVMSExt, e.int(1, 1), llvm_type(e, ty));
    let others = e.binary(LLVMXor, place(ones(part.1)), ones(whole.1));
    e.binary(LLVMOr, e.binary(LLVMAnd, whole.0, others), place(part.0))
}

pub fn math<'ctx>(e: &Emitter<'ctx>, math: Math, args: &[Value<'ctx>]) -> Value<'ctx> {
    let (ty, bits) = (args[0].ty(), float_bits(args[0]));
    let Operation { spelling, name, .. } = Operation::of(math);
    match spelling {
        Spelling::Instruction => FLOAT_OPCODES
            .iter()
            .find(|row| row.0 == math)
            .map_or_else(|| e.negate(args[0]), |row| e.binary(row.1, args[0], args[1])),
        Spelling::Intrinsic => e.call_named(
            &format!("llvm.{name}.{}{}", ty.suffix(), if math.takes_exponent() { ".i32" } else { "" }),
            args,
            ty,
            None,
        ),
        Spelling::Libm => {
            let call = e.call_named(&format!("{name}{}", libm_suffix(bits)), args, ty, None);
            call.callee().into_iter().for_each(mark_pure);
            call
        }
        Spelling::Ours if matches!(math, Math::BesselJ | Math::BesselY) => {
            let name = format!("{}n{}", if math == Math::BesselJ { 'j' } else { 'y' }, libm_suffix(bits));
            e.call_named(&name, &[args[1], args[0]], ty, None)
        }
        Spelling::Ours if math.is_annotation() => args[0],
        Spelling::Ours => {
            let product = e.binary(if math == Math::ScaleDown { LLVMFDiv } else { LLVMFMul }, args[0], args[1]);
            e.set_fast_math(product, FastMath::CONTRACT.0);
            let guards = if math == Math::ScaleEither { args } else { &args[..1] };
            guards.iter().fold(product, |product, &guard| {
                e.select(e.compare_floats(FloatComparison::EQUAL.0, guard, e.zero(ty)), e.zero(ty), product)
            })
        }
    }
}

fn libm_suffix(float_bits: u32) -> &'static str {
    match float_bits {
        32 => "f",
        80 => "l",
        _ => "",
    }
}
