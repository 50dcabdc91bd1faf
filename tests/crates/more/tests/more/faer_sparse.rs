//! faer's sparse factorisations, on small matrices and on ones that are large enough for supernodes.

use std::cell::RefCell;

use faer::linalg::solvers::{Solve, SolveLstsq};
use faer::sparse::{SparseColMat, Triplet};
use faer::{Col, ColRef, Side};
use zymase_tests::modes::grad;
use zymase_tests::sweep::{check_curvatures, check_slopes, weighted};
use zymase_tests::{assert_close, assert_panics};

/// Its diagonal has one, and its band `x[0]` to `x[2]`. Every entry is stored, even if it is zero.
fn banded(x: &[f64], [rows, columns, width]: [usize; 3]) -> SparseColMat<usize, f64> {
    let mut entries = Vec::new();
    for j in 0..columns {
        for i in j.saturating_sub(width)..rows.min(j + width + 1) {
            let entry =
                x[usize::from(i >= j) + usize::from(i > j)] * (1.5 + ((i + 2 * j) as f64).sin()) / width.max(1) as f64;
            entries.push(Triplet::new(i, j, f64::from(i == j) + entry));
        }
    }
    SparseColMat::try_new_from_triplets(rows, columns, &entries).unwrap()
}

fn solved(case: usize, x: &[f64], size: usize, width: usize) -> f64 {
    let rows = if case == 6 { size + 3 } else { size };
    let (a, mut b) =
        (banded(x, [rows, size, width]), Col::from_fn(rows, |i| x[3] * (i % 3) as f64 + f64::from(i == 1)));
    match case {
        0 | 1 => b = a.sp_cholesky([Side::Lower, Side::Upper][case]).unwrap().solve(b),
        2 => b = a.sp_lu().unwrap().solve(b),
        3 => b = a.sp_lu().unwrap().solve_transpose(b),
        4 => b = a.sp_qr().unwrap().solve(b),
        5 | 6 => b = a.sp_qr().unwrap().solve_lstsq(b),
        7 => banded(x, [size, size, 0]).sp_solve_lower_triangular_in_place(b.as_mat_mut()),
        _ => b = &a * &b,
    }
    weighted(&Vec::from_iter(b.iter().copied()))
}

#[test]
fn solves_at_the_identity_and_elsewhere() {
    let loss = |case: usize, x: &[f64]| solved(case, x, x[4].round() as usize, x[5].round() as usize);
    let points = [[0., 0., 0., 0., 5., 1.], [0., 0.7, 0., 0., 5., 2.], [0.2, 0.6, -0.1, 0.4, 6., 2.]];
    check_curvatures(loss, 9, &points);
    check_slopes(loss, 7, &[[0., 0., 0., 0., 160., 80.], [0.1, 0.6, -0.05, 0.4, 160., 80.]]);
}

#[test]
fn factors_that_come_from_outside_the_loss_or_leave_it() {
    let a = banded(&[0.2, 0.6, -0.1], [4, 4, 1]);
    let (lu, qr, point) = (a.sp_lu().unwrap(), a.sp_qr().unwrap(), [0.0; 4]);
    let expected = Vec::from_iter(lu.solve_transpose(Col::<f64>::ones(4)).iter().copied());
    assert_close(&grad(|b: &[f64]| lu.solve(ColRef::from_slice(b)).sum(), &point[..]), &expected);
    assert_panics("has no derivative for", || zymase::grad(|b: &[f64]| qr.solve(ColRef::from_slice(b))[0], &point[..]));

    let kept = RefCell::new(None);
    let keeping = |b: &[f64]| kept.borrow_mut().insert(a.sp_lu().unwrap()).solve(ColRef::from_slice(b)).sum();
    assert_close(&zymase::grad(keeping, &point[..]), &expected);
    let later = kept.into_inner().unwrap().clone().solve_transpose(Col::<f64>::ones(4));
    assert_close(&Vec::from_iter(later.iter().copied()), &expected);
}
