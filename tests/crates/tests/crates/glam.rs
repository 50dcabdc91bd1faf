//! glam, whose `f32` types are SIMD vectors.

use glam::{DMat4, DQuat, DVec3, Mat4, Quat, Vec3A, Vec4};
use zymase_tests::modes::grad;
use zymase_tests::{NARROW, assert_agrees_with_differences, assert_within, differences};

const POINT: [f64; 4] = [0.3, -1.2, 0.8, 0.6];

/// The same scene in either width, so that `f64` differences can check the SIMD code.
macro_rules! scene {
    ($x:ident, $Vector:ident, $Quat:ident) => {{
        let v = $Vector::new($x[0], $x[1], $x[2]);
        let turn =
            $Quat::from_rotation_y($x[3]).slerp($Quat::from_rotation_x($x[0]), 0.3) * $Quat::from_rotation_z($x[1]);
        (turn * v.normalize()).cross(v.abs()).dot((-v).max($Vector::splat(0.1))) + v.length()
    }};
}

fn wide_scene(x: &[f64]) -> f64 {
    scene!(x, DVec3, DQuat)
}

#[test]
fn wide_vectors_quaternions_and_matrices() {
    fn loss(x: &[f64]) -> f64 {
        let pose = DMat4::from_rotation_translation(DQuat::from_rotation_y(x[3]), DVec3::from_slice(x));
        wide_scene(x) + pose.inverse().transform_point3(DVec3::ONE).length()
    }
    assert_agrees_with_differences!(loss, POINT);
}

#[test]
fn simd_vectors_and_quaternions() {
    let gradient = grad(|x: &[f32; 4]| scene!(x, Vec3A, Quat), &POINT.map(|value| value as f32));
    assert_within(&gradient, &differences::gradient(wide_scene, &POINT), NARROW);
}

#[test]
fn the_inverse_of_a_simd_matrix() {
    let a: [f32; 16] = [0.5, 3.0, -1.0, 0.2, 2.0, 0.3, 0.7, -1.1, -0.4, 1.2, 4.0, 0.9, 1.5, -0.6, 0.8, 2.5];
    let gradient = grad(|a: &[f32; 16]| (Mat4::from_cols_array(a).inverse() * Vec4::ONE).element_sum(), &a);
    let wide = |a: &[f64]| DMat4::from_cols_slice(a).inverse().to_cols_array().iter().sum();
    assert_within(&gradient, &differences::gradient(wide, &a.map(f64::from)), NARROW);
}
