//! faer's dense factorisations, at the identity, at diagonal matrices, with zeros in the right side, and at sizes that
//! take several blocks.

use faer::linalg::solvers::{DenseSolveCore, Solve, SolveLstsq};
use faer::{Mat, MatRef, Side};
use zymase_tests::modes::{direction, grad};
use zymase_tests::pairs::{check_both_orders, dot};
use zymase_tests::sweep::{check_curvatures, check_slopes, weighted};
use zymase_tests::{NARROW, assert_close, assert_panics, assert_within, differences};

/// Each is a matrix of three rows by columns, and then a right side.
const IDENTITY: [f64; 12] = [1., 0., 0., 0., 1., 0., 0., 0., 1., 0., 1., 0.];
const DIAGONAL: [f64; 12] = [2., 0., 0., 0., 5., 0., 0., 0., 3., 0., 0., 0.];
const FULL: [f64; 12] = [3., 0.4, -0.7, 0.2, 5., 1.1, -0.5, 0.9, 2., 1., -2., 0.5];
/// It needs pivoting, and a block of two rows in `lblt`.
const INDEFINITE: [f64; 12] = [0.1, 3., 0.5, 2.5, 0.2, -1., 0.3, -1.2, 1.6, 1., 0., 2.];

fn system(x: &[f64]) -> (MatRef<'_, f64>, MatRef<'_, f64>) {
    (MatRef::from_column_major_slice(&x[..9], 3, 3), MatRef::from_column_major_slice(&x[9..], 3, 1))
}

fn total(m: MatRef<'_, f64>) -> f64 {
    weighted(&Vec::from_iter((0..m.nrows() * m.ncols()).map(|at| m[(at % m.nrows(), at / m.nrows())])))
}

fn solves(factors: &impl DenseSolveCore<f64>, b: MatRef<'_, f64>) -> f64 {
    let parts = [factors.solve(b), factors.solve_transpose(b), factors.inverse()];
    parts.iter().zip(1_u8..).map(|(part, weight)| f64::from(weight) * total(part.as_ref())).sum()
}

fn uses(factors: impl DenseSolveCore<f64>, b: MatRef<'_, f64>) -> f64 {
    solves(&factors, b) + total(factors.reconstruct().as_ref())
}

/// What does not depend on the signs of the columns.
fn unsigned(m: MatRef<'_, f64>) -> f64 {
    let product = |i: usize, j: usize| m[(i, j)] * m[((i + 1) % m.nrows(), j)] + m[(i, j)] * m[(i, j)];
    total(Mat::from_fn(m.nrows(), m.ncols(), product).as_ref())
}

#[test]
fn solves_and_inverses_of_symmetric_matrices() {
    let loss = |case: usize, x: &[f64]| {
        let ((a, b), side) = (system(x), [Side::Lower, Side::Upper][case % 2]);
        match case / 2 {
            0 => solves(&a.lblt(side), b),
            1 => uses(a.self_adjoint_eigen(side).unwrap(), b),
            2 => uses(a.ldlt(side).unwrap(), b),
            _ => a.llt(side).map_or(0.0, |factors| uses(factors, b)),
        }
    };
    check_curvatures(loss, 8, &[IDENTITY, DIAGONAL, FULL, INDEFINITE]);
}

#[test]
fn solves_and_inverses_of_any_matrix() {
    let loss = |case: usize, x: &[f64]| match (case, system(x)) {
        (0, (a, b)) => uses(a.partial_piv_lu(), b),
        (1, (a, b)) => uses(a.full_piv_lu(), b),
        (2, (a, b)) => uses(a.qr(), b),
        (3, (a, b)) => uses(a.col_piv_qr(), b),
        (_, (a, b)) => uses(a.svd().unwrap(), b),
    };
    check_curvatures(loss, 5, &[IDENTITY, DIAGONAL, FULL, INDEFINITE]);
}

