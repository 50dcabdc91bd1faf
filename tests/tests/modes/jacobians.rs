//! Dense Jacobians and Hessians.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, array};
use zymase::{Differentiable, Float, hessian, jacobian};
use zymase_tests::dual::{self, Real};
use zymase_tests::{assert_close, assert_panics, layouts};

use crate::batches::{recurrence, rows_of_recurrence};
use crate::forward::Model;

pub fn point(length: usize) -> Vec<f64> {
    (0..length).map(|index| (index as f64 * 1.7 + 0.4).sin()).collect()
}

#[test]
fn the_mode_that_needs_fewer_runs_is_chosen() {
    // The first run is in forward mode, since only it shows the number of rows.
    for (rows, columns, expected_runs) in [(4, 3, 1), (21, 20, 3), (1, 40, 2), (9, 40, 3), (0, 40, 1), (17, 17, 3)] {
        let (x, mut runs) = (point(columns), 0);
        let last_rows = |x: &[f64]| {
            runs += 1;
            recurrence(x).split_off(x.len() + 1 - rows)
        };
        let found = jacobian(last_rows, &x[..]);
        assert_eq!((found.dim(), runs), ((rows, columns), expected_runs));
        assert_close(&found, &rows_of_recurrence(&x)[columns + 1 - rows..].concat());
    }
}

#[test]
fn a_result_of_fixed_size_needs_no_forward_run() {
    let mut runs = 0;
    let mut run = |x: &[f32]| -> Array2<f32> {
        let moments = |x: &[f32]| {
            runs += 1;
            [x.iter().sum::<f32>(), x.iter().map(|v| v * v).sum()]
        };
        jacobian(moments, x)
    };
    assert_eq!(run(&[3.0; 1000]), Array2::from_shape_fn((2, 1000), |(row, _)| [1.0, 6.0][row]));
    assert_eq!(run(&[]).dim(), (2, 0));
    assert_eq!(runs, 1);
}

#[test]
fn rows_and_columns_are_in_field_order_and_then_logical_order() {
    let f = |(table, model): &(Array2<f64>, Model)| {
        let corner = Model { weights: vec![model.weights[1] * 2.0], scale: Some(table[[1, 0]] * 3.0), steps: 0 };
        (corner, table.t().to_owned(), BTreeMap::from([(0, model.scale.unwrap() * table[[0, 1]])]))
    };
    let mut expected = Array2::zeros((7, 7));
    let entries =
        [(0, 5, 2.0), (1, 2, 3.0), (2, 0, 1.0), (3, 2, 1.0), (4, 1, 1.0), (5, 3, 1.0), (6, 1, 7.0), (6, 6, 2.0)];
    entries.into_iter().for_each(|(row, column, slope)| expected[[row, column]] = slope);
    for table in layouts(&array![[1.0, 2.0], [3.0, 4.0]]) {
        let found: Array2<f64> = jacobian(f, &(table, Model { weights: vec![5.0, 6.0], scale: Some(7.0), steps: 1 }));
        assert_eq!(found, expected);
    }
}

#[test]
fn reverse_mode_gives_columns_in_the_same_order() {
    let table = Array2::from_shape_fn((4, 5), |(row, column)| (row * 5 + column) as f64);
    let f = |(table, narrow): &(&Array2<f64>, &f32)| table.fold(0.0, |sum, v| sum + v * v) + f64::from(**narrow) * 0.5;
    let expected: Vec<f64> = (0..20).map(|index| f64::from(2 * index)).chain([0.5]).collect();
    for table in layouts(&table) {
        assert_close(&jacobian(f, &(&table, &1.0)), &expected);
    }
}

#[test]
fn the_width_follows_the_result_in_generic_and_recursive_types() {
    #[derive(Differentiable)]
    struct Private<T>(T, u8);
    #[derive(Differentiable)]
    pub struct Public(Private<f32>, Vec<f32>);
    #[derive(Differentiable)]
    struct List(f32, Option<Box<List>>);
    fn identity<T: Float>(x: T) -> Array2<T> {
        jacobian(|&x: &T| (x, vec![x]), &x)
    }
    assert_eq!(identity(1.0_f32), array![[1.0], [1.0]]);
    let narrow: Array2<f32> = jacobian(|&x: &f64| Public(Private(x as f32, 0), vec![]), &1.0);
    let wide: Array2<f64> = jacobian(|&x: &f32| List(x, Some(Box::new(List(x * x, None)))), &3.0);
    assert_eq!((narrow, wide), (array![[1.0]], array![[1.0], [6.0]]));
}

#[test]
fn a_function_whose_size_changes_between_runs_is_refused() {
    for first in [1, 100] {
        let mut length = first;
        let growing = |x: &Array1<f64>| {
            length += 1;
            vec![x[0]; length]
        };
        let message = format!("gave {} floats, but {} when it ran before", first + 2, first + 1);
        assert_panics(&message, || jacobian(growing, &Array1::zeros(40)));
    }
}

#[test]
fn a_hessian_takes_a_run_for_every_eight_columns() {
    fn loss<T: Real>(x: &[T]) -> T {
        recurrence(x).into_iter().product()
    }
    for (length, expected_runs) in [(1, 1), (8, 1), (11, 2)] {
        let (x, mut runs) = (point(length), 0);
        let counted = |x: &[f64]| {
            runs += 1;
            loss(x)
        };
        let found = hessian(counted, &x[..]);
        assert_eq!((found.dim(), runs), ((length, length), expected_runs));
        assert_close(&found, &dual::hessian(loss, &x).concat());
    }
}

#[test]
fn a_hessian_of_a_struct_in_the_width_of_the_loss() {
    let loss = |m: &Model| m.weights[0] * m.weights[1] * m.weights[1] * m.scale.unwrap() as f32;
    let found: Array2<f32> = hessian(loss, &Model { weights: vec![2.0, 3.0], scale: Some(5.0), steps: 0 });
    assert_eq!(found, array![[0.0, 30.0, 9.0], [30.0, 20.0, 12.0], [9.0, 12.0, 0.0]]);
}
