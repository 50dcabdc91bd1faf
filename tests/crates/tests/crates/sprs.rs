//! sprs's sparse matrices, and solves with sprs-ldl.

use sprs::binop::mul_mat_same_storage;
use sprs::{CsMat, CsVec, SymmetryCheck};
use sprs_ldl::Ldl;
use std::cell::RefCell;
use zymase_tests::assert_close;
use zymase_tests::modes::grad;
use zymase_tests::pairs::check_both_orders;
use zymase_tests::sweep::{check_slopes, weighted};

#[test]
fn entries_that_are_zero_keep_their_slopes() {
    let loss = |case, x: &[f64]| {
        let a = CsMat::new((2, 2), vec![0, 2, 3], vec![0, 1, 1], x[..3].to_vec());
        let b = CsMat::new((2, 2), vec![0, 1, 2], vec![0, 0], x[3..].to_vec());
        let c = match case {
            0 => &a + &b,
            1 => &a - &b,
            2 => mul_mat_same_storage(&a, &b),
            3 => &a * &b,
            _ => (&a * &CsVec::new(2, vec![0, 1], x[3..].to_vec())).col_view().to_owned(),
        };
        weighted(c.to_dense().as_slice().unwrap())
    };
    check_slopes(loss, 5, &[[0.0; 5], [1.0, 0.0, 2.0, 1.0, 0.0], [0.0, 1.0, 2.0, 3.0, 4.0]]);
}

#[test]
fn constant_zeros_are_dropped_as_in_plain_code() {
    let ones = CsMat::<f64>::eye(3);
    assert_close(&grad(|&x: &f64| x * (1 + (&ones - &ones).nnz()) as f64, &2.0), &[1.0]);
}

/// A ring of springs, whose factor fills in. Its two triangles differ, and the solver reads one.
fn ring(x: &[f64]) -> CsMat<f64> {
    let entries = (0..5).flat_map(|i| {
        let mut row = [((i + 4) % 5, x[i % 3]), (i, 3.0 + x[3] * i as f64), ((i + 1) % 5, x[(i + 2) % 3])];
        row.sort_by_key(|entry| entry.0);
        row
    });
    let (columns, entries) = entries.unzip();
    CsMat::new((5, 5), (0..=5).map(|row| 3 * row).collect(), columns, entries)
}

#[test]
fn a_solve_in_every_mode() {
    let loss = |x: &Vec<f64>| {
        let factors = Ldl::new().check_symmetry(SymmetryCheck::DontCheckSymmetry).numeric(ring(x).view()).unwrap();
        let solution: Vec<f64> = factors.solve(&vec![0.0, x[4], 1.0, 0.0, x[0]]);
        weighted(&solution) + factors.d()[4].ln()
    };
    check_both_orders(loss, &vec![0.0; 5]);
    check_both_orders(loss, &vec![0.4, -0.7, 0.2, 0.5, 2.0]);
}

#[test]
fn a_solver_that_outlives_a_derivative_solves_with_its_latest_factors() {
    let matrix = |diagonal: f64| CsMat::new((2, 2), vec![0, 2, 4], vec![0, 1, 0, 1], vec![diagonal, 1.0, 1.0, 3.0]);
    let solver = RefCell::new(Ldl::new().numeric(matrix(1.0).view()).unwrap());
    let slopes = |updates: bool| {
        let loss = |&[diagonal, side]: &[f64; 2]| {
            if updates {
                solver.borrow_mut().update(matrix(diagonal).view()).unwrap();
            }
            let solution: Vec<f64> = solver.borrow().solve(&vec![side, 0.0]);
            solution[0]
        };
        zymase::grad(loss, &[2.0, 1.0])
    };
    assert_close(&slopes(true), &[-0.36, 0.6]);
    solver.borrow_mut().update(matrix(4.0).view()).unwrap();
    assert_close(&slopes(false), &[0.0, 3.0 / 11.0]);
}
