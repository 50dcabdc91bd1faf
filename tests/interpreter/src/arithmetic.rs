//! Operations on values alone.

use crate::datum::{Datum, fault, from_float, lanes_of, signed, to_float, wrapped};
use smallvec::smallvec;
use zymase_core::ir::{Cast, Comparison, IntOp, Math, Op, Type};

/// `None` if the operation needs more than its operands.
pub fn evaluate(op: Op, args: &[Datum], types: &[Type], result: Type) -> Option<Datum> {
    if matches!(result, Type::Lanes { .. }) && op.is_lanewise() {
        let ((ty, count), types) = (lanes_of(result), Vec::from_iter(types.iter().map(|ty| ty.lane())));
        let operands = |lane| Vec::from_iter(args.iter().map(|arg| Datum::int(arg.lane(lane))));
        let lanes = (0..count).map(|lane| evaluate(op, &operands(lane), &types, ty).map(|it| it.bits()));
        return lanes.collect::<Option<_>>().map(Datum::of_lanes);
    }
    let bits = |index: usize| args[index].bits();
    let float = |index: usize| to_float(bits(index), types[index]);
    let lanes = |index: usize| (0..lanes_of(types[index]).1).map(move |lane| args[index].lane(lane));
    let scalar = match op {
        Op::Math(math, _) => {
            let operand = |index: usize| match types.get(index) {
                Some(&ty @ Type::Int(_)) => signed(bits(index), ty) as f64,
                Some(_) => float(index),
                None => 0.0,
            };
            from_float(compute(math, [0, 1, 2].map(operand)), result)
        }
        Op::Cast(Cast::ResizeFloat) => from_float(float(0), result),
        Op::Cast(Cast::Splat) => return Some(Datum::of_lanes(smallvec![bits(0); lanes_of(result).1])),
        Op::Vector => return Some(Datum::of_lanes(args.iter().map(Datum::bits).collect())),
        Op::SumLanes => from_float(lanes(0).map(|lane| to_float(lane, result)).sum(), result),
        Op::FirstLane => lanes(0).zip(lanes(1)).find(|it| it.0 == 1).unwrap_or_else(|| fault("no lane is set")).1,
        Op::Cast(Cast::Reinterpret | Cast::Freeze) => {
            return Some(Datum::from_bytes(&args[0].to_bytes(types[0]), result));
        }
        Op::Select => return Some(args[if bits(0) == 1 { 1 } else { 2 }].clone()),
        Op::Cast(Cast::Truncate | Cast::ZeroExtend) => bits(0),
        Op::Cast(Cast::SignExtend) => signed(bits(0), types[0]) as u128,
        Op::Cast(Cast::IntToFloat { signed: true }) => from_float(signed(bits(0), types[0]) as f64, result),
        Op::Cast(Cast::IntToFloat { signed: false }) => from_float(bits(0) as f64, result),
        Op::Int(op, _) => integer(op, bits(0), bits(1), result),
        Op::CompareInts(comparison) => compare(comparison, bits(0), bits(1), types[0]).into(),
        Op::CompareFloats(comparison) => {
            let outcome = float(0).partial_cmp(&float(1)).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
            (comparison.0 & outcome != 0).into()
        }
        Op::SwapBytes => bits(0).swap_bytes() >> (128 - result.bits()),
        Op::Offset { scale, .. } => bits(0).wrapping_add_signed(signed(bits(1), types[1]) * i128::from(scale)),
        Op::Extract(at) => bits(0) >> (8 * at),
        Op::Insert(at) => bits(0) & !(wrapped(u128::MAX, types[1]) << (8 * at)) | bits(1) << (8 * at),
        Op::Lane(lane) => args[0].lane(lane as usize),
        _ => return None,
    };
    Some(Datum::int(wrapped(scalar, result)))
}

