//! The conventions where there is no derivative.

use std::hint::black_box;

use zymase_tests::assert_close;
use zymase_tests::modes::{grad, vjp};

#[test]
fn kinks_and_poles_at_zero_have_slope_zero() {
    let wide = |x: &[f64; 5]| x[0].abs() + x[1].sqrt() + x[2].cbrt() + x[3].hypot(x[4]);
    assert_eq!(grad(wide, &[0.0; 5]), [0.0; 5]);
    let narrow = |x: &[f32; 5]| x[0].abs() + x[1].sqrt() + x[2].cbrt() + x[3].hypot(x[4]);
    assert_eq!(grad(narrow, &[0.0; 5]), [0.0; 5]);
}

#[test]
fn steps_have_slope_zero_even_at_the_step() {
    let loss = |&x: &f64| x.floor() + (x + 0.5).round() + f64::from(x >= 2.0) + f64::from(x as i32) + 3.0 * x;
    assert_eq!(grad(loss, &2.0), 3.0);
}

#[test]
fn a_tie_passes_half_of_the_derivative_to_each_operand() {
    assert_close(&grad(|x: &[f64; 4]| x[0].max(x[1]) + x[2].min(x[3]), &[1.5; 4]), &[0.5; 4]);
    let softplus = |&z: &f32| z.max(0.0) + (-z.abs()).exp().ln_1p();
    assert_close(&grad(softplus, &0.0), &[0.5]);
}

#[test]
fn a_value_that_was_computed_and_not_chosen_contributes_nothing() {
    let loss = |&x: &f64| {
        let (root, logarithm, double) = (x.sqrt(), x.ln(), 2.0 * x);
        if x > 0.0 { root + logarithm } else { double }
    };
    for (x, slope) in [(-1.0, 2.0), (0.0, 2.0), (4.0, 0.5)] {
        assert_eq!(grad(loss, &x), slope);
    }
}

#[test]
fn an_infinite_factor_that_is_not_applied_contributes_nothing() {
    for (k, slope) in black_box([(f64::INFINITY, 3.0), (2.0, 6.0)]) {
        let loss = |x: &f64| {
            let mut y = 3.0 * x;
            if k.is_finite() {
                y *= k;
            }
            y
        };
        assert_eq!(grad(loss, &1.5), slope);
    }
}

#[test]
fn a_zero_seed_silences_an_infinite_slope_and_any_other_follows_ieee() {
    let pull_back = |dy| vjp(|&x: &f64| [x.ln(), 2.0 * x], &0.0, &dy).1;
    assert_eq!(pull_back([0.0, 1.0]), 2.0);
    assert_eq!(pull_back([1.0, 1.0]), f64::INFINITY);
}

#[test]
fn an_infinite_slope_that_meets_a_zero_gives_zero() {
    let c: f64 = black_box(0.0);
    assert_eq!(grad(|&[p, x]: &[f64; 2]| c.powf(p).sqrt() + p + x * x.sqrt(), &[4.0, 0.0]), [1.0, 0.0]);
}

#[test]
fn a_constant_exponent_works_at_zero_and_at_negative_bases() {
    for (base, exponent, slope) in [(0.0, 0, 0.0), (0.0, 1, 1.0), (0.0, 2, 0.0), (-2.0, 3, 12.0)] {
        let loss = |x: &[f64; 2]| x[0].powi(exponent) + x[1].powf(exponent.into());
        assert_eq!(grad(loss, &[base; 2]), [slope; 2], "{base} to the power {exponent}");
    }
}

#[test]
fn rounding_by_a_magic_number_has_no_slope() {
    const MAGIC: f64 = 1.5 / f64::EPSILON;
    let loss = |&[x, y]: &[f64; 2]| {
        let signed = (1.0 / f64::EPSILON).copysign(y);
        ((x + MAGIC) - MAGIC) * x + ((y + signed) - signed) * y + ((x + 1e9) - 1e9)
    };
    assert_eq!(grad(loss, &[2.3, -4.8]), [3.0, -5.0]);
}

#[test]
fn a_vec_filled_with_the_bits_of_an_active_zero() {
    let loss = |x: &f64| f64::from_bits(std::hint::black_box(vec![x.to_bits(); 4])[2]);
    assert_eq!(grad(loss, &0.0), 1.0);
}
