//! glam, whose `f32` types are SIMD vectors.

use glam::{DMat4, DQuat, DVec3, Mat4, Quat, Vec3A, Vec4};
use zymase_tests::modes::grad;
use zymase_tests::sweep::{check_slopes, weighted};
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

/// The same cases in either width.
macro_rules! near_the_identity {
    ($case:ident, $x:ident, $Quat:ident, $Vec3:ident, $Vec2:ident) => {{
        let (v, t) = (glam::$Vec3::new($x[0], $x[1], $x[2]), $x[3]);
        let (turn, up) = ($Quat::from_xyzw(v.x, v.y, v.z, 1.0).normalize(), glam::$Vec3::Z);
        let (flat, right) = (glam::$Vec2::new(1.0 + v.x, v.y), glam::$Vec2::X);
        let floats = match $case {
            0 => $Quat::from_scaled_axis(v).to_array(),
            1 => turn.to_scaled_axis().extend(0.0).to_array(),
            2 => $Quat::from_rotation_arc(up, (up + v).normalize()).to_array(),
            3 => $Quat::from_rotation_arc_2d(right, flat.normalize()).to_array(),
            4 => $Quat::IDENTITY.slerp(turn, t).to_array(),
            5 => $Quat::IDENTITY.slerp(-turn, t).to_array(),
            6 => (2.0 * up).rotate_towards(up + v, 1.0).extend(0.0).to_array(),
            _ => [right.angle_to(flat), right.rotate_towards(flat, 1.0).y, 0.0, 0.0],
        };
        weighted(&floats.map(f64::from))
    }};
}

#[test]
fn rotations_at_and_near_the_identity() {
    let wide = |case: usize, x: &[f64]| near_the_identity!(case, x, DQuat, DVec3, DVec2);
    let points = [[0.0, 0.0, 0.0, 0.3], [1e-9, -2e-9, 0.0, 1.0], [0.005, 0.008, -0.002, 0.0], [0.3, -0.2, 0.4, 0.6]];
    check_slopes(wide, 8, &points);
    for (case, point) in (0..8).flat_map(|case| points.map(|point| (case, point))) {
        let narrow = grad(|x: &[f32; 4]| near_the_identity!(case, x, Quat, Vec3, Vec2), &point.map(|it| it as f32));
        assert_within(&narrow, &differences::gradient(|x| wide(case, x), &point), 10.0 * NARROW);
    }
}

/// Within its threshold, glam interpolates along a line, whose slope is another if the lengths differ.
#[test]
fn vectors_of_one_direction_interpolate_along_a_spiral() {
    let loss = |&x: &f64| DVec3::Z.slerp(DVec3::new(x, 0.0, 3.0), 0.5).x;
    assert_within(&grad(loss, &0.0), &[1.0 / 3.0], 1e-12);
}

#[test]
fn right_angles_and_ties() {
    assert_within(&grad(|&x: &f32| Vec3A::X.angle_between(Vec3A::new(x, 0.0, 1.0)), &0.0), &[-1.0], NARROW);
    let softplus = |&x: &f32| {
        let (simd, plain) = (Vec3A::splat(x), DVec3::splat(x.into()));
        let simd = simd.max(Vec3A::ZERO).y + (-simd.abs().y).exp().ln_1p();
        f64::from(simd) + 2.0 * (plain.max(DVec3::ZERO).x + (-plain.abs().x).exp().ln_1p())
    };
    assert_within(&grad(softplus, &0.0), &[1.5], NARROW);
}
