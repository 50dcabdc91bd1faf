//! `zymase::linalg`'s sparse solve, against its dense one and against differences.

use zymase::linalg::{Error, SparseSolver, solve, solve_sparse};
use zymase::ndarray::{Array1, Array2, ArrayView1, array};
use zymase::sprs::{CsMat, TriMat};
use zymase_tests::modes::grad;
use zymase_tests::pairs::check_both_orders;
use zymase_tests::sweep::weighted;
use zymase_tests::{NARROW, assert_close, assert_within};

/// The first place comes twice.
const PLACES: [(usize, usize); 8] = [(0, 0), (1, 1), (2, 2), (0, 1), (1, 0), (1, 2), (2, 1), (0, 0)];

/// The entries, and then two right sides: the identity, and matrices that are definite, indefinite and unsymmetric.
const POINTS: [[f64; 14]; 4] = [
    [1., 1., 1., 0., 0., 0., 0., 0., 0., 0., 1., 0., 0., 0.],
    [2., 3., 4., 0.5, 0.5, -1., -1., 0.5, 1., 0., -2., 0.3, 0., 1.],
    [0., -1., 4., 2., 2., -1., -1., 0., 1., 0., -2., 0.3, 0., 1.],
    [2., 3., 4., 0.5, -0.7, 0., 1.5, 0.5, 1., 0., -2., 0.3, 0., 1.],
];

fn matrix<T: Copy>(size: usize, places: &[(usize, usize)], entries: &[T]) -> TriMat<T> {
    let mut a = TriMat::new((size, size));
    places.iter().zip(entries).for_each(|(&(row, column), &entry)| a.add_triplet(row, column, entry));
    a
}

fn sides(x: &[f64]) -> Array2<f64> {
    Array2::from_shape_fn((3, 2), |(row, column)| x[8 + 2 * row + column])
}

#[test]
fn two_solves_with_one_matrix_in_every_pair_of_modes() {
    let loss = |x: &Vec<f64>| {
        let solver = SparseSolver::new(&matrix(3, &PLACES, x)).unwrap();
        weighted(&solver.solve(&solver.solve(&sides(x)).unwrap()).unwrap())
    };
    for point in POINTS.map(Vec::from) {
        check_both_orders(loss, &point);
        let mut a = Array2::zeros((3, 3));
        PLACES.iter().zip(&point).for_each(|(&place, entry)| a[place] += entry);
        assert_close(&loss(&point), &[weighted(&solve(&a, &solve(&a, &sides(&point)).unwrap()).unwrap())]);
    }
}

#[test]
fn compressed_rows_in_f32_and_a_solver_from_outside() {
    let first = |x: &[f32]| {
        let a = CsMat::new((2, 2), vec![0, 2, 3], vec![0, 1, 1], x.to_vec());
        solve_sparse(&a, &array![1.0, 2.0]).unwrap()[0]
    };
    // That is (1 - 2 b / c) / a.
    assert_within(&grad(first, &[2.0, 0.0, 4.0][..]), &[-0.25, -0.25, 0.0], NARROW);

    let solver = SparseSolver::new(&matrix(2, &[(0, 0), (0, 1), (1, 1)], &[2.0, 1.0, 4.0])).unwrap();
    assert_close(&grad(|b: &[f64]| solver.solve(&ArrayView1::from(b)).unwrap()[0], &[0.0, 0.0][..]), &[0.5, -0.125]);
}

#[test]
fn steps_under_checkpoints() {
    let loss = |&rate: &f64| {
        let mut state = array![1.0];
        for _ in 0..5 {
            zymase::checkpoint(|| state = solve_sparse(&matrix(1, &[(0, 0)], &[rate]), &state).unwrap());
        }
        state[0]
    };
    assert_close(&zymase::grad(loss, &2.0), &[-5.0 / 64.0]);
}

#[test]
fn bad_input_is_an_error() {
    let solved =
        |size: usize, places: &[_], entries: &[f64]| solve_sparse(&matrix(size, places, entries), &Array1::ones(size));
    let all = [(0, 0), (0, 1), (1, 0), (1, 1)];
    assert_eq!(solved(0, &[], &[]), Ok(array![]));
    assert_eq!(solved(2, &all, &[1e-20, 0.0, 0.0, 1e30]), Ok(array![1e20, 1e-30]));
    assert_eq!(solved(2, &all, &[1.0, f64::NAN, 0.0, 1.0]), Err(Error::NotFinite { row: 0, column: 1 }));
    for entries in [&[][..], &[1.0, 2.0], &[0.0; 4], &[1.0, 2.0, 2.0, 4.0], &[0.1, 0.7, 0.3, 2.1]] {
        assert_eq!(solved(2, &all, entries), Err(Error::Singular), "{entries:?}");
    }
    // A ring of springs that nothing holds in place.
    let ring = (0..500).map(|at| (at, (at + 1) % 500)).flat_map(|(a, b)| [(a, a), (b, b), (a, b), (b, a)]);
    let springs = (0..500).map(|at| 1.5 + f64::from(at).sin()).flat_map(|k| [k, k, -k, -k]);
    assert_eq!(solved(500, &Vec::from_iter(ring), &Vec::from_iter(springs)), Err(Error::Singular));

    let (identity, wide) = (CsMat::<f64>::eye(2), TriMat::<f64>::new((2, 3)));
    assert_eq!(solve_sparse(&wide, &array![1.0, 1.0]), Err(Error::NotSquare { rows: 2, columns: 3 }));
    assert_eq!(solve_sparse(&identity, &array![1.0]), Err(Error::WrongSide { rows: 2, shape: vec![1] }));
    assert_eq!(solve_sparse(&identity, &array![1.0, f64::INFINITY]), Err(Error::NotFinite { row: 1, column: 0 }));
}
