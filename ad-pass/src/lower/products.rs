//! Products that keep a zero tangent zero, where one test and a rare branch can do for several of them.

use crate::llvm::{Emitter, Value};
use crate::spelling::{float_bits, scalars};
use llvm_sys::LLVMOpcode::{LLVMAnd, LLVMFDiv, LLVMFMul};
use zymase_core::ir::{FastMath, FloatComparison, Math};

/// Zero lanes need care only if the slope is not an ordinary number, which one test for all lanes rules out.
pub fn scale<'ctx>(
    e: &Emitter<'ctx>,
    function: Value<'ctx>,
    math: Math,
    lanes: Value<'ctx>,
    slope: Value<'ctx>,
) -> Value<'ctx> {
    let (ty, number) = (lanes.ty(), |number| e.float(slope.ty(), number));
    let factor = if math == Math::ScaleDown { e.binary(LLVMFDiv, number(1.0), slope) } else { slope };
    let size = scalars::math(e, Math::Abs, &[factor]);
    let mut is_ordinary = e.compare_floats(FloatComparison::LESS.0, size, number(f64::INFINITY));
    if math == Math::ScaleDown {
        // A subnormal reciprocal has lost digits.
        let least = if float_bits(slope) == 32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        is_ordinary = e.binary(LLVMAnd, is_ordinary, e.compare_floats(FloatComparison::GREATER.0, size, number(least)));
    }
    let [quick, careful, done] = [(); 3].map(|()| e.add_block(function));
    e.mark_likely(e.branch(is_ordinary, quick, careful));

    e.move_to(quick);
    let plain = e.binary(LLVMFMul, lanes, e.splat(factor, ty));
    e.set_fast_math(plain, FastMath::CONTRACT.0);
    e.jump(done);
    e.move_to(careful);
    let guarded = if math == Math::ScaleDown { math } else { Math::Scale };
    let guarded = scalars::math(e, guarded, &[lanes, e.splat(slope, ty)]);
    e.jump(done);

    e.move_to(done);
    let product = e.phi(ty);
    e.add_incoming(product, plain, quick);
    e.add_incoming(product, guarded, careful);
    match math {
        Math::ScaleEither => {
            e.select(e.compare_floats(FloatComparison::EQUAL.0, slope, number(0.0)), e.zero(ty), product)
        }
        _ => product,
    }
}

/// Each lane has a slope of its own. The test changes the slope and not the product, which can then fuse with a sum.
pub fn scale_lanes<'ctx>(e: &Emitter<'ctx>, math: Math, lanes: Value<'ctx>, slopes: Value<'ctx>) -> Value<'ctx> {
    let (opcode, harmless) = if math == Math::ScaleDown { (LLVMFDiv, 1.0) } else { (LLVMFMul, 0.0) };
    let is_zero = e.compare_floats(FloatComparison::EQUAL.0, lanes, e.zero(lanes.ty()));
    let product = e.binary(opcode, lanes, e.select(is_zero, e.float(lanes.ty(), harmless), slopes));
    e.set_fast_math(product, FastMath::CONTRACT.0);
    product
}
