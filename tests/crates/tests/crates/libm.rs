//! The `libm` crate, whose functions work on the bits of their arguments and so need rules.

use zymase_tests::modes::grad;
use zymase_tests::sweep::check_curvatures;
use zymase_tests::{NARROW, assert_agrees_with_differences, assert_within};

/// Gives each function its own entry of the argument, so that a wrong slope points at its function.
macro_rules! sum_of {
    ($x:ident; $($unary:ident)*; $($binary:ident)*) => {{
        let mut entries = $x.iter().copied();
        let mut next = || entries.next().unwrap();
        0.0 $(+ libm::$unary(next()))* $(+ libm::$binary(next(), next()))*
    }};
}

fn point(count: u32) -> Vec<f64> {
    (0..count).map(|index| 0.3 + 0.017 * f64::from(index)).collect()
}

#[test]
fn elementary_functions() {
    fn loss(x: &[f64]) -> f64 {
        sum_of!(x; exp exp2 exp10 expm1 log log2 log10 log1p sqrt cbrt sin cos tan asin acos atan
            sinh cosh tanh asinh atanh fabs floor; pow atan2 hypot fmax fmin copysign fmod)
    }
    assert_agrees_with_differences!(loss, point(37));
}

#[test]
fn special_functions() {
    fn loss(x: &[f64]) -> f64 {
        sum_of!(x; erf erfc lgamma tgamma j0 j1 y0 y1;)
    }
    assert_agrees_with_differences!(loss, point(8));
}

#[test]
fn functions_with_integer_operands_or_two_results() {
    fn loss(x: &[f64]) -> f64 {
        let ((sine, cosine), (fraction, exponent)) = (libm::sincos(x[0]), libm::frexp(x[1]));
        sine * cosine + libm::ldexp(fraction, exponent + 2) + libm::modf(x[2]).0 + libm::fma(x[3], x[4], x[5])
    }
    assert_agrees_with_differences!(loss, point(6));
}

#[test]
fn narrow_functions() {
    let x: Vec<f32> = point(12).into_iter().map(|value| value as f32).collect();
    let gradient = grad(|x: &Vec<f32>| sum_of!(x; expf logf sinf cosf tanhf sqrtf erff lgammaf; powf atan2f), &x);
    let wide = |x: &[f64]| sum_of!(x; exp log sin cos tanh sqrt erf lgamma; pow atan2);
    assert_within(&gradient, &zymase_tests::differences::gradient(wide, &point(12)), NARROW);
}

#[test]
fn gamma_and_bessel_functions_at_whole_arguments() {
    let loss = |case, x: &[f64]| match case {
        0 => libm::lgamma(x[0]) + 2.0 * libm::tgamma(x[0]) + 3.0 * libm::lgamma(-x[0] - 0.5),
        1 => libm::j0(x[0] - 1.0) + 2.0 * libm::j1(x[0] - 1.0) + 3.0 * libm::jn(2, x[0] - 1.0),
        _ => libm::y0(x[0]) + 2.0 * libm::y1(x[0]) + 3.0 * libm::yn(2, x[0]),
    };
    check_curvatures(loss, 3, &[[1.0], [2.0], [3.0], [9.0]]);
    assert_within(&grad(|x: &[f64; 2]| libm::remquo(x[0], x[1]).0, &[2.3, 1.0]), &[1.0, -2.0], 0.0);
    let narrow = |&x: &f32| libm::lgammaf(x) + libm::tgammaf(x) + libm::j1f(x - 1.0);
    assert_within(&grad(narrow, &1.0), &[0.5 - 2.0 * std::f64::consts::EULER_GAMMA], NARROW);
}
