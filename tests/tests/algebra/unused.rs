//! Infinite and NaN entries of a matrix product that meet only zero tangents or adjoints.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, array};
use zymase::{hvp, jvp, par, to_flat, vjp_batch};
use zymase_tests::pairs::reverse_over_reverse;
use zymase_tests::{NARROW, assert_close, assert_within, modes};

/// Rows, terms and columns. They lead to a scan of either factor, and to a check of the result.
const SHAPES: [[usize; 3]; 4] = [[2, 2, 2], [2, 70, 2], [70, 2, 3], [20, 20, 2]];

fn ordinary(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| 2.0 + ((row * row + 3 * column) as f64).sin())
}

/// With `last` in its last corner.
fn spoiled(rows: usize, columns: usize, last: f64) -> Array2<f64> {
    let mut matrix = ordinary(rows, columns);
    matrix[(rows - 1, columns - 1)] = last;
    matrix
}

/// With zeros in its last row and column.
fn bordered(rows: usize, columns: usize) -> Array2<f64> {
    let mut matrix = ordinary(rows, columns);
    matrix.row_mut(rows - 1).fill(0.0);
    matrix.column_mut(columns - 1).fill(0.0);
    matrix
}

/// The product without the terms in which `tangent` is zero.
fn by_hand(tangent: ArrayView2<'_, f64>, factor: ArrayView2<'_, f64>) -> Array2<f64> {
    Array2::from_shape_fn((tangent.nrows(), factor.ncols()), |(row, column)| {
        let terms = tangent.row(row).into_iter().zip(factor.column(column));
        terms.filter(|(weight, _)| **weight != 0.0).map(|(weight, entry)| weight * entry).sum()
    })
}

#[test]
fn a_zero_adjoint_wins_and_no_other() {
    for [m, k, n] in SHAPES {
        for (last, beta) in [(f64::INFINITY, 0.5), (1.0, f64::INFINITY)] {
            let x = [spoiled(m, k, last), spoiled(k, n, last), ordinary(m, n)];
            let f = |[a, b, c]: &[Array2<f64>; 3]| {
                let mut c = c.clone();
                general_mat_mul(1.5, a, b, beta, &mut c);
                c
            };
            let seeds = [bordered(m, n), ordinary(m, n)];
            for ([da, db, dc], dy) in vjp_batch(f, &x, seeds.each_ref()).1.iter().zip(&seeds) {
                assert_close(da, &to_flat(&(1.5 * by_hand(dy.view(), x[1].t()))));
                assert_close(db, &to_flat(&(1.5 * by_hand(dy.t(), x[0].view()).reversed_axes())));
                assert_close(dc, &to_flat(&dy.mapv(|seed| if seed == 0.0 { 0.0 } else { beta * seed })));
            }
        }
    }
}

#[test]
fn a_zero_tangent_wins_in_single_precision() {
    let narrow = |pair: &[Array2<f64>; 2]| pair.each_ref().map(|matrix| matrix.mapv(|entry| entry as f32));
    for [m, k, n] in SHAPES {
        let (x, dx) = ([spoiled(m, k, f64::NAN), spoiled(k, n, f64::INFINITY)], [bordered(m, k), bordered(k, n)]);
        let (_, tangent) = jvp(|[a, b]: &[Array2<f32>; 2]| a.dot(b), &narrow(&x), &narrow(&dx));
        let expected = by_hand(dx[0].view(), x[1].view()) + by_hand(dx[1].t(), x[0].t()).t();
        assert_within(&tangent, &to_flat(&expected), NARROW);
    }
}

/// `alpha * (x₀² + x₁ x₂)`, with `alpha` last.
fn corner(x: &[f64]) -> f64 {
    let (a, mut c) = (ArrayView2::from_shape((2, 2), &x[..4]).unwrap(), Array2::zeros((2, 2)));
    general_mat_mul(x[4], &a, &a, 0.0, &mut c);
    c[(0, 0)]
}

#[test]
fn with_an_active_alpha() {
    assert_close(&modes::grad(corner, &[1.0, 2.0, 3.0, f64::INFINITY, 0.5][..]), &[1.0, 1.5, 1.0, 0.0, 7.0]);
}

#[test]
fn in_second_derivatives() {
    // It is the square of `x₀² + x₁ x₂`.
    let loss = |a: &Array2<f64>| a.dot(a)[(0, 0)].powi(2);
    let (a, v) = (array![[1.0, 2.0], [3.0, f64::INFINITY]], array![[1.0, 0.0], [0.0, 1.0]]);
    assert_close(&hvp(loss, &a, &v), &[36.0, 12.0, 8.0, 0.0]);
    assert_close(&reverse_over_reverse(loss, &a, &v), &[36.0, 12.0, 8.0, 0.0]);
}

#[test]
fn in_a_parallel_loop() {
    let loss = |a: &Array2<f64>| par::sum(4, |round| round as f64 * a.dot(a)[(0, 0)]);
    assert_close(&zymase::grad(loss, &array![[1.0, 2.0], [3.0, f64::NAN]]), &[12.0, 18.0, 12.0, 0.0]);
}
