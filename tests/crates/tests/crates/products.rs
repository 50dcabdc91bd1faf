//! The products of nalgebra, of complex arrays and of CBLAS.

use nalgebra::{DMatrix, DVector};
use ndarray::Array2;
use ndarray::linalg::general_mat_mul;
use num_complex::{Complex32, Complex64};
use zymase::to_flat;
use zymase_tests::modes::{grad, value_and_grad};
use zymase_tests::{NARROW, assert_close, assert_within};

fn entry(row: usize, column: usize) -> f64 {
    ((row * row + 3 * column + 1) as f64).sin()
}

/// nalgebra uses its own loops up to 5 × 5, and matrixmultiply's kernel from there.
#[test]
fn nalgebra_at_sizes_on_both_sides_of_its_kernel() {
    for size in [2, 9] {
        let (a, x) = (DMatrix::from_fn(size + 1, size, entry), DMatrix::from_fn(size, size + 2, entry));
        let v = DVector::from_fn(size + 2, entry);
        let loss = |entries: &[f64]| {
            let x = DMatrix::from_column_slice(size, size + 2, entries);
            (&a * &x).norm_squared() + (x * &v).norm_squared()
        };
        let expected = 2.0 * a.tr_mul(&a) * &x + 2.0 * &x * &v * v.transpose();
        assert_close(&grad(loss, x.as_slice()), expected.as_slice());
    }
}

#[test]
fn a_complex_product() {
    let a = Array2::from_shape_fn((3, 2), |(row, column)| Complex64::new(entry(row, column), entry(column, row)));
    let x = a.t().mapv(|z| z * z);
    let loss = |x: &Array2<Complex64>| a.dot(x).iter().map(Complex64::norm_sqr).sum::<f64>();
    let (value, gradient) = value_and_grad(loss, &x);
    assert_eq!(value, loss(&x));
    assert_close(&gradient, &to_flat(&a.t().mapv(|z| 2.0 * z.conj()).dot(&a).dot(&x)));
}

#[test]
fn a_narrow_complex_product_with_active_factors() {
    let a = Array2::from_shape_fn((3, 3), |(row, column)| Complex32::new(entry(row, column) as f32, row as f32));
    let loss = |&[alpha, beta, scale]: &[Complex32; 3]| {
        let mut c = a.clone();
        general_mat_mul(alpha, &a.t(), &a.mapv(|z| scale * z), beta, &mut c);
        c.sum().re
    };
    let (x, total) = ([Complex32::new(0.5, 0.0), Complex32::ZERO, Complex32::new(1.0, -2.0)], a.t().dot(&a).sum());
    assert_within(&grad(loss, &x), &to_flat(&[x[2] * total, a.sum(), x[0] * total].map(|z| z.conj())), NARROW);
}

#[link(name = "blas")]
unsafe extern "C" {
    fn cblas_ddot(count: i32, x: *const f64, x_step: i32, y: *const f64, y_step: i32) -> f64;
    fn cblas_dgemv(
        order: i32,
        transpose: i32,
        rows: i32,
        columns: i32,
        alpha: f64,
        a: *const f64,
        leading: i32,
        x: *const f64,
        x_step: i32,
        beta: f64,
        y: *mut f64,
        y_step: i32,
    );
}

#[test]
fn cblas_from_rust() {
    const BY_ROWS: i32 = 101;
    const PLAIN: i32 = 111;
    let a = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let loss = |x: &Vec<f64>| {
        let mut y = vec![0.0; a.len() / x.len()];
        // SAFETY: the sizes are those of the arrays.
        unsafe {
            cblas_dgemv(BY_ROWS, PLAIN, 2, 3, 1.0, a.as_ptr(), 3, x.as_ptr(), 1, 0.0, y.as_mut_ptr(), 1);
            cblas_ddot(2, y.as_ptr(), 1, y.as_ptr(), 1)
        }
    };
    assert_eq!(grad(loss, &vec![1.0, 0.0, -1.0]), [-20.0, -28.0, -36.0]);
}
