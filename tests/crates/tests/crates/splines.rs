//! Interpolation in which both the knots and the values vary.

use splines::{Interpolation, Key, Spline};
use zymase_tests::modes::grad;
use zymase_tests::{assert_agrees_with_differences, assert_close};

#[test]
fn linear_weights() {
    let loss = |values: &[f64; 3]| {
        let keys =
            [2.0, 0.0, 1.0].into_iter().zip(values).map(|(at, &value)| Key::new(at, value, Interpolation::Linear));
        Spline::<f64, f64>::from_vec(keys.collect()).sample(1.25).unwrap()
    };
    assert_close(&grad(loss, &[3.0, 5.0, 7.0]), &[0.25, 0.0, 0.75]);
}

#[test]
fn catmull_rom_with_moving_knots() {
    fn loss(x: &[f64]) -> f64 {
        let keys = x[1..].chunks(2).map(|key| Key::new(key[0], key[1], Interpolation::CatmullRom));
        Spline::from_vec(keys.collect()).sample(x[0]).unwrap()
    }
    assert_agrees_with_differences!(loss, [1.4, 0.0, 1.0, 1.0, 3.0, 2.2, -1.0, 3.0, 0.5]);
}
