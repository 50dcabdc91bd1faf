//! ndarray's `dot`, which reaches matrixmultiply's kernels for two matrices.

use ndarray::{Array1, Array2, s};
use zymase_tests::modes::{direction, grad, grad_along};
use zymase_tests::{NARROW, assert_close, assert_within};

fn matrix(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| ((row * row + 3 * column + 1) as f64).sin())
}

#[test]
fn the_squared_norm_of_a_matrix_times_a_vector() {
    let (a, x) = (matrix(13, 19), Array1::linspace(-1.0, 2.0, 19));
    let gradient = grad(|x: &Array1<f64>| a.dot(x).dot(&a.dot(x)), &x);
    assert_close(&gradient, &(2.0 * a.t().dot(&a.dot(&x))).to_vec());
}

#[test]
fn a_product_in_which_both_matrices_vary() {
    let (a, b, weights) = (matrix(13, 19), matrix(19, 10), matrix(13, 10));
    let (da, db) = grad_along(|&(a, b)| (a.dot(b) * &weights).sum(), &(&a, &b), &(&direction(&a), &direction(&b)));
    assert_close(&da, &zymase::to_flat(&weights.dot(&b.t())));
    assert_close(&db, &zymase::to_flat(&a.t().dot(&weights)));
}

#[test]
fn a_narrow_strided_matrix_times_its_own_transpose() {
    let a = matrix(6, 10).mapv(|value| value as f32);
    let loss = |a: &Array2<f32>| {
        let even = a.slice(s![..;-1, ..;2]);
        even.dot(&even.t()).sum()
    };
    let slope = |(_, column)| if column % 2 == 0 { 2.0 * a.column(column).sum() } else { 0.0 };
    assert_within(&grad(loss, &a), &zymase::to_flat(&Array2::from_shape_fn((6, 10), slope)), NARROW);
}

#[test]
fn a_product_accumulated_onto_a_varying_matrix() {
    let a = matrix(5, 5);
    let loss = |a: &Array2<f64>| {
        let mut result = a.clone();
        ndarray::linalg::general_mat_mul(2.0, a, a, 3.0, &mut result);
        result.diag().sum()
    };
    assert_close(&grad(loss, &a), &zymase::to_flat(&(4.0 * &a.t() + 3.0 * Array2::<f64>::eye(5))));
}
