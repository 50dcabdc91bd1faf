//! Sparse Jacobians and Hessians, and the reuse of their patterns.

use std::cell::Cell;

use ndarray::{Array2, array};
use zymase::sprs::CsMat;
use zymase::{HessianPattern, JacobianPattern, sparse_hessian, sparse_jacobian, stop_gradient};
use zymase_tests::dual::{self, Real};
use zymase_tests::{assert_close, assert_panics, layouts};

use crate::batches::{recurrence, rows_of_recurrence};
use crate::jacobians::point;

fn places<T>(matrix: &CsMat<T>) -> Vec<(usize, usize)> {
    matrix.iter().map(|(_, place)| place).collect()
}

#[test]
fn a_large_tridiagonal_takes_three_sweeps_in_one_run() {
    let runs = Cell::new(0);
    let laplacian = |x: &[f64]| {
        runs.set(runs.get() + 1);
        let at = |index: usize| x.get(index).copied().unwrap_or(0.0);
        (0..x.len()).map(|i| at(i.wrapping_sub(1)) - 2.0 * x[i] + at(i + 1)).collect::<Vec<_>>()
    };
    let x = point(10_000);
    let pattern = JacobianPattern::new(laplacian, &x);
    assert_eq!((pattern.sweeps(), pattern.shape(), pattern.nnz(), runs.take()), (3, (10_000, 10_000), 29_998, 1));
    let found = pattern.jacobian(laplacian, &x);
    assert_eq!((found.nnz(), runs.take()), (29_998, 2), "one run checks the pattern");
    assert!(found.iter().all(|(&entry, (row, column))| entry == [-2.0, 1.0][row.abs_diff(column)]));
    assert_eq!((sparse_jacobian(laplacian, &x), runs.take()), (found, 2));
}

#[test]
fn no_rows_no_columns_or_no_entries() {
    for (rows, columns) in [(0, 0), (0, 3), (3, 0), (2, 2)] {
        let (f, x) = (|x: &[f64]| vec![x.iter().skip(9).sum::<f64>(); rows], vec![1.5; columns]);
        let pattern = JacobianPattern::new(f, &x);
        assert_eq!((pattern.sweeps(), pattern.jacobian(f, &x)), (0, CsMat::zero((rows, columns))));
    }
}

#[test]
fn many_colours_through_a_growing_buffer() {
    let x = point(30);
    assert_close(&sparse_jacobian(recurrence::<f64>, &x).to_dense(), &rows_of_recurrence(&x).concat());
}

#[test]
fn a_dense_row_goes_to_reverse_mode_beside_a_dense_column() {
    let bordered = |x: &[f32]| {
        let norm = x.iter().map(|v| v * v).sum::<f32>();
        [norm].into_iter().chain(x[1..].iter().map(|v| v * x[0])).collect::<Vec<_>>()
    };
    let x: Vec<f32> = (2..50_002).map(|value| value as f32).collect();
    let pattern = JacobianPattern::new(bordered, &x);
    let found: CsMat<f32> = pattern.jacobian(bordered, &x);
    assert_eq!((pattern.sweeps(), found.nnz()), (3, 3 * x.len() - 2));
    assert!(found.iter().all(|(&entry, place)| match place {
        (0, column) => entry == 2.0 * x[column],
        (row, 0) => entry == x[row],
        (row, column) => row == column && entry == x[0],
    }));
}

#[test]
fn the_pattern_counts_slopes_that_happen_to_be_zero_and_nothing_else() {
    let f = |x: &[f64; 4]| {
        let narrow = f64::from(x[0] as f32 * x[3] as f32);
        [x[0] * x[1], x[2].cos() + x[3].sqrt(), x[1].abs() + x[2].floor(), stop_gradient(x[0]) * x[2], narrow, 7.0]
    };
    let found = sparse_jacobian(f, &[0.0; 4]);
    assert_eq!(places(&found), [(0, 0), (0, 1), (1, 2), (1, 3), (2, 1), (3, 2), (4, 0), (4, 3)]);
    assert_eq!((found.shape(), found.data()), ((6, 4), &[0.0; 8][..]));
}

#[test]
fn a_constant_mask_cuts_inputs_off_but_a_maximum_does_not() {
    let links = Array2::from_shape_fn((6, 6), |(row, column)| f64::from(column == (row + 2) % 6));
    let f = |x: &[f64]| {
        let row = |i: usize| (0..6).fold(x[i].max(0.0), |sum, j| if links[[i, j]] != 0.0 { sum + x[j] } else { sum });
        (0..6).map(row).collect::<Vec<_>>()
    };
    let found = sparse_jacobian(f, &[-1.0; 6]);
    assert_eq!((found.nnz(), found.to_dense()), (12, links));
}

#[test]
fn columns_are_in_logical_order_in_every_layout() {
    let f = |(table, k): &(Array2<f64>, f32)| vec![table[[0, 1]] * f64::from(*k), table[[1, 0]].powi(2)];
    for table in layouts(&array![[1.0, 2.0], [3.0, 4.0]]) {
        let found = sparse_jacobian(f, &(table, 5.0));
        assert_eq!((places(&found), found.data()), (vec![(0, 1), (0, 4), (1, 2)], &[5.0, 2.0, 6.0][..]));
    }
}

