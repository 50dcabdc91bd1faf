//! `jvp` and `jvp_into`. The other programs check forward mode on every kind of loss and argument.

use std::collections::HashMap;
use std::rc::Rc;

use ndarray::{Array2, ArrayView2, ShapeBuilder, array};
use zymase::{Differentiable, jvp, jvp_into, stop_gradient};
use zymase_tests::{assert_panics, bits, layouts};

#[derive(Clone, Debug, PartialEq, Differentiable)]
pub struct Model {
    pub weights: Vec<f32>,
    pub scale: Option<f64>,
    pub steps: u32,
}

#[test]
fn a_result_of_any_differentiable_type() {
    let f = |&x: &f64| {
        let model = Model { weights: vec![x as f32, 7.0], scale: Some(x * x), steps: 3 };
        (model, Rc::new([3.0 * x]), HashMap::from([(1, x), (2, -x)]), "label")
    };
    let (y, dy) = jvp(f, &3.0, &0.5);
    assert_eq!(y, f(&3.0));
    let model = Model { weights: vec![0.5, 0.0], scale: Some(3.0), steps: 3 };
    assert_eq!(dy, (model, Rc::new([1.5]), HashMap::from([(1, 0.5), (2, -0.5)]), "label"));
}

#[test]
fn every_layout_of_the_argument_the_direction_and_the_result() {
    let (point, direction) = (array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], array![[1.0, 0.0, -1.0], [2.0, 0.5, 3.0]]);
    let square = |x: &Array2<f64>| x.clone().mapv_into(|v| v * v);
    for x in layouts(&point) {
        for dx in layouts(&direction) {
            assert_eq!(jvp(square, &x, &dx), (&point * &point, 2.0 * &point * &direction));
            assert_eq!(bits(&dx), bits(&direction));
        }
    }
}

#[test]
fn a_direction_may_be_a_broadcast_but_an_argument_may_not() {
    let (table, row) = (array![[1.0, 2.0], [3.0, 4.0]], array![10.0, 100.0]);
    let (table, rows) = (table.view(), row.broadcast((2, 2)).unwrap());
    let run = |x, dx| jvp(|x: &ArrayView2<f64>| x[[1, 0]] * x[[0, 1]], &x, &dx);
    assert_eq!(run(table, rows), (6.0, 320.0));
    assert_panics("same element at several indices", || run(rows, table));
}

#[test]
fn a_direction_that_differs_names_its_field_before_the_function_runs() {
    let x = Model { weights: vec![2.0, 3.0], scale: Some(5.0), steps: 1 };
    let mut calls = 0;
    let mut run = |dx: Model| {
        let f = |x: &Model| {
            calls += 1;
            f64::from(x.weights[1]) * x.scale.unwrap()
        };
        jvp(f, &x, &dx).1
    };
    assert_panics("`dx.weights`: expected length 2, found 1", || run(Model { weights: vec![1.0], ..x.clone() }));
    assert_panics(r#"`dx.scale`: expected variant "Some", found "None""#, || run(Model { scale: None, ..x.clone() }));
    assert_eq!(run(Model { weights: vec![0.0, 1.0], scale: Some(10.0), steps: 99 }), 35.0);
    assert_eq!(calls, 1);
}

#[test]
fn a_map_is_matched_with_its_direction_by_key() {
    let x: HashMap<u32, f64> = (0..20).map(|key| (key, f64::from(key))).collect();
    let run = |dx: HashMap<u32, f64>| jvp(|x| x[&3] * x[&7], &x, &dx).1;
    assert_eq!(run((0..20).map(|key| (key, f64::from(100 * key))).collect()), 4200.0);
    assert_panics("`dx[0]`: one map lacks this key", || run((1..21).map(|key| (key, 0.0)).collect()));
}

#[test]
fn a_zero_tangent_silences_an_infinite_slope_and_stop_gradient_holds() {
    let run = |dx| jvp(|x: &[f64; 2]| x[0].ln().exp() + stop_gradient(x[1]) * x[1] + x[0].ln(), &[0.0, 3.0], &dx).1;
    assert_eq!(run([0.0, 1.0]), 3.0);
    assert!(!run([1.0, 1.0]).is_finite());
}

#[test]
fn jvp_into_keeps_the_buffers_and_checks_both_before_writing() {
    let outer = |x: &[f64; 2]| array![[x[0] * x[0], x[0] * x[1]], [7.0, x[1]]];
    let run = |y: &mut Array2<f64>, dy: &mut Array2<f64>| jvp_into(outer, &[2.0, 3.0], &[1.0, 10.0], y, dy);
    let (mut y, mut dy) = (Array2::ones((2, 2).f()), Array2::ones((2, 2)));
    assert_panics("`dy`: expected shape [2, 2], found [1, 4]", || run(&mut y, &mut Array2::ones((1, 4))));
    assert_eq!(y, Array2::<f64>::ones((2, 2)));

    let places = [y.as_ptr(), dy.as_ptr()];
    run(&mut y, &mut dy);
    assert_eq!(places, [y.as_ptr(), dy.as_ptr()]);
    assert_eq!((y, dy), (array![[4.0, 6.0], [7.0, 3.0]], array![[4.0, 23.0], [0.0, 10.0]]));
}