#[test]
fn least_squares_and_triangular_solves() {
    let loss = |case: usize, x: &[f64]| {
        let (a, b) = system(x);
        let (tall, mut y) = (a.subcols(0, 2), Mat::from_fn(3, 1 + 4 * (case % 2), |i, j| b[((i + j) % 3, 0)]));
        match case / 2 {
            0 => y = tall.qr().solve_lstsq(y),
            1 => y = tall.col_piv_qr().solve_lstsq(y),
            2 => y = tall.thin_svd().unwrap().solve_lstsq(y),
            3 => a.solve_lower_triangular_in_place(&mut y),
            4 => a.solve_upper_triangular_in_place(&mut y),
            5 => a.solve_unit_lower_triangular_in_place(&mut y),
            _ => a.solve_unit_upper_triangular_in_place(&mut y),
        }
        total(y.as_ref())
    };
    check_curvatures(loss, 14, &[IDENTITY, DIAGONAL, FULL]);
}

#[test]
fn triangular_factors() {
    let loss = |case: usize, x: &[f64]| {
        let a = system(x).0;
        let shaped = [a, a.subcols(0, 2), a.subrows(0, 2)][case % 3];
        match case {
            0..3 => Some(shaped.partial_piv_lu()).map_or(0.0, |lu| total(lu.L()) + 2.0 * total(lu.U())),
            3..6 => Some(shaped.full_piv_lu()).map_or(0.0, |lu| total(lu.L()) + 2.0 * total(lu.U())),
            6 => a.llt(Side::Upper).map_or(0.0, |llt| total(llt.L())),
            7 => a.ldlt(Side::Lower).map_or(0.0, |it| total(it.L()) + total(it.D().column_vector().as_mat())),
            _ => {
                let it = a.lblt(Side::Lower);
                let [diagonal, below] = [it.B_diag(), it.B_subdiag()].map(|it| total(it.column_vector().as_mat()));
                total(it.L()) + diagonal + 2.0 * below
            }
        }
    };
    check_curvatures(loss, 9, &[DIAGONAL, FULL, [0.5, 3., 0.5, 2.5, 0.2, -1., 0.3, -1.2, 1.6, 1., 0., 2.]]);
}

#[test]
fn orthogonal_factors_and_spectra() {
    let loss = |case: usize, x: &[f64]| {
        let a = system(x).0;
        let shaped = [a, a.subcols(0, 2), a.subrows(0, 2)][case % 3];
        match case {
            0..3 => Some(shaped.qr())
                .map_or(0.0, |it| unsigned(it.compute_thin_Q().as_ref()) + unsigned(it.R().transpose())),
            3..6 => Some(shaped.col_piv_qr())
                .map_or(0.0, |it| unsigned(it.compute_Q().subcols(0, it.R().nrows())) + unsigned(it.R().transpose())),
            6..9 => shaped.thin_svd().map_or(0.0, |it| unsigned(it.U()) + 2.0 * unsigned(it.V()) + it.S()[1]),
            9..12 => weighted(&shaped.singular_values().unwrap()),
            12 => a.self_adjoint_eigen(Side::Upper).map_or(0.0, |it| unsigned(it.U()) + it.S()[0]),
            13 => total(a.svd().unwrap().pseudoinverse().as_ref()),
            _ => weighted(&a.self_adjoint_eigenvalues(Side::Upper).unwrap()),
        }
    };
    check_curvatures(loss, 15, &[DIAGONAL, FULL]);
    let symmetric = |case: usize, x: &[f64]| match case {
        0 => system(x).0.singular_values().unwrap().iter().map(|value| value.ln()).sum(),
        _ => system(x).0.self_adjoint_eigenvalues(Side::Lower).unwrap().iter().map(|value| value.powi(3)).sum(),
    };
    check_slopes(symmetric, 2, &[IDENTITY]);
}

#[test]
fn determinants_of_regular_and_singular_matrices() {
    let of_rank_two = [1., 0., 2., 0., 1., 1., 2., 1., 5., 0., 0., 0.];
    check_curvatures(|_, x| system(x).0.determinant(), 1, &[IDENTITY, DIAGONAL, FULL, INDEFINITE, of_rank_two]);
}

/// A Gaussian process's, with a matrix of several blocks.
fn likelihood(x: &[f64]) -> f64 {
    let size = 150;
    let kernel = |i: usize, j: usize| (-(i.abs_diff(j) as f64 / 40.0 / x[0]).powi(2)).exp() + f64::from(i == j) * x[1];
    let llt = Mat::from_fn(size, size, kernel).llt(Side::Lower).unwrap();
    let data = Mat::from_fn(size, 1, |i, _| (i as f64 * x[2] / 20.0).sin());
    let fit = (data.transpose() * llt.solve(&data))[(0, 0)];
    (fit + (0..size).map(|i| llt.L()[(i, i)].ln() + llt.L()[(i, i / 2)]).sum::<f64>()) / 100.0
}

