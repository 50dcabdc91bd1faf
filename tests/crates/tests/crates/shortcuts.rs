//! The shortcuts of supported crates that leave nothing to give a slope to, and so are refused.

use glam::{DQuat, DVec3};
use nalgebra::{Matrix2, Matrix3, Rotation3, UnitQuaternion, Vector3};
use ndarray::ArrayView2;
use sprs::CsMat;
use zymase_tests::modes::grad;
use zymase_tests::sweep::weighted;
use zymase_tests::{assert_panics, assert_within, differences};

const CASES: usize = 7;

/// Each takes a shortcut at the origin.
fn loss(case: usize, x: &[f64]) -> f64 {
    let (w, v) = (Vector3::from_column_slice(x), DVec3::from_slice(x));
    match case {
        0 => weighted(&Rotation3::new(w).axis_angle().map_or(Vector3::zeros(), |(axis, angle)| *axis * angle)),
        1 => weighted(&UnitQuaternion::new(w).axis_angle().map_or(Vector3::zeros(), |(axis, angle)| *axis * angle)),
        2 => {
            let (axis, angle) = DQuat::from_scaled_axis(v).to_axis_angle();
            weighted(&(axis * angle).to_array())
        }
        3 => weighted(&(v.normalize_or_zero() * v.length().sin()).to_array()),
        4 => weighted(&Matrix3::new(1.0, 0.5, 0.2, x[0], 2.0, 0.3, x[1], x[2], 3.0).hessenberg().h()),
        5 => weighted(CsMat::csr_from_dense(ArrayView2::from_shape((1, 3), x).unwrap(), 0.0).data()),
        _ => Matrix2::new(x[0], 1.0, x[1], 2.0).lu().determinant(),
    }
}

#[test]
fn they_are_refused_at_the_point_and_right_beside_it() {
    for case in 0..CASES {
        let slopes = |x: &[f64]| grad(|x: &[f64]| loss(case, x), x);
        assert_panics(if case + 1 < CASES { "takes a shortcut" } else { "singular matrix" }, || slopes(&[0.0; 3]));
        let x = [0.3, -0.2, 0.4];
        assert_within(&slopes(&x), &differences::with_step(|x| loss(case, x), &x, 1e-3), 1e-7);
    }
}
