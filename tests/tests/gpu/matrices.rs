//! Products and singular values.

use zymase::gpu::Matrix;
use zymase::linalg::svdvals;
use zymase::ndarray::{Array2, array};
use zymase::{grad, to_flat, value_and_grad};
use zymase_tests::{NARROW, assert_close, assert_panics, assert_within};

use crate::driver::{counts, gpu, is_real, turn};
use crate::numbers;

fn array_of(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_vec((rows, columns), numbers(rows * columns).iter().map(|x| (9.0 * x).sin()).collect()).unwrap()
}

pub fn check_products() {
    let (a, b) = (array_of(3, 4), array_of(4, 2));
    let on_host = |(a, b): &(Array2<f64>, Array2<f64>)| {
        let c = a.dot(b);
        a.t().dot(&c).dot(&b.t()).dot(&array_of(4, 5)).mapv(f64::sin).sum()
    };
    let constant = Matrix::upload(gpu(), &array_of(4, 5));
    let on_gpu = |(a, b): &(Matrix<f64>, Matrix<f64>)| {
        let last = a.t_dot(&a.dot(b)).dot_t(b).dot(&constant);
        gpu().sum(20, last.entries(), |i, entries| entries[i].sin())
    };
    let found = value_and_grad(on_gpu, &(Matrix::upload(gpu(), &a), Matrix::upload(gpu(), &b)));
    assert_close(&found, &to_flat(&value_and_grad(on_host, &(a, b))));
}

#[test]
fn products_with_transposes_and_a_constant() {
    let _turn = turn();
    assert!(counts(["cublas_calls"], check_products).is_none_or(|calls| calls == [4 + 7]));
    let (wide, tall) = (Matrix::upload(gpu(), &array_of(2, 0)), Matrix::upload(gpu(), &array_of(0, 3)));
    assert_close(&wide.dot(&tall), &[0.0; 6]);
    assert_panics("cannot multiply a 0 × 3 matrix by a 2 × 0 one", || tall.dot(&wide));
}

pub fn check_spectral_norms() {
    for (rows, columns) in [(4, 3), (3, 5), (4, 4), (5, 1), (1, 4)] {
        let a = array_of(rows, columns);
        let expected = to_flat(&value_and_grad(|a: &Array2<f64>| svdvals(a)[0], &a));
        let all = |a: &Matrix<f64>, spelling| match spelling {
            0 => a.svdvals().to_vec().into_iter().fold(0.0, f64::max),
            1 => a.svdvals().get(0),
            _ => a.svdvals().slice(0..1).sum(),
        };
        for spelling in 0..3 {
            assert_within(&value_and_grad(|a| all(a, spelling), &Matrix::upload(gpu(), &a)), &expected, 1e-8);
        }
    }
}

#[test]
fn the_spectral_norm_in_three_spellings_of_tall_and_wide_matrices() {
    let _turn = turn();
    assert!(counts(["cusolver_calls"], check_spectral_norms).is_none_or(|calls| calls == [15]));
}

#[test]
fn ties_zeros_and_entries_that_are_not_finite() {
    let _turn = turn();
    let nuclear = |a: &Array2<f32>| grad(|a: &Matrix<f32>| a.svdvals().sum(), &Matrix::upload(gpu(), a));
    assert_within(&nuclear(&array![[0.0, 2.0], [-2.0, 0.0]]), &[0.0, 1.0, -1.0, 0.0], NARROW);
    assert_within(&nuclear(&Array2::zeros((2, 2))), &[0.0; 4], NARROW);
    // The vectors of a squared matrix would be noise for the small value.
    assert_within(&nuclear(&array![[0.0, 1e-12, 0.0], [-2.0, 0.0, 0.0]]), &[0.0, 1.0, 0.0, -1.0, 0.0, 0.0], NARROW);
    for (rows, columns) in [(4, 3), (3, 5), (40, 40)] {
        let a = array_of(rows, columns).mapv(|x| x as f32)
            + Array2::from_shape_fn((rows, columns), |(i, j)| f32::from(i == j));
        let wide = grad(|a: &Array2<f64>| svdvals(a).sum(), &a.mapv(f64::from));
        assert_within(&(nuclear(&a).to_array() + 2.0), &to_flat(&(wide + 2.0)), NARROW);
    }
    if is_real() {
        assert_panics("at most 268435456 entries", || Matrix::<f32>::new(2, 1 << 28, gpu().zeros(1 << 29)).svdvals());
    }
    assert_panics("not finite", || nuclear(&array![[f32::NAN, 1.0]]));
}
