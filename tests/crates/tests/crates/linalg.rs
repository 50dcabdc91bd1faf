//! `zymase::linalg`. One loss serves many cases, since each loss costs ten derivatives' build.

use ndarray::{Array2, ArrayView2, array, s};
use zymase::linalg::{Error, cholesky, eigh, logdet, opnorm, solve, svd, svdvals};
use zymase::{hvp, jvp, to_flat};
use zymase_tests::modes::{self, direction};
use zymase_tests::pairs::{
    check_both_orders, check_pairs, forward_over_forward, reverse_over_forward, reverse_over_reverse,
};
use zymase_tests::{NARROW, assert_close, assert_panics, assert_within};

#[derive(Clone, Copy, Debug)]
enum Case {
    Nuclear,
    Norm,
    Squares,
    FourthPowers,
    Vectors,
    LeadingVectors,
    Rebuilt,
    EigenCubes,
    EigenLogs,
    MatrixLog,
    EigenVectors,
    Cholesky,
    Solve,
    Logdet,
}

use Case::*;

fn weigh<'a>(entries: impl IntoIterator<Item = &'a f64>) -> f64 {
    entries.into_iter().zip(1..).map(|(entry, index)| (entry + f64::from(index)).sin()).sum()
}

fn powers<'a>(values: impl IntoIterator<Item = &'a f64>, power: i32) -> f64 {
    values.into_iter().map(|value| value.powi(power)).sum()
}

fn loss(case: Case, shape: (usize, usize)) -> impl Fn(&Vec<f64>) -> f64 + Copy {
    move |entries| {
        let a = ArrayView2::from_shape(shape, entries).unwrap();
        match case {
            Nuclear | Squares | FourthPowers => powers(&svdvals(&a), [1, 0, 2, 4][case as usize]),
            Norm => opnorm(&a),
            Vectors | LeadingVectors | Rebuilt => {
                let (u, values, vt) = svd(&a);
                let term =
                    |k: usize| weigh(&[u[(0, k)] * vt[(k, shape.1 - 1)], u[(shape.0 - 1, k)] * u[(0, k)], values[k]]);
                let entry =
                    |i: usize, j: usize| (0..values.len()).map(|k| u[(i, k)] * values[k] * vt[(k, j)]).sum::<f64>();
                match case {
                    Rebuilt => entry(0, 1) + entry(1, 0),
                    LeadingVectors => term(0),
                    _ => (0..values.len()).map(term).sum(),
                }
            }
            EigenCubes => powers(&eigh(&a).0, 3),
            EigenLogs | MatrixLog => {
                let (values, vectors) = eigh(&a);
                let factor = |k: usize| if let MatrixLog = case { vectors[(0, k)] * vectors[(1, k)] } else { 1.0 };
                (0..values.len()).map(|k| factor(k) * values[k].ln()).sum()
            }
            EigenVectors => {
                let (values, vectors) = eigh(&a);
                weigh(&vectors) * values[0]
            }
            Cholesky => weigh(&cholesky(&a).unwrap()),
            Solve => weigh(&solve(&a.slice(s![.., ..shape.0]), &a.slice(s![.., shape.0..])).unwrap()),
            Logdet => logdet(&a).unwrap(),
        }
    }
}

fn generic(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| {
        ((row * row * column + 3 * column + 2 * row + 1) as f64).sin()
    })
}

#[track_caller]
fn check(case: Case, a: &Array2<f64>) {
    println!("{case:?} of {a}");
    check_both_orders(loss(case, a.dim()), &to_flat(a));
}

fn gradient(case: Case, a: &Array2<f64>) -> Vec<f64> {
    modes::grad(loss(case, a.dim()), &to_flat(a))
}

/// diag(2, 2, 5) as it is, and turned so that the tie is not exact.
fn tied() -> [Array2<f64>; 2] {
    let (diagonal, (turn, ..)) = (Array2::from_diag(&array![2.0, 2.0, 5.0]), svd(&generic(3, 3)));
    [turn.dot(&diagonal).dot(&turn.t()), diagonal]
}

fn rank_one(rows: usize, columns: usize) -> Array2<f64> {
    generic(rows, 1).dot(&generic(1, columns))
}

#[test]
fn singular_values_and_vectors_of_every_shape() {
    for (rows, columns) in [(3, 3), (5, 3), (2, 4), (1, 4), (5, 1), (1, 1), (0, 3), (3, 0)] {
        [Nuclear, Norm, Vectors].into_iter().for_each(|case| check(case, &generic(rows, columns)));
    }
}

