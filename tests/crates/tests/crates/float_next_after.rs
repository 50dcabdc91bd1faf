//! The `float_next_after` crate, whose step works on bits. It has slope one, as C's `nextafter` has.

use float_next_after::NextAfter;
use zymase_tests::assert_close;
use zymase_tests::modes::value_and_grad;

/// Up and down, from zero and to it, and no step at all.
macro_rules! check_steps {
    ($float:ty) => {{
        let (least, infinity) = (<$float>::from_bits(1), <$float>::INFINITY);
        for point in [[1.5, 2.0], [1.5, -2.0], [-0.7, infinity], [0.0, -1.0], [-least, 1.0], [3.0, 3.0], [0.0, -0.0]] {
            let (value, gradient) = value_and_grad(|x: &[$float; 2]| x[0].next_after(x[1]), &point);
            assert_eq!(value.to_bits(), point[0].next_after(point[1]).to_bits(), "at {point:?}");
            assert_eq!(gradient, [1.0, 0.0], "at {point:?}");
        }
    }};
}

#[test]
fn a_step_has_slope_one_and_the_crates_value() {
    check_steps!(f64);
}

#[test]
fn a_narrow_step_does_too() {
    check_steps!(f32);
}

#[test]
fn second_derivatives_pass_through_a_step() {
    let loss = |x: &[f64; 2]| x[0].next_after(x[1]).powi(3) * x[1];
    assert_close(&zymase::hvp(loss, &[2.0, 5.0], &[1.0, 0.0]), &[60.0, 12.0]);
}
