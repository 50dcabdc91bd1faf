//! Floats of 16 bits. The points and the results are exact in both formats, so the slopes are those of the formulas.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use zymase_tests::modes::grad;
use zymase_tests::pairs::check_pairs;
use zymase_tests::{NARROW, assert_close, assert_panics};

#[test]
fn casts_and_arithmetic_in_every_mode() {
    let loss = |x: &Vec<f64>| {
        let (a, b) = (f16::from_f64(x[0]), f16::from_f32(x[1] as f32));
        let stored: Vec<bf16> = x.iter().map(|&x| bf16::from_f64(x)).collect();
        (a * a * -b).to_f64() + f64::from((stored[2] * stored[0] + stored[3] / stored[1]).to_f32())
    };
    // The loss is -a² b + c a + d / b, and c equals a.
    let point = vec![1.5, 2.0, 1.5, 0.0];
    assert_close(&zymase::grad(loss, &point), &[-4.5, -2.25, 1.5, 0.5]);
    check_pairs(loss, &point, &vec![1.0, 2.0, 4.0, 8.0], &[-6.0, -5.0, 1.0, -0.5], NARROW);
}

#[test]
fn slices_sums_and_ties() {
    let loss = |x: &[f32]| {
        let mut short = vec![f16::ZERO; x.len()];
        short.convert_from_f32_slice(x);
        short.reverse();
        short[1] = f16::ONE;
        let weighted: f32 = short.to_f32_vec().iter().zip(1_u8..).map(|(x, weight)| x * f32::from(weight)).sum();
        weighted + (short.iter().sum::<f16>() + short[0].max(short[2])).to_f32()
    };
    // All but one are equal, and that one rounds to them.
    let mut point = [0.0; 11];
    point[4] = 1e-12;
    assert_close(&grad(loss, &point[..]), &[12.0, 11.0, 10.0, 9.0, 8.0, 7.0, 6.0, 5.0, 4.5, 0.0, 2.5]);
}

#[test]
fn changed_bits_and_too_many_equal_values_are_refused() {
    let loss = |case: usize, x: f32| match case {
        0 => f16::from_bits(f16::from_f32(x).to_bits() + 1).to_f32(),
        1 => bf16::from_bits(f16::from_f32(x).to_bits()).to_f32(),
        2 => bf16::from_f32(x).to_f32_const(),
        3 => bf16::from_f32_const(x).to_f32(),
        4 => f16::from_f32_const(x).to_f32(),
        _ => (0..case).map(|term| bf16::from_f32(x * term as f32).to_f32()).sum(),
    };
    let slope = |case: usize| zymase::grad(|&x: &f32| loss(std::hint::black_box(case), x), &0.0);
    (0..4).chain([64_517]).for_each(|case| assert_panics("made from the bits", || slope(case)));
    assert_panics("has no rule", || slope(4));
    assert!((f64::from(slope(64_516)) / (64_516.0 * 64_515.0 / 2.0) - 1.0).abs() < 1e-4);
}