#[test]
fn a_likelihood_in_every_pair_of_modes() {
    check_both_orders(|x| likelihood(x), &vec![1.1, 0.8, 1.3]);
}

#[test]
fn a_sparsity_pattern_and_a_checkpoint() {
    let solution = |x: &Vec<f64>| {
        let mut y = Mat::new();
        zymase::checkpoint(|| y = system(x).0.llt(Side::Lower).unwrap().solve(system(x).1));
        vec![y[(0, 0)], y[(2, 0)]]
    };
    let (point, sum) = (FULL.to_vec(), |x: &Vec<f64>| solution(x).iter().sum::<f64>());
    let expected = differences::gradient(|x| sum(&x.to_vec()), &point);
    assert_within(&zymase::grad(sum, &point), &expected, differences::TOLERANCE);
    let sparse = zymase::sparse_jacobian(solution, &point).to_dense();
    assert_within(&sparse.sum_axis(zymase::ndarray::Axis(0)), &expected, differences::TOLERANCE);
}

#[test]
fn factors_from_outside_the_loss_and_in_f32() {
    let a = Mat::from_fn(3, 3, |i, j| FULL[i + 3 * j] as f32);
    let (lu, point) = (a.partial_piv_lu(), [0.0, 1.0, 0.0]);
    let expected = lu.solve_transpose(Mat::<f32>::ones(3, 1));
    for lu in [&lu, &lu, &lu.clone()] {
        let found = grad(|b: &[f32]| lu.solve(MatRef::from_column_major_slice(b, 3, 1)).sum(), &point[..]);
        assert_within(&found, &Vec::from_iter(expected.col(0).iter().map(|&entry| f64::from(entry))), NARROW);
    }
    let logarithm = |x: &[f32]| MatRef::from_column_major_slice(x, 2, 2).llt(Side::Lower).unwrap().L()[(1, 1)].ln();
    assert_within(&grad(logarithm, &[1.0, 1.0, 7.0, 2.0][..]), &[0.5, -1.0, 0.0, 0.5], NARROW);
}

#[test]
fn what_has_no_derivative_is_refused() {
    let loss = |case: usize, x: &[f64]| {
        let ((a, b), singular) = (system(x), Mat::from_fn(2, 2, |i, j| x[1 + i] + x[3 * j + 2]));
        let mut y = b.to_owned();
        match case {
            0 => a.qr().Q_basis()[(1, 0)],
            1 => a.subcols(0, 2).qr().compute_Q()[(0, 2)],
            2 => singular.qr().R()[(0, 1)],
            3 => singular.full_piv_lu().U()[(0, 1)],
            4 => {
                a.subcols(0, 2).qr().solve_lstsq_in_place(&mut y);
                y[(2, 0)]
            }
            5 => a.lblt(Side::Lower).reconstruct()[(0, 0)],
            6 => a.self_adjoint_eigen(Side::Lower).unwrap().U()[(0, 1)],
            7 => a.subcols(0, 1).svd().unwrap().U()[(0, 1)],
            8 => a.eigenvalues().unwrap()[0].re,
            _ => singular.qr().reconstruct().sum(),
        }
    };
    let along = direction(&IDENTITY[..]);
    for (case, cause) in
        (0..).zip([["has no derivative for"; 6].as_slice(), &["vectors of tied"; 2], &["has no rule"]].concat())
    {
        assert_panics(cause, || zymase::grad(|x: &[f64]| loss(case, x), &IDENTITY[..]));
        assert_panics(cause, || zymase::jvp(|x: &[f64]| loss(case, x), &IDENTITY[..], &along[..]));
    }
    let expected = [0., 2., 4., 0., 0., 2., 0., 0., 0., 0., 0., 0.];
    let slope = zymase::jvp(|x: &[f64]| loss(9, x), &IDENTITY[..], &along[..]).1;
    assert_close(&slope, &[dot(&expected, &along)]);
}
