//! The partial derivative of each scalar operation, written once for every mode.

use crate::ir::{Builder, Cast, FloatComparison, IntOp, Math, Op, Slope, Type, Value};
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

// What `long double` adds to the constants of `f64`.
const LN_2_REST: f64 = 2.3190468138462996e-17;
const LN_10_REST: f64 = -2.1707562233822494e-16;
const FRAC_2_SQRT_PI_REST: f64 = 1.533545961316588e-17;

/// The slope of `y = math(args)` in operand number `operand`, on which it must depend.
pub fn slope(b: &mut Builder<'_>, math: Math, args: &[Value], y: Value, operand: usize) -> Slope {
    use Math::*;
    use Slope::{MinusOne, One, Over, Times, Weight, When};
    let ty = b.ty(y);
    let x = args[operand];
    let other = args[(1 - operand.min(1)).min(args.len() - 1)];

    // A formula in prefix form: `(Mul x (Neg 2.0))`.
    macro_rules! f {
        ($number:literal) => { b.function.float(ty, $number) };
        ([$nearest:expr, $rest:expr]) => { if ty == Type::F80 { f!((Add {$nearest} {$rest})) } else { f!({$nearest}) } };
        ({ $number:expr }) => { b.function.float(ty, $number) };
        ($value:ident) => { $value };
        ((if $p:tt $test:ident $q:tt then $yes:tt else $no:tt)) => {{
            let (test, yes, no) = (f!(($p is $test $q)), f!($yes), f!($no));
            b.select(test, yes, no)
        }};
        (($p:tt is $test:ident $q:tt)) => {{
            let operands = [f!($p), f!($q)];
            b.value(Op::CompareFloats(FloatComparison::$test), &operands, Type::BOOL)
        }};
        (($math:ident $($operand:tt)*)) => {{
            let operands = [$(f!($operand)),*];
            b.math($math, &operands)
        }};
    }

    let first = args[0];
    match (math, operand) {
        (Add | ValueOf | Neighbour, _) | (Sub | Rem | Remainder, 0) | (Fma | MulAdd, 2) => One,
        (Sub | Neg, _) => MinusOne,
        (Scale, 1) | (ScaleEither, _) => Weight(other),
        (Mul | Scale | Fma | MulAdd, _) => Times(other),
        (Div | ScaleDown, 0) => Over(other),
        (Div, _) => match b.function.as_float(first).filter(|numerator| (1e-30..1e30).contains(&numerator.abs())) {
            // No second division, and nothing to save but the result.
            Some(numerator) => Times(f!((Mul y (Mul y {-1.0 / numerator})))),
            None => Times(f!((Neg (Div y x)))),
        },
        (ScaleDown, _) => Weight(f!((Neg (ScaleDown y x)))),
        (Rem | Remainder, _) => Times(f!((Round (Div (Sub y first) x)))),
        (Abs, _) => Times(f!((if x EQUAL 0.0 then 0.0 else (CopySign 1.0 x)))),
        (CopySign, _) => Times(f!((Mul (CopySign 1.0 x) (CopySign 1.0 other)))),
        (Min | Max | Minimum | Maximum | MinimumNumber | MaximumNumber, _) => {
            When(b.value_or_last(Op::CompareFloats(FloatComparison::EQUAL), &[y, first], Type::BOOL), operand == 0)
        }
        (PositiveDifference, 0) => When(f!((y is GREATER 0.0)), true),
        (PositiveDifference, _) => Times(f!((if y GREATER 0.0 then {-1.0} else 0.0))),
        (Sqrt, _) => Times(f!((if y EQUAL 0.0 then 0.0 else (Div 0.5 y)))),
        (Cbrt, _) => Times(f!((if y EQUAL 0.0 then 0.0 else (Div (Div 1.0 3.0) (Mul y y))))),
        (Hypot, _) => Times(f!((if y EQUAL 0.0 then 0.0 else (Div x y)))),
        // The scaling makes the slope of x^0 zero at x = 0, and leaves it differentiable in the exponent.
        (Pow, 0) => Times(f!((Scale other (Pow x (Sub other 1.0))))),
        (Pow, _) => Times(f!((if first EQUAL 0.0 then 0.0 else (Mul y (Log first))))),
        (PowInt, _) => {
            let lowest = b.int(Type::Int(32), i128::from(i32::MIN) + 1);
            let exponent = b.arithmetic(IntOp::SMax, other, lowest);
            let lowered = b.with_constant(IntOp::Sub, exponent, 1);
            let factor = b.cast(Cast::IntToFloat { signed: true }, other, ty);
            match b.function.as_signed(other) {
                Some(2) => Times(f!((Add x x))),
                _ => Times(f!((Scale factor (PowInt x lowered)))),
            }
        }
        (Ldexp, _) => Times(f!((Ldexp 1.0 other))),
        (BesselJ | BesselY, _) => {
            let orders = [IntOp::Sub, IntOp::Add].map(|op| b.with_constant(op, other, 1));
            let [below, above] = orders.map(|order| b.math(math, &[x, order]));
            Times(f!((Mul 0.5 (Sub below above))))
        }
        (Exp, _) => Times(y),
        (Exp2, _) => Times(f!((Mul y [LN_2, LN_2_REST]))),
        (Exp10, _) => Times(f!((Mul y [LN_10, LN_10_REST]))),
        (ExpM1, _) => Times(f!((Exp x))),
        (Log, _) => Over(x),
        (Log2, _) => Over(f!((Mul x [LN_2, LN_2_REST]))),
        (Log10, _) => Over(f!((Mul x [LN_10, LN_10_REST]))),
        (Log1p, _) => Over(f!((Add x 1.0))),
        (Sin, _) => Times(f!((Cos x))),
        (Cos, _) => Times(f!((Neg (Sin x)))),
        (Tan, _) => Times(f!((Add 1.0 (Mul y y)))),
        (Asin, _) => Over(f!((Sqrt (Mul (Sub 1.0 x) (Add 1.0 x))))),
        (Acos, _) => Over(f!((Neg (Sqrt (Mul (Sub 1.0 x) (Add 1.0 x)))))),
        (Atan, _) => Over(f!((Add 1.0 (Mul x x)))),
        (Atan2, _) => {
            // Squaring the operands would overflow long before the slope underflows.
            let radius = f!((Hypot x other));
            let size = f!((Div (Div other radius) radius));
            Times(if operand == 0 { size } else { f!((Neg size)) })
        }
        (Sinh, _) => Times(f!((Cosh x))),
        (Cosh, _) => Times(f!((Sinh x))),
        (Tanh, _) => Times(f!((Mul (Sub 1.0 y) (Add 1.0 y)))),
        (Asinh, _) => Over(f!((Hypot x 1.0))),
        (Acosh, _) => Over(f!((Mul (Sqrt (Sub x 1.0)) (Sqrt (Add x 1.0))))),
        (Atanh, _) => Over(f!((Mul (Sub 1.0 x) (Add 1.0 x)))),
        (Erf, _) => Times(f!((Mul [FRAC_2_SQRT_PI, FRAC_2_SQRT_PI_REST] (Exp (Neg (Mul x x)))))),
        (Erfc, _) => Times(f!((Mul [-FRAC_2_SQRT_PI, -FRAC_2_SQRT_PI_REST] (Exp (Neg (Mul x x)))))),
        (Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt, _) => Times(f!(0.0)),
    }
}
