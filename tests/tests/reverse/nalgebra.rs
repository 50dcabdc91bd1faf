//! nalgebra's owned types as the argument.

use zymase::nalgebra::{DMatrix, Isometry3, Matrix2x3, Point3, Vector3};
use zymase::{set_flat, to_flat};
use zymase_tests::assert_close;
use zymase_tests::modes::grad;

#[test]
fn matrices_flatten_by_rows() {
    let mut x = (Matrix2x3::<f64>::zeros(), DMatrix::<f32>::zeros(2, 2));
    let flat: Vec<f64> = (0..10).map(f64::from).collect();
    set_flat(&mut x, &flat);
    assert_eq!(x, (Matrix2x3::new(0.0, 1.0, 2.0, 3.0, 4.0, 5.0), DMatrix::from_row_slice(2, 2, &[6.0, 7.0, 8.0, 9.0])));
    assert_eq!(to_flat(&x), flat);
}

#[test]
fn static_and_dynamic_matrices() {
    let (a, v) = (DMatrix::from_row_slice(2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]), Vector3::new(1.0, 0.0, -1.0));
    let (da, dv) = grad(|(a, v): &(DMatrix<f64>, Vector3<f64>)| (a * v).norm_squared(), &(a, v));
    assert_close(&da, &[-4.0, 0.0, 4.0, -4.0, 0.0, 4.0]);
    assert_close(&dv, &[-20.0, -28.0, -36.0]);
}

#[test]
fn a_pose_varies_in_its_stored_numbers() {
    let gradient = grad(|pose: &Isometry3<f64>| (pose * Point3::new(1.0, 0.0, 0.0)).y, &Isometry3::identity());
    assert_close(&gradient, &[0.0, 0.0, 2.0, 0.0, 0.0, 1.0, 0.0]);
}
