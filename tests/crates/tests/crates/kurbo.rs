//! kurbo's curves and paths.

use kurbo::{BezPath, CubicBez, ParamCurveArclen, Shape};
use zymase_tests::modes::grad;
use zymase_tests::{assert_agrees_with_differences, assert_close};

#[test]
fn the_area_of_a_path() {
    let area = |&[width, height]: &[f64; 2]| {
        let mut path = BezPath::new();
        path.move_to((0.0, 0.0));
        path.line_to((width, 0.0));
        path.quad_to((0.5 * width, height), (0.0, 0.0));
        path.close_path();
        path.area()
    };
    // A parabola fills two thirds of its control triangle.
    assert_close(&grad(area, &[6.0, 9.0]), &[3.0, 2.0]);
}

#[test]
fn the_length_of_a_cubic() {
    fn length(x: &[f64]) -> f64 {
        CubicBez::new((0.0, 0.0), (x[0], x[1]), (x[2], x[3]), (4.0, 0.0)).arclen(1e-12)
    }
    assert_agrees_with_differences!(length, [1.0, 2.0, 2.5, -1.0]);
}
