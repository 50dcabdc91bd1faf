//! Portable SIMD from the `wide` crate.

use wide::{f32x8, f64x4};
use zymase_tests::assert_close;
use zymase_tests::modes::grad;

#[test]
fn arithmetic_extremes_and_reductions() {
    let loss = |&x: &[f32; 8]| {
        let lanes = f32x8::from(x);
        lanes.max(f32x8::ZERO).mul_add(lanes, lanes.abs().sqrt()).reduce_add()
    };
    let gradient = grad(loss, &[1.0, -1.0, 4.0, -4.0, 16.0, -16.0, 0.25, -0.25]);
    assert_close(&gradient, &[2.5, -0.5, 8.25, -0.25, 32.125, -0.125, 1.5, -1.0]);
}

/// Its `abs` is a mask, which has the slope of one side.
#[test]
fn kinks_that_cancel_at_zero() {
    let loss = |&x: &[f64; 4]| {
        let lanes = f64x4::from(x);
        (lanes.max(f64x4::ZERO) + f64x4::HALF / (f64x4::ONE + lanes.abs())).reduce_add()
    };
    assert_close(&grad(loss, &[0.0, -0.0, 1.0, -1.0]), &[0.5, 0.5, 0.875, 0.125]);
}

/// `wide` takes floats apart with integer arithmetic here.
#[test]
fn its_logarithm_is_refused_at_the_users_line() {
    let refusal =
        std::panic::catch_unwind(|| grad(|&x: &[f64; 4]| f64x4::from(x).ln().reduce_add(), &[0.3, 1.2, 2.5, 40.0]));
    let message = refusal.unwrap_err().downcast::<String>().unwrap();
    assert!(message.contains("bits") && message.contains("wide.rs:"), "{message}");
}
