//! nalgebra's matrices and geometry.

use nalgebra::{DMatrix, Isometry3, Matrix3, Point3, UnitQuaternion, Vector3};
use zymase_tests::modes::grad;
use zymase_tests::{assert_agrees_with_differences, assert_close};

#[test]
fn the_squared_norm_of_a_static_matrix_times_a_vector() {
    let a = Matrix3::new(2.0, 1.0, 0.5, -1.0, 3.0, 0.25, 4.0, 0.0, 1.5);
    let x = [1.0, -2.0, 3.0];
    let gradient = grad(|x: &[f64; 3]| (a * Vector3::from(*x)).norm_squared(), &x);
    assert_close(&gradient, (2.0 * a.transpose() * a * Vector3::from(x)).as_slice());
}

#[test]
fn dynamic_products_below_and_above_the_size_that_uses_matrixmultiply() {
    for size in [3, 12] {
        let a = DMatrix::from_fn(size, size, |row, column| ((row * row + 3 * column) as f64).sin());
        let x = a.map(f64::cos);
        let gradient = grad(|x: &[f64]| (&a * DMatrix::from_column_slice(size, size, x)).norm_squared(), x.as_slice());
        assert_close(&gradient, (2.0 * a.transpose() * &a * x).as_slice());
    }
}

#[test]
fn poses_composed_inverted_and_interpolated() {
    fn loss(x: &[f64]) -> f64 {
        let pose = Isometry3::new(Vector3::from_row_slice(&x[..3]), Vector3::from_row_slice(&x[3..]));
        let turn = UnitQuaternion::from_euler_angles(x[0], 0.2, x[4]);
        let point = pose.inverse() * (turn.slerp(&pose.rotation, 0.3) * Point3::new(1.0, 2.0, 3.0));
        nalgebra::distance(&point, &Point3::new(0.5, 0.0, -1.0)) + turn.angle_to(&pose.rotation)
    }
    assert_agrees_with_differences!(loss, [0.3, -1.2, 0.8, 0.4, -0.5, 0.7]);
}
