//! Matrix products by the library's kernel, against the same products as plain loops.

use std::cell::RefCell;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder, array, s};
use zymase::{checkpoint, jacobian, jvp_batch, sparse_jacobian, to_flat, vjp_batch};
use zymase_tests::differences::{self, TOLERANCE};
use zymase_tests::modes::{direction, grad, value_and_grad};
use zymase_tests::pairs::check_both_orders;
use zymase_tests::{assert_close, assert_within, bits};

fn numbers(count: usize) -> Vec<f64> {
    (0..count).map(|index| ((index * index + 1) as f64).sin()).collect()
}

/// A 3 × 3 view of nine numbers: by rows, by columns, backwards, broadcast either way or both, or a Hankel matrix.
fn view(numbers: &[f64], layout: usize) -> ArrayView2<'_, f64> {
    let strides = [(3, 1), (1, 3), (3, 1), (0, 1), (1, 0), (0, 0), (1, 1)][layout];
    let view = ArrayView2::from_shape((3, 3).strides(strides), numbers).unwrap();
    if layout == 2 { view.slice_move(s![..;-1, ..;-1]) } else { view }
}

/// Arithmetic alone, so that a derivative's value has the same bits.
fn bend(value: f64) -> f64 {
    value / (1.0 + value * value)
}

fn weigh(result: &[f64]) -> f64 {
    result.iter().enumerate().map(|(index, entry)| bend(entry + index as f64)).sum()
}

#[test]
fn any_strides_with_either_operand_constant_on_some_paths() {
    let (x, constant) = (numbers(36), numbers(9));
    let before = bits(&constant);
    for case in 0..7 * 7 * 4 {
        let (left, right, are_active) = (case % 7, case / 7 % 7, case / 49);
        let loss = |x: &[f64]| {
            let [a, b] = [0, 1].map(|side| if are_active >> side & 1 == 1 { &x[9 * side..][..9] } else { &constant });
            let mut cells = x[18..].to_vec();
            let c = ArrayViewMut2::from_shape((3, 3).strides([(3, 1), (2, 6)][case % 2]), &mut cells).unwrap();
            general_mat_mul(1.5, &view(a, left), &view(b, right), [0.0, 1.0, -0.5][case % 3], &mut { c });
            weigh(&cells)
        };
        let (value, gradient) = value_and_grad(loss, &x[..]);
        assert_eq!(value, loss(&x));
        assert_within(&gradient, &differences::gradient(loss, &x), TOLERANCE);
    }
    assert_eq!(bits(&constant), before);
}

#[test]
fn alpha_and_beta_may_vary_even_at_zero_and_one() {
    let loss = |x: &[f64]| {
        let mut c = view(&x[9..18], 1).to_owned();
        general_mat_mul(x[18], &view(&x[..9], 0), &view(&x[..9], 1), x[19], &mut c);
        c.fold(0.0, |sum, &entry| sum + bend(entry))
    };
    for factors in [[0.7, -0.3], [0.0, 0.0], [1.0, 1.0]] {
        let x = [&numbers(18)[..], &factors].concat();
        let (value, gradient) = value_and_grad(loss, &x[..]);
        assert_eq!(value, loss(&x));
        assert_within(&gradient, &differences::gradient(loss, &x), TOLERANCE);
    }
}

#[test]
fn second_derivatives_of_a_chain_whose_operands_are_overwritten() {
    let loss = |x: &Vec<f64>| {
        let mut state = view(&x[9..], 3).to_owned();
        for _ in 0..2 {
            state = view(&x[..9], 1).dot(&state).mapv_into(f64::sin);
        }
        state.dot(&state.t())[(0, 1)]
    };
    check_both_orders(loss, &numbers(12));
}

#[test]
fn empty_products() {
    let loss = |a: &Array2<f64>| a.dot(&a.t()).sum() + a.t().dot(a).sum();
    for shape in [(0, 3), (3, 0), (0, 0)] {
        assert_eq!(value_and_grad(loss, &Array2::zeros(shape)), (0.0, Array2::zeros(shape)));
    }
}

#[test]
fn a_product_into_a_captured_workspace() {
    let (workspace, a) = (RefCell::new(Array2::zeros((3, 3))), view(&numbers(9), 0).to_owned());
    let loss = |a: &Array2<f64>| {
        let mut square = workspace.borrow_mut();
        general_mat_mul(1.0, a, a, 0.0, &mut square);
        square.dot(a).diag().sum()
    };
    assert_close(&grad(loss, &a), &to_flat(&(3.0 * &a.dot(&a).t())));
}

#[test]
fn batches_and_patterns() {
    let (a, x) = (array![[1.0, 2.0], [3.0, 5.0]], array![[2.0, -1.0], [0.5, 4.0]]);
    let (f, directions) = (|x: &Array2<f64>| a.dot(x).dot(x), [direction(&x), a.clone(), Array2::eye(2)]);
    let (_, tangents) = jvp_batch(f, &x, directions.each_ref());
    let (_, adjoints) = vjp_batch(f, &x, directions.each_ref());
    for (index, d) in directions.iter().enumerate() {
        assert_close(&tangents[index], &to_flat(&a.dot(&(d.dot(&x) + x.dot(d)))));
        assert_close(&adjoints[index], &to_flat(&(a.t().dot(d).dot(&x.t()) + a.dot(&x).t().dot(d))));
    }
    let linear = |x: &Array2<f64>| a.dot(x);
    let sparse = sparse_jacobian(linear, &x);
    assert_eq!((sparse.nnz(), sparse.to_dense()), (8, jacobian(linear, &x)));
}

#[test]
fn products_under_checkpoints() {
    let (a, turn) = (array![[0.9, 0.2], [-0.1, 1.1]], array![[0.0, 1.0], [1.0, 0.5]]);
    let step = |state: &Array2<f64>, a: &Array2<f64>| state.dot(a).dot(&turn.dot(&turn));
    let replayed = |a: &Array2<f64>| (0..4).fold(Array2::eye(2), |state, _| checkpoint(|| step(&state, a))).sum();
    let plain = |a: &[f64]| replayed(&ArrayView2::from_shape((2, 2), a).unwrap().to_owned());
    assert_within(&zymase::grad(replayed, &a), &differences::gradient(plain, &to_flat(&a)), TOLERANCE);
}

/// Both products run as loops. The second is not repeated in a replay, since its factor has changed by then.
#[test]
fn loops_under_checkpoints_keep_the_value_of_the_kernel() {
    let (start, captured) = (view(&numbers(9), 0).to_owned(), RefCell::new(Array2::zeros((3, 3))));
    let loss = |x: &[f64]| {
        let mut state = start.clone();
        for step in 0..3 {
            captured.borrow_mut().assign(&(&start + f64::from(step)));
            let factor = captured.borrow();
            state = checkpoint(|| {
                let mut next = state.clone();
                general_mat_mul(x[0], &state, &state, x[1], &mut next);
                next.dot(&*factor).mapv_into(f64::sin)
            });
        }
        state.sum()
    };
    let (value, gradient) = zymase::value_and_grad(loss, &[0.3, -0.2][..]);
    assert_eq!(value, loss(&[0.3, -0.2]));
    assert_within(&gradient, &differences::gradient(loss, &[0.3, -0.2]), TOLERANCE);
}
