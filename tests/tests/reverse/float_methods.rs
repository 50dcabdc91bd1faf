//! Every float method of std, in both widths, against its derivative in closed form.

use std::f64::consts::{LN_2, LN_10, PI};

use zymase_tests::modes::{grad, value_and_grad_within};
use zymase_tests::{NARROW, WIDE, assert_close, is_close};

const ANY: &[[f64; 2]] = &[[0.7, 1.9], [-2.3, 0.6], [3.4, -1.3], [-0.2, -0.9]];
const POSITIVE: &[[f64; 2]] = &[[0.7, 1.9], [2.3, 0.6]];
const WITHIN_ONE: &[[f64; 2]] = &[[0.7, 0.0], [-0.3, 0.0], [0.0, 0.0]];
const ABOVE_ONE: &[[f64; 2]] = &[[1.2, 0.0], [5.0, 0.0]];

/// A method's spelling, where to try it, and its slopes.
type Row = (&'static str, &'static [[f64; 2]], fn([f64; 2]) -> [f64; 2]);

/// One test for each width. All rows go through one derivative, which chooses a row at run time.
macro_rules! table {
    ($narrow:ident, $wide:ident, $($rows:tt)+) => {
        table!(@test $narrow, f32, NARROW, $($rows)+);
        table!(@test $wide, f64, WIDE, $($rows)+);
    };
    (@test $name:ident, $float:ident, $tolerance:ident,
     |$x:ident, $y:ident| $($points:ident: $method:expr => [$dx:expr, $dy:expr],)+) => {
        #[test]
        #[allow(deprecated, unused_variables, clippy::unnecessary_cast)]
        fn $name() {
            type Float = $float;
            fn method(row: usize, &[$x, $y]: &[Float; 2]) -> Float {
                let mut rows = 0..;
                $(if rows.next() == Some(row) { return $method; })+
                unreachable!()
            }
            let rows: &[Row] = &[$((stringify!($method), $points, |[$x, $y]| [$dx, $dy])),+];
            let mut failures = Vec::new();
            for (row, (name, points, slopes)) in rows.iter().enumerate() {
                for point in points.iter().map(|point| point.map(|value| value as Float)) {
                    let between_modes = if name.contains("as f32") { f32::EPSILON.into() } else { 0.0 };
                    let (value, [dx, dy]) = value_and_grad_within(|point| method(row, point), &point, between_modes);
                    let [expected_dx, expected_dy] = slopes(point.map(f64::from));
                    let found = [value, dx, dy].map(f64::from);
                    let expected = [method(row, &point).into(), expected_dx, expected_dy];
                    if !found.iter().zip(expected).all(|(&found, expected)| is_close(found, expected, $tolerance)) {
                        failures.push(format!("{name} at {point:?}: found {found:?}, expected {expected:?}"));
                    }
                }
            }
            assert!(failures.is_empty(), "\n{}", failures.join("\n"));
        }
    };
}

table! {
    arithmetic_in_f32, arithmetic_in_f64, |x, y|
    ANY: x + y => [1.0, 1.0],
    ANY: x - y => [1.0, -1.0],
    ANY: x * y => [y, x],
    ANY: x / y => [1.0 / y, -x / (y * y)],
    ANY: x % y => [1.0, -(x / y).trunc()],
    ANY: -x => [-1.0, 0.0],
    ANY: x.recip() => [-1.0 / (x * x), 0.0],
    ANY: x.mul_add(y, x) => [y + 1.0, x],
    ANY: x.div_euclid(y) => [0.0, 0.0],
    ANY: x.rem_euclid(y) => [1.0, -x.div_euclid(y)],
    ANY: x.midpoint(y) => [0.5, 0.5],
    ANY: x.to_degrees() => [180.0 / PI, 0.0],
    ANY: x.to_radians() => [PI / 180.0, 0.0],
    ANY: (x as f32 * 2.0 + y as f32) as Float => [2.0, 1.0],
    ANY: (x as f64 * y as f64) as Float => [y, x],

    ANY: x.abs() => [x.signum(), 0.0],
    ANY: x.abs_sub(y) => [f64::from(x > y), -f64::from(x > y)],
    ANY: x.signum() * y => [0.0, x.signum()],
    ANY: x.copysign(y) => [x.signum() * y.signum(), 0.0],
    ANY: x.max(y) => [f64::from(x > y), f64::from(x < y)],
    ANY: x.min(y) => [f64::from(x < y), f64::from(x > y)],
    ANY: x.clamp(y - 1.5, y + 1.5) => [f64::from((x - y).abs() < 1.5), f64::from((x - y).abs() > 1.5)],

    ANY: x.floor() * y => [0.0, x.floor()],
    ANY: x.ceil() * y => [0.0, x.ceil()],
    ANY: x.round() * y => [0.0, x.round()],
    ANY: x.round_ties_even() * y => [0.0, x.round()],
    ANY: x.trunc() * y => [0.0, x.trunc()],
    ANY: x.fract() => [1.0, 0.0],
    ANY: x as i32 as Float * y => [0.0, x.trunc()],
}

