//! cgmath's rotations and cameras.

use cgmath::{InnerSpace, Matrix4, Point3, Quaternion, Rad, Rotation3, Transform, Vector3, perspective};
use zymase_tests::modes::grad;
use zymase_tests::{assert_agrees_with_differences, assert_close, assert_panics};

#[test]
fn a_rotated_vector() {
    let loss = |&angle: &f64| (Quaternion::from_angle_z(Rad(angle)) * Vector3::unit_x()).dot(Vector3::unit_y());
    assert_close(&grad(loss, &0.7), &[0.7_f64.cos()]);
}

#[test]
fn a_point_seen_through_a_camera() {
    fn loss(x: &[f64]) -> f64 {
        let view = Matrix4::look_at_rh(Point3::new(x[0], x[1], x[2]), Point3::new(0.0, 0.0, 0.0), Vector3::unit_y());
        let pixel = (perspective(Rad(x[3]), 1.5, 0.1, 50.0) * view).transform_point(Point3::new(0.3, 0.4, -0.2));
        pixel.x * pixel.x + pixel.y
    }
    assert_agrees_with_differences!(loss, [1.0, 2.0, 3.0, 0.9]);
}

/// cgmath has no rules, and returns the identity for vectors that are equal within a tolerance.
#[test]
fn the_arc_between_equal_vectors_is_refused() {
    let turn = |&y: &f64| Quaternion::from_arc(Vector3::unit_x(), Vector3::new(1.0, y, 0.0), None).v.z;
    assert_panics("takes a shortcut", || grad(turn, &0.0));
    assert_close(&grad(turn, &1.0), &[std::f64::consts::FRAC_PI_8.cos() / 4.0]);
}
