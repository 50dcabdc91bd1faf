//! Rounding by adding and then subtracting a number whose last bit is worth one, as SIMD and libm code does.
//!
//! Step by step its slope is one, but the function that it computes has none.

use crate::ir::*;

/// For `(x + m) - m`, whether `m` makes it a rounding. `None` for any other instruction.
pub fn is_rounding(b: &mut Builder<'_>, last: &InstData) -> Option<Value> {
    let function = &*b.function;
    let (sum, taken) = (function.def_inst(last.args[0])?, *last.args.get(1)?);
    let added = match sum.op {
        Op::Math(Math::Add, _) => &sum.args[..],
        Op::Math(Math::Fma | Math::MulAdd, _) => &sum.args[2..],
        _ => return None,
    };
    let cancels = |&added: &Value| match last.op {
        Op::Math(Math::Sub, _) => added == taken,
        Op::Math(Math::Add, _) => function.as_float(added).zip(function.as_float(taken)).is_some_and(|(a, b)| a == -b),
        _ => false,
    };
    // The number may have been given the sign of `x`. Compensated sums have this shape too, with other operands.
    let may_be_magic = function.def_inst(taken).map_or(function.as_float(taken).is_some(), |inst| {
        matches!(inst.op, Op::Cast(Cast::Reinterpret) | Op::Select | Op::Math(Math::CopySign, _))
    });
    if !may_be_magic || !added.iter().any(cancels) {
        return None;
    }
    let ty = b.ty(taken);
    let unit = match ty {
        Type::F32 => 1.0 / f64::from(f32::EPSILON),
        Type::F80 => (1u64 << 63) as f64,
        _ => 1.0 / f64::EPSILON,
    };
    let size = b.math(Math::Abs, &[taken]);
    let [plain, centred] = [unit, 1.5 * unit].map(|magic| {
        let magic = b.function.float(ty, magic);
        b.value(Op::CompareFloats(FloatComparison::EQUAL), &[size, magic], Type::BOOL)
    });
    Some(b.arithmetic(IntOp::Or, plain, centred))
}
