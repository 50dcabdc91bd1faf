//! The partial derivative of each scalar operation, written once for every mode.

use crate::ir::mode::Mode;
use crate::ir::{
    Builder, Cast, Comparison, FastMath, FloatComparison, IntOp, Math, Op, Slope, Type, Value, factors_of_ratio,
    least_normal,
};
use std::cell::Cell;
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

// What `long double` adds to the constants of `f64`.
const LN_2_REST: f64 = 2.3190468138462996e-17;
const LN_10_REST: f64 = -2.1707562233822494e-16;
const FRAC_2_SQRT_PI_REST: f64 = 1.533545961316588e-17;

/// The slope of `y = math(args)` in operand number `operand`, on which it must depend: a map, and one to apply before
/// it.
///
/// A slope may be out of range where its product with a tangent or an adjoint is not, so such a slope stays in parts.
/// The slopes of an inner derivative are differentiated in turn, so they avoid forms whose own slope would cancel.
pub fn slope(
    b: &mut Builder<'_>,
    math: Math,
    args: &[Value],
    y: Value,
    operand: usize,
    mode: Mode,
) -> (Option<Slope>, Slope) {
    use Math::*;
    use Slope::{MinusOne, One, Over, Ratio, Share, Square, Times, Weight};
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
        ((one less square $x:ident)) => {{
            let factored = f!((Mul (Sub 1.0 $x) (Add 1.0 $x)));
            if mode.is_inner { f!((if (Abs $x) LESS 0.5 then (Sub 1.0 (Mul $x $x)) else factored)) } else { factored }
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
    let before = Cell::new(None);
    let after = |first: Slope, second: Slope| {
        before.set(Some(first));
        second
    };
    let in_turn = |[first, second]: [Value; 2]| after(Times(first), Weight(second));
    let is_ordinary = |numerator: &f64| (1e-30..1e30).contains(&numerator.abs()) && ty != Type::F80;
    let last = match (math, operand) {
        (Add | ValueOf | Undefined | Neighbour, _) | (Sub | Rem | Remainder, 0) | (Fma | MulAdd, 2) => One,
        (Sub | Neg, _) => MinusOne,
        (Scale, 1) | (ScaleEither, _) => Weight(other),
        (Mul | Scale | Fma | MulAdd, _) => Times(other),
        (Div | ScaleDown, 0) => Over(other),
        (Div | ScaleDown, _) => match b.function.as_float(first).filter(is_ordinary) {
            // No second division, and nothing to save but the result.
            Some(numerator) => {
                let root = if numerator.abs() == 1.0 { y } else { f!((Mul y {numerator.abs().sqrt().recip()})) };
                after(if numerator > 0.0 { MinusOne } else { One }, Square(root))
            }
            None => after(MinusOne, Ratio(y, x)),
        },
        (Rem | Remainder, _) => {
            let quotient = f!((Round (Div (Sub y first) x)));
            let size = f!((Abs quotient));
            let second = f!((if size EQUAL {f64::INFINITY} then (Sub y first) else quotient));
            in_turn([f!((if size EQUAL {f64::INFINITY} then (Div 1.0 x) else 1.0)), second])
        }
        (Abs, _) => Times(f!((if x EQUAL 0.0 then 0.0 else (CopySign 1.0 x)))),
        (CopySign, _) => Times(f!((Mul (CopySign 1.0 x) (CopySign 1.0 other)))),
        (Min | Max | Minimum | Maximum | MinimumNumber | MaximumNumber, _) => {
            let mut are_equal =
                |pair: &[Value]| b.value_or_last(Op::CompareFloats(FloatComparison::EQUAL), pair, Type::BOOL);
            Share(are_equal(&[y, x]), are_equal(&args[..2]))
        }
        (PositiveDifference, _) => {
            let (is_tie, is_positive) = (f!((x is EQUAL other)), f!((y is GREATER 0.0)));
            let share = Share(b.arithmetic(IntOp::Or, is_tie, is_positive), is_tie);
            if operand == 0 { share } else { after(MinusOne, share) }
        }
        (Sqrt, _) => Times(f!((if y EQUAL 0.0 then 0.0 else (Div 0.5 y)))),
        (Cbrt, _) => Times(f!((if y EQUAL 0.0 then 0.0 else (Div (Div 1.0 3.0) (Mul y y))))),
        (Hypot, _) => {
            let mut numerator = f!((if y EQUAL 0.0 then 0.0 else x));
            let mut divisor = f!((if y EQUAL 0.0 then 1.0 else y));
            if mode.is_inner {
                // Each side gets operands that are harmless where it is not chosen.
                let is_larger = f!(((Abs x) is GREATER (Abs other)));
                let [zero, one] = [f!(0.0), f!(1.0)];
                let [small, large] = [b.select(is_larger, other, zero), b.select(is_larger, x, one)];
                let [sign, length] = [f!((CopySign 1.0 x)), f!((Hypot 1.0 (Div small large)))];
                [numerator, divisor] = [b.select(is_larger, sign, numerator), b.select(is_larger, length, divisor)];
            }
            in_turn(factors_of_ratio(b, numerator, divisor))
        }
        // The weight makes the slope of x^0 zero at x = 0, and leaves it differentiable in the exponent.
        (Pow, 0) => match b.function.as_float(other) {
            Some(exponent) if exponent < 0.0 => after(Weight(other), Ratio(y, x)),
            Some(1.0..) => after(Weight(other), Times(f!((Pow x (Sub other 1.0))))),
            _ => {
                let lower = f!((Pow x (Sub other 1.0)));
                let [first, second] = factors_of_power(b, y, x, lower);
                let second = f!((Mul second other));
                in_turn(factors_of_product(b, first, second))
            }
        },
        (Pow, _) => {
            let logarithm = f!((if first EQUAL 0.0 then 0.0 else (Log first)));
            in_turn(factors_of_product(b, logarithm, y))
        }
        (PowInt, _) => {
            let lowest = b.int(Type::Int(32), i128::from(i32::MIN) + 1);
            let exponent = b.arithmetic(IntOp::SMax, other, lowest);
            let lowered = b.with_constant(IntOp::Sub, exponent, 1);
            let factor = b.cast(Cast::IntToFloat { signed: true }, other, ty);
            match b.function.as_signed(other) {
                Some(2) => Times(f!((Add x x))),
                Some(1..) => after(Times(factor), Times(f!((PowInt x lowered)))),
                Some(exponent) if exponent < 0 => after(Times(factor), Ratio(y, x)),
                _ => {
                    let lower = f!((PowInt x lowered));
                    let [first, second] = factors_of_power(b, y, x, lower);
                    after(Times(first), Weight(f!((Mul second factor))))
                }
            }
        }
        (Ldexp, _) => {
            let half = b.with_constant(IntOp::AShr, other, 1);
            let rest = b.arithmetic(IntOp::Sub, other, half);
            after(Times(f!((Ldexp 1.0 half))), Times(f!((Ldexp 1.0 rest))))
        }
        (BesselJ | BesselY, _) => {
            let orders = [IntOp::Sub, IntOp::Add].map(|op| b.with_constant(op, other, 1));
            let [below, above] = orders.map(|order| b.math(math, &[x, order]));
            Times(f!((Mul 0.5 (Sub below above))))
        }
        (Exp, _) => Times(y),
        (Exp2, _) => after(Times(f!([LN_2, LN_2_REST])), Times(y)),
        (Exp10, _) => after(Times(f!([LN_10, LN_10_REST])), Times(y)),
        (ExpM1, _) => Square(f!((Exp (Mul x 0.5)))),
        (Log, _) => Over(x),
        (Log2, _) => after(Over(f!([LN_2, LN_2_REST])), Over(x)),
        (Log10, _) => after(Over(f!([LN_10, LN_10_REST])), Over(x)),
        (Log1p, _) => Over(f!((Add x 1.0))),
        (Sin, _) => Times(f!((Cos x))),
        (Cos, _) => Times(f!((Neg (Sin x)))),
        (Tan, _) => Times(f!((Add 1.0 (Mul y y)))),
        (Asin, _) => Over(f!((Sqrt (one less square x)))),
        (Acos, _) => Over(f!((Neg (Sqrt (one less square x))))),
        (Atan, _) => Square(f!((Div 1.0 (if (Abs x) GREATER 1e10 then x else (Sqrt (Add 1.0 (Mul x x))))))),
        (Atan2, _) => {
            // The radius divides twice. If `other` is too small to be divided even once, each factor takes its root.
            let radius = f!((Hypot x other));
            let size = f!((if other EQUAL 0.0 then 1.0 else (Abs other)));
            let root = f!((Sqrt (if (Div size radius) LESS {least_normal(ty)} then size else 1.0)));
            let numerator = if operand == 0 { other } else { f!((Neg other)) };
            let [first, second] = [f!((Div root radius)), f!((Div (Div numerator root) radius))];
            in_turn(factors_of_product(b, first, second))
        }
        (Sinh, _) => Times(f!((Cosh x))),
        (Cosh, _) => Times(f!((Sinh x))),
        (Tanh, _) => {
            // 1 - y² has no digits left once y is near one. `Abs` would have no slope at zero.
            let [below, size] = [f!((if x LESS 0.0 then x else (Neg x))), f!((if x LESS 0.0 then (Neg y) else y))];
            let decay = b.value(Op::Math(Exp, FastMath::APPROXIMATE), &[below], ty);
            let far = f!((Mul decay (Add 1.0 size)));
            Square(if mode.is_inner { f!((if size LESS 0.5 then (Sqrt (Sub 1.0 (Mul y y))) else far)) } else { far })
        }
        (Asinh, _) => Over(f!((Hypot x 1.0))),
        (Acosh, _) => Over(f!((Mul (Sqrt (Sub x 1.0)) (Sqrt (Add x 1.0))))),
        (Atanh, _) => Over(f!((one less square x))),
        (Erf, _) => after(Times(f!([FRAC_2_SQRT_PI, FRAC_2_SQRT_PI_REST])), Square(f!((Exp (Mul (Mul x x) {-0.5}))))),
        (Erfc, _) => {
            after(Times(f!([-FRAC_2_SQRT_PI, -FRAC_2_SQRT_PI_REST])), Square(f!((Exp (Mul (Mul x x) {-0.5})))))
        }
        (Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt | Activity | Moves, _) => Times(f!(0.0)),
    };
    (before.get(), last)
}

/// Two factors of `y / x`: `lower` and one, or where `lower` has left the range and `y` has not, `1 / x` and `y`.
fn factors_of_power(b: &mut Builder<'_>, y: Value, x: Value, lower: Value) -> [Value; 2] {
    let one = b.function.float(b.ty(y), 1.0);
    let [keeps_y, keeps_lower] = [y, lower].map(|value| is_normal(b, value));
    let needs_ratio = b.compare(Comparison::UGt, keeps_y, keeps_lower);
    let reciprocal = b.math(Math::Div, &[one, x]);
    [b.select(needs_ratio, reciprocal, lower), b.select(needs_ratio, y, one)]
}

/// The product and one, or if that is out of range, the two themselves, which are then both large or both small.
fn factors_of_product(b: &mut Builder<'_>, first: Value, second: Value) -> [Value; 2] {
    let (one, product) = (b.function.float(b.ty(first), 1.0), b.math(Math::Mul, &[first, second]));
    let fits = is_normal(b, product);
    [b.select(fits, product, first), b.select(fits, one, second)]
}

fn is_normal(b: &mut Builder<'_>, value: Value) -> Value {
    let [least, infinity] =
        [least_normal(b.ty(value)), f64::INFINITY].map(|number| b.function.float(b.ty(value), number));
    let size = b.math(Math::Abs, &[value]);
    let [low, high] = [[least, size], [size, infinity]]
        .map(|pair| b.value(Op::CompareFloats(FloatComparison::LESS), &pair, Type::BOOL));
    b.arithmetic(IntOp::And, low, high)
}
