//! nalgebra's factorisations, differentiated through the steps that they take.

use nalgebra::{DMatrix, DVector};
use zymase_tests::modes::grad;
use zymase_tests::{assert_agrees_with_differences, assert_close, assert_within};

/// Needs pivoting, and has distinct singular values.
const ENTRIES: [f64; 16] = [0.5, 3.0, -1.0, 0.2, 2.0, 0.3, 0.7, -1.1, -0.4, 1.2, 4.0, 0.9, 1.5, -0.6, 0.8, 2.5];

/// An iteration stops when its values converge, which its derivatives do a little later.
const ITERATIVE: f64 = 1e-7;

fn matrix(entries: &[f64]) -> DMatrix<f64> {
    DMatrix::from_column_slice(4, 4, entries)
}

#[test]
fn a_log_determinant_by_lu() {
    let gradient = grad(|x: &[f64; 16]| matrix(x).lu().determinant().abs().ln(), &ENTRIES);
    assert_close(&gradient, matrix(&ENTRIES).try_inverse().unwrap().transpose().as_slice());
}

#[test]
fn solves_by_cholesky_and_by_qr() {
    fn loss(x: &[f64]) -> f64 {
        let (a, b) = (matrix(x), DVector::from_column_slice(&[1.0, -2.0, 0.5, x[0]]));
        a.tr_mul(&a).cholesky().unwrap().solve(&b).sum() + a.qr().solve(&b).unwrap().norm()
    }
    assert_agrees_with_differences!(loss, ENTRIES);
}

#[test]
fn the_largest_eigenvalue_of_a_symmetric_matrix() {
    let eigen = |x: &[f64]| (matrix(x) + matrix(x).transpose()).symmetric_eigen();
    let gradient = grad(|x: &[f64; 16]| eigen(x).eigenvalues.max(), &ENTRIES);
    let plain = eigen(&ENTRIES);
    let vector = plain.eigenvectors.column(plain.eigenvalues.imax());
    assert_within(&gradient, (2.0 * vector * vector.transpose()).as_slice(), ITERATIVE);
}

#[test]
fn the_nuclear_norm_by_svd() {
    let gradient = grad(|x: &[f64; 16]| matrix(x).svd(true, true).singular_values.sum(), &ENTRIES);
    let plain = matrix(&ENTRIES).svd(true, true);
    assert_within(&gradient, (plain.u.unwrap() * plain.v_t.unwrap()).as_slice(), ITERATIVE);
}