fn integer(op: IntOp, a: u128, b: u128, ty: Type) -> u128 {
    let ([x, y], shift) = ([a, b].map(|it| signed(it, ty)), b.min(127));
    match op {
        _ if op.divides() && b == 0 => fault("a division by zero"),
        IntOp::Add => a.wrapping_add(b),
        IntOp::Sub => a.wrapping_sub(b),
        IntOp::Mul => a.wrapping_mul(b),
        IntOp::UDiv => a / b,
        IntOp::SDiv => x.wrapping_div(y) as u128,
        IntOp::URem => a % b,
        IntOp::SRem => x.wrapping_rem(y) as u128,
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Xor => a ^ b,
        IntOp::Shl => a << shift,
        IntOp::LShr => a >> shift,
        IntOp::AShr => (x >> shift) as u128,
        IntOp::UMin => a.min(b),
        IntOp::UMax => a.max(b),
        IntOp::ShortenHandle | IntOp::LengthenHandle => a,
        IntOp::SMin => x.min(y) as u128,
        IntOp::SMax => x.max(y) as u128,
    }
}

fn compare(comparison: Comparison, a: u128, b: u128, ty: Type) -> bool {
    match comparison {
        Comparison::Eq => a == b,
        Comparison::ULt => a < b,
        Comparison::SLt => signed(a, ty) < signed(b, ty),
        Comparison::UGt | Comparison::SGt => compare(comparison.swapped(), b, a, ty),
        _ => !compare(comparison.negated(), a, b, ty),
    }
}

/// An `f32` operation is done in `f64` and then rounded, which gives the same bits for the basic ones.
fn compute(math: Math, [x, y, z]: [f64; 3]) -> f64 {
    use Math::*;
    match math {
        Scale | ScaleDown | ScaleEither if x == 0.0 || (math == ScaleEither && y == 0.0) => 0.0,
        Minimum | Maximum if x.is_nan() || y.is_nan() => f64::NAN,
        Add => x + y,
        Sub => x - y,
        Mul | Scale | ScaleEither => x * y,
        Div | ScaleDown => x / y,
        Rem => x % y,
        Remainder => libm::remainder(x, y),
        Neg => -x,
        Abs => x.abs(),
        CopySign => x.copysign(y),
        Fma | MulAdd => x.mul_add(y, z),
        Min | Minimum | MinimumNumber => x.min(y),
        Max | Maximum | MaximumNumber => x.max(y),
        PositiveDifference => libm::fdim(x, y),
        Floor => x.floor(),
        Ceil => x.ceil(),
        Trunc => x.trunc(),
        Round => x.round(),
        RoundEven | Rint | NearbyInt => x.round_ties_even(),
        Sqrt => x.sqrt(),
        Cbrt => x.cbrt(),
        Hypot => x.hypot(y),
        Pow | PowInt => x.powf(y),
        Ldexp => libm::ldexp(x, y as i32),
        Exp => x.exp(),
        Exp2 => x.exp2(),
        Exp10 => libm::exp10(x),
        ExpM1 => x.exp_m1(),
        Log => x.ln(),
        Log2 => x.log2(),
        Log10 => x.log10(),
        Log1p => x.ln_1p(),
        Sin => x.sin(),
        Cos => x.cos(),
        Tan => x.tan(),
        Asin => x.asin(),
        Acos => x.acos(),
        Atan => x.atan(),
        Atan2 => x.atan2(y),
        Sinh => x.sinh(),
        Cosh => x.cosh(),
        Tanh => x.tanh(),
        Asinh => libm::asinh(x),
        Acosh => libm::acosh(x),
        Atanh => libm::atanh(x),
        Erf => libm::erf(x),
        Erfc => libm::erfc(x),
        BesselJ => libm::jn(y as i32, x),
        BesselY => libm::yn(y as i32, x),
        ValueOf | Undefined | Activity | Moves => x,
        // Only a library knows which neighbour is meant.
        Neighbour => x.next_up(),
    }
}