/// Each row looks to the side that the flow comes from.
fn upwind(u: &[f64]) -> Vec<f64> {
    u.windows(3).map(|w| if w[1] > 0.0 { w[1] * (w[1] - w[0]) } else { w[1] * (w[2] - w[1]) }).collect()
}

#[test]
fn a_pattern_that_no_longer_holds_still_gives_the_right_matrix() {
    let pattern = JacobianPattern::new(upwind, &[1.0; 5]);
    let same_branches = pattern.jacobian(upwind, &[1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!((pattern.sweeps(), same_branches.data()), (2, &[-2.0, 3.0, -3.0, 4.0, -4.0, 5.0][..]));

    // The new entry has the colour of the one that it replaces.
    let turned = pattern.jacobian(upwind, &[1.0, 2.0, -3.0, 4.0, 5.0]).to_dense();
    assert_eq!(turned, array![[-2.0, 3.0, 0.0, 0.0, 0.0], [0.0, 0.0, 10.0, -3.0, 0.0], [0.0, 0.0, -4.0, 11.0, 0.0]]);
}

#[test]
fn a_stale_pattern_misses_no_entry_however_small() {
    let pattern = JacobianPattern::new(upwind, &[1.0; 3]);
    for _ in 0..2 {
        assert_eq!(pattern.jacobian(upwind, &[1.0, -1e-200, 1.0]).data(), [0.0, 1.0, -1e-200]);
        assert_eq!(pattern.jacobian(upwind, &[1.0; 3]).data(), [-1.0, 1.0]);
    }
    // The input that the pattern lacks reaches the output, but with no slope.
    assert_eq!(pattern.jacobian(upwind, &[1.0, 0.0, 5.0]).data(), [0.0, 5.0]);
}

#[test]
fn a_pattern_for_both_branches_by_union_or_from_a_matrix() {
    let both = JacobianPattern::new(upwind, &[1.0; 5]).union(&JacobianPattern::new(upwind, &[-1.0; 5]));
    let by_columns = JacobianPattern::from_matrix(&both.to_matrix(1_u8).to_csc());
    for pattern in [&both, &by_columns] {
        let found = pattern.jacobian(upwind, &[1.0, 2.0, -3.0, 4.0, 5.0]);
        assert_eq!(found.data(), [-2.0, 3.0, 0.0, 0.0, 10.0, -3.0, -4.0, 11.0, 0.0]);
    }
    assert_panics("the pattern has 5 columns, but `x` holds 6 floats", || both.jacobian(upwind, &[1.0; 6]));
    let square = JacobianPattern::from_matrix(&CsMat::<f64>::eye(5));
    assert_panics("gave 3 floats, but 5", || square.jacobian(upwind, &[1.0; 5]));
    assert_panics("cannot be joined", || square.union(&both));
}

fn chain_with_hub<T: Real>(x: &[T]) -> T {
    let hub = x[x.len() / 2];
    x.windows(2).map(|pair| (pair[0] * pair[1]).sin() + pair[0] * pair[0] * hub.exp()).sum()
}

#[test]
fn a_hessian_with_a_dense_row_takes_few_sweeps_and_its_pattern_is_found_at_zero() {
    let loss = chain_with_hub::<f64>;
    let (pattern, x) = (HessianPattern::new(loss, &[0.0; 30]), point(30));
    let found = pattern.hessian(loss, &x);
    assert_eq!((pattern.sweeps(), found.nnz()), (4, pattern.nnz()));
    assert_close(&found.to_dense(), &dual::hessian(chain_with_hub, &x).concat());
    assert_eq!(found, found.transpose_view().to_csr());
    assert_eq!(found, sparse_hessian(loss, &x));
    assert_eq!(HessianPattern::new(loss, &[0.0; 20_000]).sweeps(), 4);
}

#[test]
fn a_hessian_has_no_entries_for_linear_terms_and_keeps_those_behind_a_zero_adjoint() {
    let loss = |x: &[f64]| x[0] + x[1] * x[2..].iter().map(|v| v.exp()).sum::<f64>();
    let found = sparse_hessian(loss, &[0.0; 4]);
    assert_eq!(places(&found), [(1, 2), (1, 3), (2, 1), (2, 2), (3, 1), (3, 3)]);
    assert_eq!(found.data(), [1.0, 1.0, 1.0, 0.0, 1.0, 0.0]);
}

#[test]
fn a_hessian_pattern_that_no_longer_holds_still_gives_the_right_matrix() {
    let loss = |x: &[f64]| x[x[0] as usize] * x[2];
    let pattern = HessianPattern::new(loss, &[0.0; 3]);
    let found = pattern.hessian(loss, &[1.0, 2.0, 0.0]).to_dense();
    assert_eq!((pattern.nnz(), found), (2, array![[0.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]]));
    assert_panics("must be square", || HessianPattern::from_matrix(&CsMat::<f64>::zero((2, 3))));
}
