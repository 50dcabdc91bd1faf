//! Stochastic rounding, for an `f32` sum in the own memory of a GPU's thread, which has nowhere to spill.
//!
//! Like terms round the same way, so the error of a plain sum grows with their number. If each addition rounds up as
//! often as its remainder calls for, the error grows with the root of that. An exact addition stays exact.

use crate::ir::*;

const EXPONENT: i128 = 0x7f80_0000;
const MAGNITUDE: i128 = 0x7fff_ffff;

/// Up to half a unit in the last place of 1.0, either way.
pub(super) fn noise(b: &mut Builder<'_>, random_bits: Value) -> Value {
    let high = b.with_constant(IntOp::LShr, random_bits, 32);
    let high = b.resize(high, Type::F32.as_int());
    let number = b.cast(Cast::IntToFloat { signed: true }, high, Type::F32);
    let scale = b.function.float(Type::F32, f64::from(f32::EPSILON) / 2f64.powi(32));
    b.math(Math::Mul, &[number, scale])
}

/// With no `noise`, it rounds to the nearest.
pub(super) fn add(b: &mut Builder<'_>, access: Access, [address, amount]: [Value; 2], noise: Option<Value>) {
    let Some(noise) = noise else { return b.add_to_shadow(access, address, amount) };
    let held = b.value(Op::Load(access), &[address], Type::F32);
    let nearest = b.math(Math::Add, &[held, amount]);
    let gained = b.math(Math::Sub, &[nearest, held]);
    let remainder = b.math(Math::Sub, &[amount, gained]);

    let [power, size] = [(nearest, EXPONENT), (remainder, MAGNITUDE)].map(|(float, mask)| {
        let bits = b.as_int(float);
        b.with_constant(IntOp::And, bits, mask)
    });
    // Zero wraps around, and the remainder of an infinite sum is no smaller than it.
    let [power_less_one, size_less_one] = [power, size].map(|bits| b.with_constant(IntOp::Sub, bits, 1));
    let has_rounded = b.compare(Comparison::ULt, size_less_one, power_less_one);

    let power = b.reinterpret(power, Type::F32);
    let noise = b.math(Math::Mul, &[power, noise]);
    let nudge = b.math(Math::Add, &[remainder, noise]);
    let nudge = b.value_or_zero(has_rounded, nudge);
    let sum = b.math(Math::Add, &[nearest, nudge]);
    b.effect(Op::Store(access), &[address, sum]);
}
