//! Batches keep the threads of their loops.

use ndarray::{ArrayView2, s};
use zymase::{jvp_batch, par, rule, vjp_batch};
use zymase_tests::modes::direction;
use zymase_tests::pairs::dot;
use zymase_tests::{assert_close, assert_within, dual};

use crate::{Number, on_worker, point, repeatable};

#[track_caller]
fn check(loss: impl Fn(&[f64]) -> f64 + Sync, x: &[f64], expected: &[f64]) {
    let rows = Vec::from_iter([1.0, 0.0, -2.0].into_iter().flat_map(|seed| expected.iter().map(move |it| it * seed)));
    assert_close(&repeatable(|| vjp_batch(&loss, x, [&1.0, &0.0, &-2.0]).1), &rows);
    let along = [direction(x), vec![1.0; x.len()]];
    let slopes = repeatable(|| jvp_batch(&loss, x, [&along[0][..], &along[1][..]]).1);
    assert_close(&slopes, &along.map(|along| dot(expected, &along)));
}

#[test]
fn scalars_walks_gathers_and_windows_under_a_root() {
    fn loss<T: Number>(x: &[T]) -> T {
        let term = |i: usize| {
            let row: T = x[i % 5 * 10..][..10].iter().zip(x.iter().step_by(7)).map(|(&a, &b)| a * b).sum();
            let before: T = x[..i].iter().map(|&other| other * x[i]).sum();
            (row * x[0] + x[i] * x[i * i % 149] + before).cos() + 1.0
        };
        T::par_sum(x.len(), term).sqrt()
    }
    for x in [point(150), vec![0.0; 150]] {
        check(loss, &x, &dual::gradient(loss, &x));
    }
}

#[test]
fn maps_and_updates_in_place() {
    fn loss<T: Number>(x: &[T]) -> T {
        let mut cells = T::par_map(90, |i| vec![x[i % 7], x[0]].into_iter().product::<T>().sin());
        T::par_chunks(&mut cells, 4, |index, chunk| chunk.iter_mut().for_each(|cell| *cell *= x[index % 7] + *cell));
        cells.into_iter().sum()
    }
    check(loss, &point(7), &dual::gradient(loss, &point(7)));
}

#[test]
fn copies_nested_sums_and_products() {
    fn loss<T: Number>(x: &[T]) -> T {
        T::par_sum(130, |i| {
            let mut own = x.to_vec();
            own[i % 9] *= x[1];
            T::par_sum(i % 7, |j| (own[j] * x[j + 1]).sin()).exp()
        })
    }
    check(loss, &point(9), &dual::gradient(loss, &point(9)));

    // It is the sum of the squares of the rows' sums.
    let squares = |x: &[f64]| {
        let matrix = ArrayView2::from_shape((4, 6), x).unwrap();
        par::sum(3, |i| matrix.slice(s![.., 2 * i..2 * on_worker(i) + 2]).t().dot(&matrix).iter().sum::<f64>())
    };
    let x = point(24);
    check(squares, &x, &Vec::from_iter(x.chunks(6).flat_map(|row| [2.0 * row.iter().sum::<f64>(); 6])));
}

#[rule(reverse = over_twice_the_root)]
fn root(x: f64) -> f64 {
    x.sqrt()
}

fn over_twice_the_root(_: &f64, y: &f64, dy: &f64) -> f64 {
    dy / (2.0 * y)
}

#[test]
fn a_rules_nan_stays_in_its_own_entry() {
    let loss = |x: &[f64]| par::sum(2, |i| root(x[i]));
    let found = repeatable(|| vjp_batch(loss, &[0.0, 4.0][..], [&1.0, &2.0]).1);
    assert_eq!(found, [f64::INFINITY, 0.25, f64::INFINITY, 0.5]);
}

#[test]
fn a_long_narrow_sum_keeps_its_digits() {
    let loss = |x: &[f32]| par::sum(1_000_000, |i| x.iter().map(|it| it * on_worker(0.1)).sum::<f32>() + x[i % 2]);
    let found = repeatable(|| vjp_batch(loss, &[1.0; 3][..], [&1.0, &0.5]).1);
    assert_within(&found, &[6e5, 6e5, 1e5, 3e5, 3e5, 5e4], 3e-5);
}
