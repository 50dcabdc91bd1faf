//! faer's products, which reach its assembly kernels from 17 × 17 on.

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::Solve;
use faer::{Accum, ColRef, Mat, MatRef, Par};
use zymase_tests::differences::{self, TOLERANCE};
use zymase_tests::modes::grad;
use zymase_tests::{NARROW, assert_close, assert_within};

fn matrix(rows: usize, columns: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |row, column| ((row * row + 3 * column + 1) as f64).sin())
}

fn by_rows(matrix: MatRef<'_, f64>) -> Vec<f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied()).collect()
}

#[test]
fn the_squared_norm_of_a_matrix_times_a_vector() {
    let (a, x) = (matrix(23, 19), matrix(19, 1));
    let gradient = grad(|x: &[f64]| (&a * ColRef::from_slice(x)).squared_norm_l2(), &by_rows(x.as_ref())[..]);
    assert_close(&gradient, &by_rows((2.0 * a.transpose() * &a * &x).as_ref()));
}

#[test]
fn reductions_and_a_solve_around_a_product() {
    let (a, x) = (matrix(6, 6) + 4.0 * Mat::<f64>::identity(6, 6), by_rows(matrix(6, 6).as_ref()));
    let loss = |x: &[f64]| {
        let x = MatRef::from_row_major_slice(x, 6, 6);
        (x * &a).sum() * (x * x.transpose()).norm_l2() + (&a + x).partial_piv_lu().solve(x.col(0)).norm_l1()
    };
    assert_within(&zymase::grad(loss, &x[..]), &differences::gradient(loss, &x), TOLERANCE);
}

#[test]
fn a_narrow_matrix_times_its_transpose_added_onto_itself() {
    for size in [1, 3, 40] {
        let a = matrix(size, size);
        let loss = |entries: &[f32]| {
            let a = MatRef::from_row_major_slice(entries, size, size);
            let mut result = a.to_owned();
            matmul(&mut result, Accum::Add, a, a.transpose(), 1.5, Par::Seq);
            (0..size).map(|index| result[(index, index)]).sum::<f32>()
        };
        let entries: Vec<f32> = by_rows(a.as_ref()).into_iter().map(|entry| entry as f32).collect();
        let expected = 3.0 * &a + Mat::<f64>::identity(size, size);
        assert_within(&grad(loss, &entries[..]), &by_rows(expected.as_ref()), NARROW);
    }
}
