//! The helpers for updating and flattening parameters.

use std::collections::HashMap;
use std::rc::Rc;

use ndarray::array;
use zymase::{set_flat, set_zero, stop_gradient, to_flat, zeros_like, zip_mut};
use zymase_tests::{assert_panics, layouts};

use crate::derive::{Model, Shape, model};

#[test]
fn flattening_goes_by_field_and_leaves_out_what_rides_along() {
    let mut x = model();
    assert_eq!(to_flat(&x), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    set_flat(&mut x, &[7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0]);
    assert_eq!(x, Model { weights: array![[7.0, 6.0], [5.0, 4.0]], bias: vec![3.0, 2.0], scale: 1.0, ..model() });
}

#[test]
fn flattening_goes_by_logical_index_in_any_layout() {
    for mut x in layouts(&array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]) {
        assert_eq!(to_flat(&x), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
        set_flat(&mut x.view_mut(), &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
        assert_eq!(x, array![[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]);
    }
}

#[test]
fn set_flat_refuses_a_wrong_length_before_writing() {
    let mut x = model();
    assert_panics("holds 7 floats, but 2 were given", || set_flat(&mut x, &[0.0, 0.0]));
    assert_eq!(x, model());
}

#[test]
fn zeroing_keeps_what_rides_along() {
    let zeros = Model { weights: array![[0.0, 0.0], [0.0, 0.0]], bias: vec![0.0, 0.0], scale: 0.0, ..model() };
    let mut x = model();
    assert_eq!(zeros_like(&x), zeros);
    set_zero(&mut x);
    assert_eq!(x, zeros);
}

#[test]
fn a_hash_map_and_its_gradient_flatten_in_the_same_order() {
    let x: HashMap<u32, f64> = (0..100).map(|key| (key, f64::from(key))).collect();
    let mut dx = zeros_like(&x);
    set_flat(&mut dx, &to_flat(&x));
    assert_eq!(dx, x);
}

#[test]
fn zip_mut_matches_floats_across_layouts() {
    let values = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    for (mut first, mut second) in layouts(&values).into_iter().zip(layouts(&values)) {
        for source in layouts(&values) {
            zip_mut([&mut first, &mut second], [&source], |[a, b], [c]| (*a, *b) = (*a + c, *b - c));
        }
        assert_eq!((first, second), (5.0 * &values, -3.0 * &values));
    }
}

#[test]
fn zip_mut_matches_maps_by_key_and_does_not_write_through_a_shared_pointer() {
    let shared = Rc::new(1.0);
    let mut target: HashMap<u32, Rc<f64>> = (0..20).map(|key| (key, shared.clone())).collect();
    let source = (0..20).map(|key| (key, Rc::new(f64::from(key)))).collect();
    zip_mut([&mut target], [&source], |[a], [b]| *a += b);
    assert!(target.iter().all(|(&key, value)| **value == f64::from(key + 1)) && *shared == 1.0);
}

#[test]
fn zip_mut_names_a_difference_before_writing() {
    let polygon = |sides: Vec<f64>| Shape::Polygon { sides, closed: true };
    let mut target = (1.0, [polygon(vec![1.0])]);
    let mut add = |shape: Shape| zip_mut([&mut target], [&(1.0, [shape])], |[a], [b]| *a += b);
    assert_panics("`value.1[0].Polygon.sides`: expected length 1, found 0", || add(polygon(vec![])));
    assert_panics(r#"`value.1[0]`: expected variant "Polygon", found "Point""#, || add(Shape::Point));
    assert_eq!(to_flat(&target), [1.0, 1.0]);
}

#[test]
fn stop_gradient_outside_a_derivative_is_a_move() {
    assert_eq!(stop_gradient(model()), model());
}
