//! Several directions in one run.

use std::array;
use std::collections::HashMap;
use std::rc::Rc;

use ndarray::{Array2, array};
use zymase::{jvp_batch, to_flat, vjp_batch};
use zymase_tests::dual::{self, Real};
use zymase_tests::{assert_close, assert_panics, layouts};

use crate::forward::Model;

/// A growing buffer, a branch and a tape.
pub fn recurrence<T: Real>(x: &[T]) -> Vec<T> {
    let mut states = vec![x[0]];
    for (step, &input) in x.iter().enumerate() {
        let last = states[step];
        states.push(if input.value() > 0.0 { (last * input).sin() } else { last + input.exp() * states[step / 2] });
    }
    states
}

/// By dual numbers, row after row.
pub fn rows_of_recurrence(x: &[f64]) -> Vec<Vec<f64>> {
    (0..=x.len()).map(|row| dual::gradient(|x| recurrence(x)[row], x)).collect()
}

fn wave(length: usize, phase: usize) -> Vec<f64> {
    (0..length).map(|index| ((index * index + 3 * phase) as f64).cos()).collect()
}

fn check_width<const N: usize>() {
    let (x, mut runs) = (wave(6, 100), 0);
    let mut counted = |x: &Vec<f64>| {
        runs += 1;
        recurrence(x)
    };
    let (dx, dy): ([_; N], [_; N]) = (array::from_fn(|lane| wave(6, lane)), array::from_fn(|lane| wave(7, lane)));
    let (y, tangents) = jvp_batch(&mut counted, &x, dx.each_ref());
    let (same_y, gradients) = vjp_batch(&mut counted, &x, dy.each_ref());
    assert_eq!((&y, &same_y, runs), (&recurrence(&x), &y, 2));

    let jacobian = Array2::from_shape_vec((7, 6), rows_of_recurrence(&x).concat()).unwrap();
    for lane in 0..N {
        assert_close(&tangents[lane], &jacobian.dot(&ndarray::aview1(&dx[lane])).to_vec());
        assert_close(&gradients[lane], &ndarray::aview1(&dy[lane]).dot(&jacobian).to_vec());
    }
}

#[test]
fn both_modes_at_the_least_an_odd_and_the_greatest_width() {
    check_width::<1>();
    check_width::<3>();
    check_width::<64>();
}

#[test]
fn an_argument_with_both_widths_inline_floats_and_pointers() {
    type X = (Model, [f32; 3], Rc<[f64]>, HashMap<u8, f64>);
    let shaped = |n: [f32; 8]| -> X {
        let model = Model { weights: vec![n[0], n[1]], scale: Some(n[2].into()), steps: 2 };
        (model, [n[3], n[4], n[5]], Rc::new([n[6].into()]), HashMap::from([(0, n[7].into())]))
    };
    let f = |(model, array, shared, map): &X| (model.weights[1] * array[2], model.scale.unwrap() * shared[0] + map[&0]);
    let x = shaped([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    let other = shaped([9.0, -1.0, 0.5, 9.0, 9.0, 10.0, 0.0, 100.0]);
    assert_eq!(jvp_batch(f, &x, [&x, &other]), ((12.0, 29.0), [(24.0, 50.0), (14.0, 103.5)]));
    let (_, [first, second]) = vjp_batch(f, &x, [&(1.0, 0.0), &(10.0, -1.0)]);
    assert_eq!(to_flat(&first), [0.0, 6.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0]);
    assert_eq!(to_flat(&second), [0.0, 60.0, -7.0, 0.0, 0.0, 20.0, -3.0, -1.0]);
}

#[test]
fn directions_and_seeds_that_each_have_another_layout() {
    let point = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let weights: [_; 4] = array::from_fn(|lane| layouts(&(&point - lane as f64))[lane].clone());
    let expected = weights.each_ref().map(|weight| 2.0 * &point * weight);
    let square = |x: &Array2<f64>| x.clone().mapv_into(|v| v * v);
    for x in layouts(&point) {
        assert_eq!(jvp_batch(square, &x, weights.each_ref()).1, expected);
        assert_eq!(vjp_batch(square, &x, weights.each_ref()).1, expected);
    }
}

#[test]
fn a_zero_in_one_lane_silences_an_infinite_slope_there_alone() {
    let f = |x: &[f64; 2]| [x[0].ln(), 2.0 * x[1]];
    let (axes, expected) = ([&[0.0, 1.0], &[1.0, 0.0]], [[0.0, 2.0], [f64::INFINITY, 0.0]]);
    assert_eq!(jvp_batch(f, &[0.0; 2], axes).1, expected);
    assert_eq!(vjp_batch(f, &[0.0; 2], axes).1, expected);
}

#[test]
fn a_mismatch_names_its_direction() {
    let (f, x) = (|x: &Vec<f64>| vec![x[0] * x[1]], vec![2.0, 3.0]);
    assert_panics("`dx[1]`: expected length 2, found 1", || jvp_batch(f, &x, [&x, &vec![1.0]]));
    assert_panics("`dy[1]`: expected length 1, found 2", || vjp_batch(f, &x, [&vec![1.0], &x]));
}