#[test]
fn a_decomposition_gives_back_its_matrix() {
    for a in [generic(5, 3), generic(2, 4), rank_one(3, 4), 1e200 * generic(3, 3), 1e-200 * generic(3, 3)] {
        let (u, values, vt) = svd(&a);
        assert_close(&((u * &values).dot(&vt) / values[0]), &to_flat(&(&a / values[0])));
        assert!(values.iter().rev().is_sorted());
    }
}

#[test]
fn square_matrices() {
    for size in [1, 2, 4] {
        let definite = generic(size, size) + 3.0 * Array2::<f64>::eye(size);
        [EigenCubes, EigenVectors, Logdet].into_iter().for_each(|case| check(case, &generic(size, size)));
        check(Cholesky, &definite);
        check(Solve, &(generic(size, size + 2) + 1.0));
    }
    [EigenCubes, Logdet, Cholesky, Solve].into_iter().for_each(|case| check(case, &generic(0, 0)));
}

#[test]
fn the_gradient_of_logdet_is_the_inverse_transposed() {
    assert_close(&gradient(Logdet, &array![[1.0, 2.0], [3.0, 4.0]]), &[-2.0, 1.5, 1.0, -0.5]);
}

#[test]
fn symmetric_functions_are_right_at_ties_and_zeros_to_second_order() {
    let degenerate = [rank_one(4, 3), rank_one(2, 4), rank_one(3, 3), Array2::eye(3), Array2::zeros((3, 2))];
    for a in tied().into_iter().chain(degenerate) {
        let v = direction(&a);
        let product = |case| hvp(loss(case, a.dim()), &to_flat(&a), &to_flat(&v));
        assert_close(&gradient(Squares, &a), &to_flat(&(2.0 * &a)));
        assert_close(&product(Squares), &to_flat(&(2.0 * &v)));
        let cubic = v.dot(&a.t()).dot(&a) + a.dot(&v.t()).dot(&a) + a.dot(&a.t()).dot(&v);
        assert_close(&product(FourthPowers), &to_flat(&(4.0 * cubic)));
        if a.is_square() {
            let [s, ds] = [&a, &v].map(|m| (m + &m.t()) / 2.0);
            assert_close(&gradient(EigenCubes, &a), &to_flat(&(3.0 * s.dot(&s))));
            assert_close(&product(EigenCubes), &to_flat(&(3.0 * (s.dot(&ds) + ds.dot(&s)))));
        }
    }
}

#[test]
fn ties_that_the_loss_does_not_depend_on_do_no_harm() {
    for a in tied().into_iter().chain([rank_one(4, 3)]) {
        check(Norm, &a);
        let (f, x) = (loss(LeadingVectors, a.dim()), to_flat(&a));
        let expected = zymase_tests::differences::gradient(|x| f(&x.to_vec()), &x);
        assert_within(&gradient(LeadingVectors, &a), &expected, zymase_tests::differences::TOLERANCE);
    }
    assert_eq!(gradient(Norm, &Array2::zeros((2, 2))), [0.0; 4]);
}

#[test]
fn the_vectors_of_a_tie_are_a_located_error() {
    for (case, a) in [Rebuilt, EigenVectors].into_iter().flat_map(|case| tied().map(|a| (case, a))) {
        let (f, x, v) = (loss(case, a.dim()), to_flat(&a), to_flat(&direction(&a)));
        for expected in ["vectors of tied", "crates/linalg.rs:"] {
            assert_panics(expected, || zymase::value_and_grad(f, &x));
            assert_panics(expected, || jvp(f, &x, &v));
        }
    }
    assert_close(&gradient(Rebuilt, &generic(2, 2)), &[0.0, 1.0, 1.0, 0.0]);
}

#[test]
fn a_second_derivative_that_cannot_follow_a_tie_is_an_error() {
    let (a, deficient) = (&tied()[1], rank_one(3, 3));
    let (f, x, v) = (loss(Squares, (3, 3)), to_flat(a), to_flat(&direction(a)));
    assert_panics("vectors of tied", || reverse_over_reverse(f, &x, &v));
    assert_panics("vectors of tied", || hvp(loss(Nuclear, (3, 3)), &to_flat(&deficient), &v));
}

#[test]
fn a_zero_factor_does_not_hide_the_vectors_of_a_tie() {
    let zeros = [Array2::zeros((2, 2)), array![[2.0, 0.0], [0.0, 0.0]], array![[2.0, 0.0], [0.0, 0.0], [0.0, 0.0]]];
    assert_panics("vectors of tied", || zymase::grad(loss(Rebuilt, (2, 2)), &to_flat(&zeros[0])));
    assert_panics("vectors of tied", || zymase::grad(loss(MatrixLog, (2, 2)), &vec![1.0, 0.0, 0.0, 1.0]));
    for a in zeros.into_iter().chain([Array2::zeros((1, 1))]) {
        let (f, x, v) = (loss(Squares, a.dim()), to_flat(&a), to_flat(&direction(&a)));
        assert_panics("vectors of tied", || reverse_over_forward(f, &x, &v));
        assert_panics("vectors of tied", || forward_over_forward(f, &x, &v, &v));
    }
}

