//! The calls that stand for operations while LLVM must not see them.

use super::{float_bits, mark_pure};
use crate::llvm::{Emitter, Ty, Value};
use llvm_sys::LLVMOpcode::LLVMFCmp;
use zymase_core::ir::{FloatComparison, IntOp, Math, Wrap};

pub const EXACT: Wrap = Wrap { exact: true, no_signed: false, no_unsigned: false };

/// The name of a shield says what is behind it.
#[derive(Clone, Copy)]
pub enum Shield<'a> {
    Intrinsic(&'a str),
    Compare(u8),
    /// A comparison in a formula of ours, whose derivative is right on either side.
    Meant(u8),
    Bits,
    /// Bits whose tests an inner derivative has already looked at.
    MeantBits,
    /// A `copysign` in an inner derivative, likewise.
    MeantSign,
    /// The distance between two pointers, in items. LLVM would count in bytes, and lose where the items start.
    Distance,
    /// One of our own operations.
    Math(Math),
    /// One of those that [resize a handle](IntOp::resizes_handle).
    Handle(IntOp),
}

impl<'a> Shield<'a> {
    pub fn name(self, float_bits: u32) -> String {
        match self {
            Shield::Intrinsic(name) => format!("zymase.intrinsic.{name}"),
            Shield::Compare(predicate) => format!("zymase.compare.{predicate}.f{float_bits}"),
            Shield::Meant(predicate) => format!("zymase.meant.{predicate}.f{float_bits}"),
            Shield::Bits => format!("zymase.bits.f{float_bits}"),
            Shield::MeantBits => format!("zymase.meant_bits.f{float_bits}"),
            Shield::MeantSign => format!("zymase.meant_sign.f{float_bits}"),
            Shield::Distance => "zymase.distance.i64".to_owned(),
            Shield::Math(math) => format!("zymase.math.{}.f{float_bits}", math.name()),
            Shield::Handle(IntOp::ShortenHandle) => "zymase.handle.shorten".to_owned(),
            Shield::Handle(_) => "zymase.handle.lengthen".to_owned(),
        }
    }

    pub fn named(name: &'a str) -> Option<Self> {
        let (kind, rest) = name.strip_prefix("zymase.")?.split_once('.')?;
        let detail = rest.split('.').next()?;
        match kind {
            "intrinsic" => Some(Shield::Intrinsic(rest)),
            "compare" => detail.parse().ok().map(Shield::Compare),
            "meant" => detail.parse().ok().map(Shield::Meant),
            "bits" => Some(Shield::Bits),
            "meant_bits" => Some(Shield::MeantBits),
            "meant_sign" => Some(Shield::MeantSign),
            "handle" if detail == "shorten" => Some(Shield::Handle(IntOp::ShortenHandle)),
            "handle" => Some(Shield::Handle(IntOp::LengthenHandle)),
            "distance" => Some(Shield::Distance),
            "math" => Math::ALL.iter().copied().find(|math| math.name() == detail).map(Shield::Math),
            _ => None,
        }
    }
}

/// A float as an integer, behind [`Shield::Bits`].
pub fn bits_of<'ctx>(e: &Emitter<'ctx>, float: Value<'ctx>) -> Value<'ctx> {
    behind(e, Shield::Bits, &[float], e.int_type(float_bits(float)))
}

/// A comparison behind [`Shield::Meant`].
pub fn meant<'ctx>(e: &Emitter<'ctx>, comparison: FloatComparison, operands: [Value<'ctx>; 2]) -> Value<'ctx> {
    behind(e, Shield::Meant(comparison.0), &operands, e.int_type(1))
}

pub fn behind<'ctx>(e: &Emitter<'ctx>, shield: Shield<'_>, floats: &[Value<'ctx>], result: Ty<'ctx>) -> Value<'ctx> {
    let call = e.call_named(&shield.name(float_bits(floats[0])), floats, result, None);
    call.callee().into_iter().for_each(mark_pure);
    call
}

/// Puts all of a function's comparisons of floats behind that shield.
pub fn mean_comparisons<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>) {
    let is_test = |it: &Value<'ctx>| it.opcode() == Some(LLVMFCmp) && it.operand(0).ty().is_float();
    for test in function.instructions().filter(is_test).collect::<Vec<_>>() {
        e.move_before(test);
        test.replace_uses(meant(e, FloatComparison(test.float_predicate()), [0, 1].map(|index| test.operand(index))));
        test.erase();
    }
}

pub fn is_meant(instruction: Value<'_>) -> bool {
    instruction.callee().is_some_and(|callee| {
        matches!(Shield::named(&callee.name()), Some(Shield::Meant(_) | Shield::MeantBits | Shield::MeantSign))
    })
}
