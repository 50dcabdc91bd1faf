//! ndarray's operations, mixing a varying array with a constant one in every pair of layouts.

use ndarray::{Array1, Array2, Axis, Zip, array, s};
use zymase::to_flat;
use zymase_tests::modes::grad;
use zymase_tests::{assert_close, bits, layouts};

/// `slope(x, k, row, column)` is the gradient of `loss(x, k)` in closed form. Both arrays are 3 × 4.
#[track_caller]
fn check(
    loss: impl Fn(&Array2<f64>, &Array2<f64>) -> f64,
    slope: impl Fn(&Array2<f64>, &Array2<f64>, usize, usize) -> f64,
) {
    let x = Array2::from_shape_fn((3, 4), |(i, j)| ((i * 4 + j) as f64 + 0.5).sin());
    let k = Array2::from_shape_fn((3, 4), |(i, j)| ((i * 4 + j) as f64 * 0.7).cos() + 0.2);
    let expected = to_flat(&Array2::from_shape_fn((3, 4), |(i, j)| slope(&x, &k, i, j)));
    for x in layouts(&x) {
        for k in layouts(&k) {
            let before = bits(&(&x, &k));
            assert_close(&grad(|x| loss(x, &k), &x), &expected);
            assert_eq!(bits(&(&x, &k)), before);
        }
    }
}

#[test]
fn adding_a_constant_that_was_reshaped_and_flattened() {
    let y = Array1::from_iter((0..10).map(f64::from));
    let loss = |x: &Array1<f64>| (x + &y.to_shape((2, 5)).unwrap().flatten()).sum();
    assert_eq!(grad(loss, &Array1::zeros(10)), Array1::<f64>::ones(10));
}

#[test]
fn elementwise_arithmetic_on_borrowed_and_owned_operands() {
    check(
        |x, k| ((k * k - x) * x / (k + 3.0)).sum(),
        |x, k, i, j| (k[[i, j]].powi(2) - 2.0 * x[[i, j]]) / (k[[i, j]] + 3.0),
    );
}

#[test]
fn reshaping_which_copies_in_some_layouts_and_not_in_others() {
    let loss =
        |x: &Array2<f64>, k: &Array2<f64>| (&x.to_shape((6, 2)).unwrap() * &k.to_shape((2, 6)).unwrap().t()).sum();
    check(loss, |_, k, i, j| {
        let at = i * 4 + j;
        to_flat(k)[at % 2 * 6 + at / 2]
    });
}

#[test]
fn broadcasting_sums_the_adjoints() {
    let loss = |x: &Array2<f64>, k: &Array2<f64>| {
        let first_row = x.row(0);
        (&first_row.broadcast((3, 4)).unwrap() * k).sum() + (x * &k.column(1).insert_axis(Axis(1))).sum()
    };
    check(loss, |_, k, i, j| k[[i, 1]] + if i == 0 { k.column(j).sum() } else { 0.0 });
}

#[test]
fn transposes_and_slices_with_steps() {
    let loss = |x: &Array2<f64>, k: &Array2<f64>| (&x.t().slice(s![..;2, ..;-1]) * &k.slice(s![1.., ..3])).sum();
    check(loss, |_, k, i, j| if j % 2 == 0 { k[[1 + j / 2, 2 - i]] } else { 0.0 });
}

#[test]
fn selecting_with_repeats_on_either_axis() {
    let loss = |x: &Array2<f64>, k: &Array2<f64>| {
        (x.select(Axis(0), &[2, 0, 2]) * k).sum() + (x.select(Axis(1), &[1, 1]) * k.select(Axis(1), &[0, 3])).sum()
    };
    check(loss, |_, k, i, j| {
        [k[[1, j]], 0.0, k[[0, j]] + k[[2, j]]][i] + if j == 1 { k[[i, 0]] + k[[i, 3]] } else { 0.0 }
    });
}

#[test]
fn mapping_and_updating_in_place() {
    let loss = |x: &Array2<f64>, k: &Array2<f64>| {
        let mut work = k.mapv(|v| v * v);
        work *= &x.mapv(f64::sin);
        work.mapv_inplace(f64::exp);
        work.row_mut(1).assign(&k.row(0));
        work.sum()
    };
    check(loss, |x, k, i, j| {
        let (x, square) = (x[[i, j]], k[[i, j]].powi(2));
        if i == 1 { 0.0 } else { (square * x.sin()).exp() * square * x.cos() }
    });
}

#[test]
fn zipping_to_collect_to_write_and_to_fold() {
    let loss = |x: &Array2<f64>, k: &Array2<f64>| {
        let mut work = Zip::from(x).and(k).map_collect(|x, k| x * k);
        Zip::from(&mut work).and(x).for_each(|work, x| *work *= x);
        Zip::from(&work).and(k).fold(0.0, |sum, work, k| sum + work * k)
    };
    check(loss, |x, k, i, j| 2.0 * x[[i, j]] * k[[i, j]].powi(2));
}

#[test]
fn summing_along_each_axis() {
    let loss = |x: &Array2<f64>, k: &Array2<f64>| {
        x.sum_axis(Axis(0)).dot(&k.sum_axis(Axis(0))) + x.mean_axis(Axis(1)).unwrap().mapv(|v| v * v).sum()
    };
    check(loss, |x, k, i, j| k.column(j).sum() + x.row(i).sum() / 8.0);
}

#[test]
fn cloning_an_array_whose_storage_has_gaps() {
    check(|x, k| (x.clone() * k.clone()).sum(), |_, k, i, j| k[[i, j]]);
}

#[test]
fn a_matrix_times_a_vector() {
    let a = array![[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];
    let x = array![0.5, -1.0];
    assert_eq!(grad(|x| a.dot(x).mapv(|v: f64| v * v).sum(), &x), 2.0 * a.t().dot(&a.dot(&x)));
}

/// In a dev build the shapes of these arrays mix so many pointers that the analysis stops telling objects apart.
#[test]
fn a_chain_of_operations_on_any_number_of_axes() {
    use ndarray::{ArrayD, Axis};
    let loss = |w: &ArrayD<f64>| {
        let means = w.view().permuted_axes(vec![2, 0, 1]).mapv(|w| w * w).mean_axis(Axis(1)).unwrap();
        ndarray::stack![Axis(0), means, &means + &means].sum_axis(Axis(0)).sum()
    };
    let w = ArrayD::from_shape_fn(vec![2, 3, 4], |index| (index[0] + 2 * index[1] + 5 * index[2]) as f64);
    assert_eq!(zymase::grad(loss, &w), &w * 3.0);
}