#[test]
fn small_values_that_count_as_tied_but_are_far_apart_for_the_loss() {
    let v = vec![0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0];
    let product =
        |largest: f64| hvp(loss(EigenLogs, (3, 3)), &to_flat(&Array2::from_diag(&array![largest, 1.0, 2.0])), &v);
    assert_close(&product(1e9), &v.iter().map(|entry| -0.5 * entry).collect::<Vec<_>>());
    assert_panics("vectors of tied", || product(1e11));
}

/// Its eigenvalues are exactly `2 ± 5 step`, and the larger has the vector `(2, 1) / √5`.
fn nearly_tied(step: f64) -> Array2<f64> {
    array![[2.0 + 3.0 * step, 4.0 * step], [4.0 * step, 2.0 - 3.0 * step]]
}

#[test]
fn near_a_tie_a_derivative_is_accurate_or_refused() {
    let v = vec![1.0, 0.3, 0.3, 0.0];
    for power in 10..48 {
        let step = 0.5_f64.powi(power);
        let (a, x) = (nearly_tied(step), to_flat(&nearly_tied(step)));
        assert_within(&gradient(Norm, &a), &[0.8, 0.4, 0.4, 0.2], 1e-7);
        let cubes = to_flat(&(3.0 * (a.dot(&array![[1.0, 0.3], [0.3, 0.0]]) + array![[1.0, 0.3], [0.3, 0.0]].dot(&a))));
        assert_within(&hvp(loss(EigenCubes, (2, 2)), &x, &v), &cubes, 1e-6);

        // This loss is linear in the matrix, but only once the terms in 1 / gap² have cancelled.
        let f = loss(Rebuilt, (2, 2));
        if power <= 15 {
            check_pairs(f, &x, &v, &[0.0; 4], 1e-4);
        } else if power >= 18 {
            assert_panics("tied", || hvp(f, &x, &v));
            assert_panics("tied", || reverse_over_reverse(f, &x, &v));
            assert_panics("tied", || reverse_over_forward(f, &x, &v));
            assert_panics("tied", || forward_over_forward(f, &x, &v, &v));
        }
    }
}

#[test]
fn single_precision() {
    let column = array![[0.127_161_64_f32], [-0.063_400_73], [1.532_215_1], [-0.421_485_16], [-1.242_859_7]];
    let norm = |a: &Array2<f32>| opnorm(&a.t());
    let gradient = to_flat(&modes::grad(norm, &column));
    assert_within(&[0, 1, 3, 4].map(|row| gradient[row]), &[0.06287575, -0.03134879, -0.20840532, -0.61453784], NARROW);
    for power in [8, 14, 20] {
        let a = nearly_tied(0.5_f64.powi(power)).mapv(|entry| entry as f32);
        assert_within(&modes::grad(norm, &a), &[0.8, 0.4, 0.4, 0.2], NARROW);
    }
}

#[test]
fn bad_input_is_named() {
    let (singular, mut spoiled) = (array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]], generic(2, 2));
    spoiled[(1, 0)] = f64::NAN;
    assert_eq!(logdet(&singular), Err(Error::Singular));
    assert_eq!(logdet(&singular.mapv(|entry| entry as f32 / 10.0)), Err(Error::Singular));
    assert_eq!(solve(&Array2::zeros((2, 2)), &array![1.0, 1.0]), Err(Error::Singular));
    assert_eq!(solve(&array![[1.0, 0.0], [0.0, 1e-30]], &array![1.0, 1e-30]), Ok(array![1.0, 1.0]));
    assert_eq!(solve(&generic(2, 2), &array![1.0]), Err(Error::WrongSide { rows: 2, shape: vec![1] }));
    assert_eq!(cholesky(&array![[1.0, 2.0], [2.0, 1.0]]), Err(Error::NotPositiveDefinite));
    assert_eq!(cholesky(&generic(2, 3)), Err(Error::NotSquare { rows: 2, columns: 3 }));
    assert_eq!(logdet(&spoiled), Err(Error::NotFinite { row: 1, column: 0 }));
    assert_panics("the entry at [1, 0] is not finite", || gradient(Norm, &spoiled));
    assert_panics("must be square", || eigh(&generic(2, 3)));
}
