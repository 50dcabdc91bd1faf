//! Every kind of array as the argument, and as the gradient to add to.

use ndarray::{ArcArray2, Array1, Array2, ArrayD, ArrayRef2, ArrayView2, Axis, IxDyn, arr0, array, s};
use zymase::{Complex, zeros_like};
use zymase_tests::modes::{direction, grad, grad_along, grad_into};
use zymase_tests::{assert_panics, layouts};

fn counting() -> Array2<f64> {
    array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]
}

fn squares(x: &ArrayRef2<f64>) -> f64 {
    x.iter().map(|v| v * v).sum()
}

#[test]
fn the_gradient_is_added_by_logical_index_for_every_pair_of_layouts() {
    for x in layouts(&counting()) {
        for mut dx in layouts(&(100.0 * counting())) {
            assert_eq!(grad_into(|x: &Array2<f64>| squares(x), &x, &mut dx), 91.0);
            assert_eq!(dx, 102.0 * counting());
        }
    }
}

#[test]
fn a_view_gives_an_owned_array() {
    let table = Array2::from_shape_fn((4, 6), |(i, j)| (i * 6 + j) as f64);
    let views =
        [table.view(), table.t(), table.slice(s![1..;2, ..;-2]), table.slice(s![2..3, 1..]), table.slice(s![..0, ..])];
    for view in views {
        let gradient: Array2<f64> = grad_along(|view: &ArrayView2<f64>| squares(view), &view, &view);
        assert_eq!(gradient, 2.0 * &view);
    }
}

#[test]
fn an_array_ref_adds_to_part_of_a_larger_array() {
    for x in layouts(&counting()) {
        let mut larger = Array2::ones((2, 4));
        grad_into(squares, &*x, &mut larger.slice_mut(s![.., 1..]));
        assert_eq!(larger, array![[1.0, 3.0, 5.0, 7.0], [1.0, 9.0, 11.0, 13.0]]);
    }
}

#[test]
fn a_shared_gradient_is_copied_before_it_is_written() {
    for x in layouts(&counting()).map(Array2::into_shared) {
        let mut dx = x.clone();
        grad_into(|x: &ArcArray2<f64>| squares(&x.clone()), &x, &mut dx);
        assert_eq!((x, dx), (counting().into_shared(), (3.0 * counting()).into_shared()));
    }
}

#[test]
fn any_number_of_axes() {
    let cube = |shape: &[usize]| ArrayD::from_shape_fn(IxDyn(shape), |at| (at[0] + 2 * at[shape.len() - 1]) as f32);
    let scalar = cube(&[3]).index_axis_move(Axis(0), 2);
    assert_eq!(scalar, arr0(6.0).into_dyn());
    for x in [scalar, cube(&[2, 3]), cube(&[2, 1, 2, 1, 3]).reversed_axes()] {
        assert_eq!(grad(|x: &ArrayD<f32>| x.fold(0.0, |sum, v| sum + v * v), &x), 2.0 * &x);
    }
}

#[test]
fn complex_elements_behind_a_tuple_of_array_refs() {
    let z = array![Complex::new(1.0, 2.0), Complex::new(9.0, 9.0), Complex::new(3.0, 4.0)].slice_move(s![..;-2]);
    let w: Array1<f64> = array![10.0, 100.0];
    let (dz, dw) = grad_along(|(z, w)| z[0].norm_sqr() * w[0] + z[1].im * w[1], &(&*z, &*w), &(&*direction(&z), &*w));
    assert_eq!((dz, dw), (array![Complex::new(60.0, 80.0), Complex::new(0.0, 100.0)], array![25.0, 2.0]));
}

#[test]
fn a_broadcast_argument_and_a_wrong_shape_are_refused_before_anything_is_written() {
    let (table, row) = (counting(), array![1.0, 2.0, 3.0]);
    let run = |x: ArrayView2<f64>, dx: &mut Array2<f64>| zymase::grad_into(|x: &ArrayView2<f64>| squares(x), &x, dx);
    let mut dx = zeros_like(&table);
    assert_panics("same element at several indices", || run(row.broadcast((2, 3)).unwrap(), &mut dx));
    assert_panics("shape [3, 2], found [2, 3]", || run(table.t(), &mut dx));
    assert_eq!(dx, Array2::<f64>::zeros((2, 3)));
}
