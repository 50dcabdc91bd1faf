//! nalgebra's factorisations at diagonal, singular and large matrices.

use nalgebra::{DMatrix, Matrix2, Matrix3, Matrix4, Vector3};
use zymase_tests::modes::grad;
use zymase_tests::sweep::{check_curvatures, check_slopes, weighted};
use zymase_tests::{assert_close, assert_panics};

const DIAGONAL: [f64; 9] = [1.0, 0.0, 0.0, 0.0, 4.0, 0.0, 0.0, 0.0, 2.0];
const BLOCKS: [f64; 9] = [3.0, 1.0, 0.0, 0.5, 1.5, 0.0, 0.0, 0.0, 0.7];
const FULL: [f64; 9] = [3.0, 1.0, -0.4, 0.5, 1.5, 0.2, 0.3, -0.6, 0.9];
const IDENTITY: [f64; 9] = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];

/// It does not depend on the order of the values, or on the signs of the vectors.
fn root(a: DMatrix<f64>) -> f64 {
    let mut svd = a.svd(true, true);
    svd.singular_values.apply(|value| *value = value.sqrt());
    weighted(&svd.recompose().unwrap())
}

fn logarithm(x: &[f64]) -> f64 {
    let mut eigen = Matrix3::from_column_slice(x).symmetric_eigen();
    eigen.eigenvalues.apply(|value| *value = value.ln());
    weighted(&eigen.recompose())
}

#[test]
fn eigenvectors_and_singular_vectors() {
    let loss = |case, x: &[f64]| match case {
        0 => logarithm(x),
        _ => root(DMatrix::from_fn([3, 3, 2][case - 1], [3, 2, 3][case - 1], |i, j| x[i + 3 * j])),
    };
    check_curvatures(loss, 4, &[DIAGONAL, BLOCKS, FULL]);
}

#[test]
fn symmetric_functions_of_tied_values() {
    let loss = |case, x: &[f64]| match case {
        0 => Matrix3::from_column_slice(x).symmetric_eigenvalues().map(f64::ln).sum(),
        1 => Matrix3::from_column_slice(x).symmetric_eigen().eigenvalues.map(f64::exp).sum(),
        _ => Matrix2::new(x[0], x[3], x[1], x[4]).singular_values().map(f64::sin).sum(),
    };
    check_slopes(loss, 3, &[IDENTITY, DIAGONAL, FULL]);
}

#[test]
fn the_vectors_of_a_tie_are_refused_but_not_those_beside_it() {
    assert_panics("vectors of tied", || zymase::grad(logarithm, &IDENTITY[..]));
    assert_panics("vectors of tied", || zymase::jvp(logarithm, &IDENTITY[..], &FULL[..]));
    let leading = |x: &[f64]| {
        let eigen = Matrix3::from_column_slice(x).symmetric_eigen();
        let vector = eigen.eigenvectors.column(eigen.eigenvalues.imax());
        vector[0] * vector[2]
    };
    let point = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 3.0];
    assert_close(&grad(leading, &point[..]), &[0.0, 0.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn the_determinant_of_a_singular_matrix() {
    let with_empty_column = [0., 0., 0., 0., 1., 4., 2., 0., 0., 1., 5., 1., 3., 0., 1., 6.];
    let of_rank_two = [1., 2., 0., 1., 2., 4., 0., 2., 0., 1., 3., 0., 0., 2., 6., 0.];
    check_curvatures(
        |_, x| Matrix4::from_column_slice(x).determinant(),
        1,
        &[with_empty_column, of_rank_two, [0.0; 16]],
    );
}

/// It has two blocks of a triangular solve, and needs its rows exchanged unless it `is_symmetric`.
fn large(x: &[f64], is_symmetric: bool) -> DMatrix<f64> {
    const SIZE: usize = 37;
    DMatrix::from_fn(SIZE, SIZE, |i, j| {
        let is_pivot = if is_symmetric { i == j } else { (i + 1) % SIZE == j };
        x[(i + 2 * j) % 3] * ((i * i + 3 * j) as f64).sin() + if is_pivot { 9.0 + x[3] } else { 0.0 }
    })
}

#[test]
fn large_factorisations_solves_and_inverses() {
    let loss = |case, x: &[f64]| {
        let a = large(x, case < 3);
        let sides = DMatrix::from_fn(a.nrows(), 4, |i, j| x[j] * (i % 3) as f64);
        weighted(&match case {
            0 => a.cholesky().unwrap().unpack_dirty(),
            1 => a.cholesky().unwrap().solve(&sides),
            2 => a.tr_solve_upper_triangular(&sides).unwrap(),
            3 => a.lu().solve(&sides).unwrap(),
            _ => a.try_inverse().unwrap(),
        })
    };
    check_curvatures(loss, 5, &[[0.0; 4], [0.3, -0.5, 0.4, 1.0]]);
}

#[test]
fn updates_with_a_factor_of_zero_and_extremes_at_ties() {
    let loss = |case, x: &[f64]| {
        let (a, mut v) = (Matrix3::from_column_slice(&FULL), Vector3::new(1.0, x[1], 3.0));
        let mut b = a * x[1];
        match case {
            0 => v = v.lerp(&Vector3::repeat(4.0), 1.0 - x[0]),
            1 => v.gemv(2.0, &a, &Vector3::x(), x[0]),
            2 => v.gemv_tr(2.0, &a, &Vector3::x(), x[0]),
            3 => b.gemm(x[1], &a, &a, x[0]),
            4 => v = (v * x[0]).sup(&Vector3::zeros()) + (v * x[0]).inf(&Vector3::zeros()),
            _ => v.x = Matrix3::new(3.0, 1.0, 0.0, 0.0, x[1], x[0], x[0], 0.0, x[0]).full_piv_lu().determinant(),
        }
        weighted(&v) + weighted(&b)
    };
    check_slopes(loss, 6, &[[0.0, 2.0], [0.0, 0.0], [0.4, 2.0]]);
}

#[test]
fn singular_values_alone_keep_their_bits() {
    let largest = |x: &[f64]| Matrix3::from_column_slice(x).singular_values()[0];
    let point = [3.0, 0.0, 0.0, 0.5, 2.0, 0.0, 0.3, 0.7, 1.0];
    assert_eq!(zymase::value_and_grad(largest, &point[..]).0, largest(&point));
}