table! {
    functions_in_f32, functions_in_f64, |x, y|
    ANY: x.powi(3) => [3.0 * x * x, 0.0],
    ANY: x.powi(-2) => [-2.0 / (x * x * x), 0.0],
    ANY: x.powi(y as i32) => [y.trunc() * x.powi(y as i32 - 1), 0.0],
    POSITIVE: x.powf(y) => [y * x.powf(y - 1.0), x.powf(y) * x.ln()],
    POSITIVE: x.sqrt() => [0.5 / x.sqrt(), 0.0],
    ANY: x.cbrt() => [x.cbrt() / (3.0 * x), 0.0],
    ANY: x.hypot(y) => [x / x.hypot(y), y / x.hypot(y)],

    ANY: x.exp() => [x.exp(), 0.0],
    ANY: x.exp2() => [x.exp2() * LN_2, 0.0],
    ANY: x.exp_m1() => [x.exp(), 0.0],
    ANY: Float::powf(10.0, x) => [f64::powf(10.0, x) * LN_10, 0.0],
    POSITIVE: x.ln() => [1.0 / x, 0.0],
    POSITIVE: x.ln_1p() => [1.0 / (1.0 + x), 0.0],
    POSITIVE: x.log2() => [1.0 / (x * LN_2), 0.0],
    POSITIVE: x.log10() => [1.0 / (x * LN_10), 0.0],
    POSITIVE: x.log(y) => [1.0 / (x * y.ln()), -x.ln() / (y * y.ln() * y.ln())],

    ANY: x.sin() => [x.cos(), 0.0],
    ANY: x.cos() => [-x.sin(), 0.0],
    ANY: x.tan() => [1.0 / (x.cos() * x.cos()), 0.0],
    ANY: x.sin_cos().0 + y * x.sin_cos().1 => [x.cos() - y * x.sin(), x.cos()],
    WITHIN_ONE: x.asin() => [1.0 / (1.0 - x * x).sqrt(), 0.0],
    WITHIN_ONE: x.acos() => [-1.0 / (1.0 - x * x).sqrt(), 0.0],
    ANY: x.atan() => [1.0 / (1.0 + x * x), 0.0],
    ANY: x.atan2(y) => [y / (x * x + y * y), -x / (x * x + y * y)],

    ANY: x.sinh() => [x.cosh(), 0.0],
    ANY: x.cosh() => [x.sinh(), 0.0],
    ANY: x.tanh() => [1.0 / (x.cosh() * x.cosh()), 0.0],
    ANY: x.asinh() => [1.0 / (x * x + 1.0).sqrt(), 0.0],
    ABOVE_ONE: x.acosh() => [1.0 / (x * x - 1.0).sqrt(), 0.0],
    WITHIN_ONE: x.atanh() => [1.0 / (1.0 - x * x), 0.0],
}

table! {
    bit_level_methods_in_f32, bit_level_methods_in_f64, |x, y|
    ANY: Float::from_bits(x.to_bits()) * y => [y, x],
    ANY: Float::from_le_bytes(x.to_le_bytes()) * y => [y, x],
    ANY: Float::from_be_bytes(x.to_be_bytes()) * y => [y, x],
    ANY: Float::from_ne_bytes(x.to_ne_bytes()) * y => [y, x],
    ANY: x.next_up() => [1.0, 0.0],
    ANY: x.next_down() => [1.0, 0.0],
    ANY: if x.total_cmp(&y).is_gt() { x } else { y } => [f64::from(x > y), f64::from(x < y)],
    ANY: if x.is_sign_negative() || y.is_sign_positive() { x } else { 0.0 } => [f64::from(x < 0.0 || y > 0.0), 0.0],
    ANY: if x.is_nan() || x.is_infinite() || x.is_subnormal() { x } else { y } => [0.0, 1.0],
    ANY: if x.is_finite() && x.is_normal() && x.classify() == y.classify() { x } else { y } => [1.0, 0.0],
}

/// std computes `asinh` from `abs` and `copysign`, whose slopes at zero would hide its own.
#[test]
fn odd_functions_have_slope_one_at_zero() {
    let loss = |x: &[f64; 6]| x[0].asinh() + x[1].atanh() + x[2].sinh() + x[3].tanh() + x[4].exp_m1() + x[5].ln_1p();
    assert_close(&grad(loss, &[0.0; 6]), &[1.0; 6]);
}
