//! The std types that a gradient can be taken with respect to.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use zymase::{Complex, zeros_like};
use zymase_tests::assert_panics;
use zymase_tests::modes::{grad, grad_along, grad_into};

#[test]
fn closures_infer_as_users_write_them() {
    fn loss(x: &[f32]) -> f32 {
        x[0] * x[1]
    }
    let v = vec![2.0, 5.0];
    assert_eq!(grad(|x: &f64| x * x, &3.0), 6.0);
    assert_eq!(grad(|x| x[0] * x[1], &v), vec![5.0, 2.0]);
    assert_eq!(grad(loss, &v[..]), vec![5.0, 2.0]);
}

#[test]
fn a_tuple_of_references_gives_a_tuple_of_owned_gradients() {
    let (weights, bias) = (vec![2.0, 3.0], 5.0_f32);
    let loss = |(w, b): &(&[f64], &f32)| w[0] * w[1] * f64::from(**b);
    assert_eq!(grad_along(loss, &(&weights[..], &bias), &(&[0.5, -2.0], &3.0)), (vec![15.0, 10.0], 6.0));
}

#[test]
fn two_references_to_one_value_vary_separately() {
    let x = vec![2.0, 3.0];
    let loss = |(a, b): &(&Vec<f64>, &Vec<f64>)| a[0] * b[1];
    let other = vec![-1.0, 7.0];
    assert_eq!(grad_along(loss, &(&x, &x), &(&x, &other)), (vec![3.0, 0.0], vec![0.0, 2.0]));
}

#[test]
fn a_tuple_of_both_widths_with_values_that_ride_along() {
    let x = (2.0_f32, 3_u8, [5.0_f64, 7.0], String::from("four"), true);
    let gradient = grad(|x| f64::from(x.0) * x.2[1].powi(x.1.into()) * x.3.len() as f64, &x);
    assert_eq!(gradient, (1372.0, 3, [0.0, 1176.0], String::from("four"), true));
}

#[test]
fn vecs_of_small_arrays_and_of_complex_numbers() {
    let x = (vec![[1.0, 2.0], [3.0, 4.0]], vec![Complex::new(5.0_f32, 6.0)]);
    let gradient = grad(|(points, z)| points[1][0] * points[0][1] + f64::from((z[0] * z[0]).re), &x);
    assert_eq!(gradient, (vec![[0.0, 3.0], [2.0, 0.0]], vec![Complex::new(10.0, -12.0)]));
}

#[test]
fn nested_vecs_with_more_rows_than_fit_inline() {
    let x: Vec<Vec<f64>> = (0..40).map(|length| (0..length).map(f64::from).collect()).collect();
    let doubled: Vec<Vec<f64>> = x.iter().map(|row| row.iter().map(|v| 2.0 * v).collect()).collect();
    assert_eq!(grad(|x| x.iter().flatten().map(|v| v * v).sum::<f64>(), &x[..]), doubled);
}

#[test]
fn boxes_and_options() {
    type X = (Box<f64>, Box<[f64]>, [Option<f64>; 2], Option<Box<Vec<f64>>>);
    let x: X = (Box::new(2.0), Box::new([3.0, 5.0]), [None, Some(7.0)], Some(Box::new(vec![11.0])));
    let loss = |(a, b, c, d): &X| **a * b[1] + c.iter().flatten().sum::<f64>() * d.as_ref().map_or(1.0, |d| d[0]);
    assert_eq!(grad(loss, &x), (Box::new(5.0), Box::from([0.0, 2.0]), [None, Some(11.0)], Some(Box::new(vec![7.0]))));
}

#[test]
fn counted_pointers_keep_their_counts_and_a_shared_gradient_is_copied() {
    type X = (Rc<f64>, Arc<Vec<f64>>, Rc<[f64]>);
    let x: X = (Rc::new(2.0), Arc::new(vec![3.0]), Rc::new([5.0, 7.0]));
    let mut dx = x.clone();
    grad_into(|(a, b, c): &X| *Rc::clone(a) * Arc::clone(b)[0] * c[1], &x, &mut dx);
    assert_eq!(dx, (Rc::new(23.0), Arc::new(vec![17.0]), Rc::from([5.0, 13.0])));
    assert_eq!(x, (Rc::new(2.0), Arc::new(vec![3.0]), Rc::from([5.0, 7.0])));
    assert_eq!((Rc::strong_count(&x.0), Arc::strong_count(&x.1), Rc::strong_count(&x.2)), (1, 1, 1));
}

#[test]
fn a_hash_map_is_matched_with_its_gradient_by_key() {
    let map = |entries: [(&str, f64); 3]| entries.map(|(key, value)| (key.to_owned(), vec![value])).into();
    let x: HashMap<String, Vec<f64>> = map([("a", 2.0), ("b", 3.0), ("c", 5.0)]);
    let run = |dx: &mut HashMap<_, _>| grad_into(|x: &HashMap<String, Vec<f64>>| x["a"][0] * x["c"][0], &x, dx);
    let mut dx = map([("c", 10.0), ("b", 20.0), ("a", 30.0)]);
    run(&mut dx);
    assert_eq!(dx, map([("a", 35.0), ("b", 20.0), ("c", 12.0)]));
    assert_panics(r#"`x["b"]`: one map lacks this key"#, || run(&mut map([("a", 0.0), ("c", 0.0), ("d", 0.0)])));
}

#[test]
fn a_b_tree_map_of_several_nodes() {
    let mut x: BTreeMap<u32, f64> = (0..100).map(|key| (key, f64::from(key))).collect();
    x.retain(|key, _| key % 3 != 0);
    let expected: BTreeMap<u32, f64> = x.keys().map(|&key| (key, f64::from(key) + f64::from(key == 50))).collect();
    assert_eq!(grad(|x| x.values().map(|v| 0.5 * v * v).sum::<f64>() + x[&50], &x), expected);
}

#[test]
fn a_slice_can_stand_for_a_vec_as_the_gradient() {
    let x = [1.0, 2.0];
    let run = |dx: &mut [f64]| grad_into(|x: &[f64]| x[0] * x[1], &x[..], dx);
    let mut dx = zeros_like(&[9.0; 3]);
    run(&mut dx[1..]);
    assert_panics("length 2, found 3", || run(&mut dx));
    assert_eq!(dx, [0.0, 2.0, 1.0]);
}
