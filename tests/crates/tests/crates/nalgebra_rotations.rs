//! nalgebra's rotations at the identity, inside its thresholds, where its own steps take over, and far away.

use nalgebra::{
    Isometry3, Matrix2, Matrix3, Quaternion, Rotation2, Rotation3, UnitDualQuaternion, UnitQuaternion, Vector3,
};
use zymase_tests::modes::grad;
use zymase_tests::sweep::{check_curvatures, check_slopes, weighted};
use zymase_tests::{NARROW, assert_within, differences};

/// A rotation vector, and a share of it.
const POINTS: [[f64; 4]; 6] = [
    [0.0, 0.0, 0.0, 0.3],
    [0.0, 0.0, 0.0, 0.0],
    [1e-17, 0.0, -1e-17, 1.0],
    [1e-9, 2e-9, 0.0, 0.6],
    [0.006, -0.008, 0.001, 1.7],
    [0.5, -0.2, 0.9, 0.4],
];

/// It takes no shortcut.
fn turn(x: &[f64]) -> UnitQuaternion<f64> {
    UnitQuaternion::from_quaternion(Quaternion::new(1.0, x[0], x[1], x[2]))
}

#[test]
fn exponentials_and_logarithms() {
    let loss = |case, x: &[f64]| {
        let (axis, matrix) = (Vector3::new(x[0], x[1], x[2]), turn(x).to_rotation_matrix());
        match case {
            0 => weighted(Rotation3::new(axis).matrix()),
            1 => weighted(Rotation3::from_axis_angle(&Vector3::y_axis(), x[0]).matrix()),
            2 => weighted(&UnitQuaternion::from_scaled_axis(axis).coords),
            3 => weighted(&Isometry3::new(axis, axis).to_homogeneous()),
            4 => weighted(&turn(x).scaled_axis()) + weighted(&turn(x).ln().coords),
            5 => weighted(&UnitQuaternion::new_unchecked(-*turn(x)).scaled_axis()),
            6 => weighted(&matrix.scaled_axis()),
            7 => weighted(&turn(x).powf(x[3]).coords),
            _ => weighted(matrix.powf(x[3]).matrix()),
        }
    };
    check_curvatures(loss, 9, &POINTS);
}

#[test]
fn interpolations_and_rotations_between_vectors() {
    let loss = |case, x: &[f64]| {
        let (start, from) = (turn(&[0.3, 0.1, -0.4]), Vector3::new(0.0, 0.0, 2.0));
        let to = Vector3::new(x[0], x[1], 1.0 + x[2]);
        let pose = |rotation, shift: Vector3<f64>| UnitDualQuaternion::from_parts(shift.into(), rotation);
        match case {
            0 => weighted(&start.slerp(&(start * turn(x)), x[3]).coords),
            1 => weighted(&UnitQuaternion::identity().slerp(&turn(x), x[3]).coords),
            2 => weighted(&from.slerp(&to, x[3])),
            3 => weighted(&UnitQuaternion::scaled_rotation_between(&from, &to, x[3]).unwrap().coords),
            4 => weighted(Rotation3::scaled_rotation_between(&from, &to, x[3]).unwrap().matrix()),
            5 => turn(x).angle().powi(2) + 2.0 * turn(x).to_rotation_matrix().angle().powi(2),
            _ => weighted(&pose(start, from).sclerp(&pose(start * turn(x), to), x[3]).to_homogeneous()),
        }
    };
    check_slopes(loss, 7, &POINTS);
}

#[test]
fn the_rotation_that_is_nearest_to_a_matrix() {
    let loss = |case, x: &[f64]| match case {
        0 => weighted(
            Rotation3::from_matrix(&Matrix3::new(1.0, x[0], 0.0, 0.0, 2.0 + x[3], x[1], x[2], 0.0, 1.0)).matrix(),
        ),
        _ => weighted(Rotation2::from_matrix(&Matrix2::new(1.0, x[0], x[1], 1.0 + x[2])).matrix()),
    };
    check_curvatures(loss, 2, &[POINTS[0], POINTS[4], POINTS[5]]);
}

#[test]
fn narrow_rotations_keep_their_digits_near_the_identity() {
    let wide = |x: &[f64]| {
        (Rotation3::new(Vector3::from_column_slice(x)) * Rotation3::new(Vector3::x() * 0.01)).scaled_axis().y
    };
    let narrow =
        |x: &[f32; 3]| (Rotation3::new(Vector3::from(*x)) * Rotation3::new(Vector3::x() * 0.01)).scaled_axis().y;
    for size in [0.0, 1e-6, 0.02, 0.3] {
        let point = [size, 2.0 * size, -size];
        assert_within(&grad(narrow, &point), &differences::gradient(wide, &point.map(f64::from)), 10.0 * NARROW);
    }
}

#[test]
fn the_curvature_of_a_squared_angle_is_refused_at_the_identity() {
    let square = |x: &[f64; 3]| Rotation3::new(Vector3::from(*x)).angle().powi(2);
    let product = |x: [f64; 3]| zymase::hvp(square, &x, &[1.0, 0.0, 0.0]);
    zymase_tests::assert_panics("a second derivative through a root", || product([0.0; 3]));
    zymase_tests::assert_within(&product([0.0, 0.01, 0.0]), &[2.0, 0.0, 0.0], 1e-8);
}
