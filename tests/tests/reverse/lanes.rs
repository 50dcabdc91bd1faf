//! Sums over samples, which optimised builds run in vector lanes, against dual numbers.

use zymase::{grad, value_and_grad};
use zymase_tests::dual::{self, Real};
use zymase_tests::{assert_close, assert_panics, assert_within};

/// Around one and two groups of either width.
const COUNTS: [usize; 11] = [0, 1, 15, 16, 17, 31, 32, 33, 64, 65, 100];
const POINTS: [[f64; 4]; 3] = [[0.3, -1.2, 0.7, 0.9], [0.0; 4], [1.0; 4]];

fn numbers(count: usize) -> Vec<f64> {
    (0..count).map(|index| ((index * index + 1) as f64).sin()).collect()
}

fn rows(count: usize) -> Vec<Vec<f64>> {
    numbers(4 * count).chunks(4).map(Vec::from).collect()
}

fn dot<T: Real>(weights: &[T], row: &[f64]) -> T {
    weights.iter().zip(row).map(|(&weight, &feature)| weight * feature).sum()
}

fn softened<T: Real>(weights: &[T], rows: &[Vec<f64>]) -> T {
    rows.iter().map(|row| (dot(weights, row).exp() + 1.0).sqrt()).sum()
}

#[test]
fn rows_of_one_length_or_of_several() {
    for (count, x) in COUNTS.into_iter().flat_map(|count| POINTS.map(|x| (count, x))) {
        let mut rows = rows(count);
        for shorter in [count, 20, 0] {
            rows.iter_mut().skip(shorter).take(1).for_each(|row| row.truncate(2));
            assert_close(&grad(|x: &[f64]| softened(x, &rows), &x[..]), &dual::gradient(|x| softened(x, &rows), &x));
        }
    }
}

fn root_mean_square<T: Real>(x: &[T], times: &[f64]) -> T {
    let residual = |time: f64| x.iter().fold(T::from(3.0), |sum, &factor| sum * time + factor);
    (times.iter().map(|&time| residual(time)).map(|it| it * it).sum::<T>() + 1.0).sqrt()
}

#[test]
fn arithmetic_keeps_its_bits_under_a_root() {
    for (times, x) in COUNTS.into_iter().flat_map(|count| POINTS.map(|x| (numbers(count), x))) {
        let (value, gradient) = value_and_grad(|x: &[f64]| root_mean_square(x, &times), &x[..]);
        assert_eq!(value, root_mean_square(&x, &times));
        assert_close(&gradient, &dual::gradient(|x| root_mean_square(x, &times), &x));
    }
}

#[test]
fn missing_samples_add_nothing_in_single_precision() {
    for count in COUNTS {
        let spoil = |(index, &value): (usize, &f64)| [value as f32, f32::NAN, value as f32, f32::INFINITY][index % 4];
        let data = Vec::from_iter(numbers(count).iter().enumerate().map(spoil));
        let present = || data.iter().filter(|value| value.is_finite());
        let slope = grad(|rate: &f32| present().map(|value| (rate * value).exp()).sum::<f32>(), &0.5);
        let expected = present().map(|&value| f64::from(value) * (0.5 * f64::from(value)).exp()).sum();
        assert_within(&slope, &[expected], 1e-5);
    }
}

#[test]
fn iterators_that_consume_their_vectors() {
    for (count, x) in COUNTS.into_iter().map(|count| (count, POINTS[0][0])) {
        let (numbers, rows) = (numbers(count), Vec::from_iter(numbers(count).into_iter().map(|it| vec![it])));
        let weights = || numbers.iter().map(|it| (it * x).exp());
        let expected =
            weights().zip(&numbers).map(|(weight, it)| weight * it).sum::<f64>() / (1.0 + weights().sum::<f64>());
        let of_rows = |x: &f64| {
            let (batch, mut total) = (rows.clone(), 0.0);
            for row in batch {
                total += (row[0] * x).exp();
            }
            total.ln_1p()
        };
        let of_active =
            |x: &f64| Vec::from_iter(numbers.iter().map(|it| it * x)).into_iter().map(f64::exp).sum::<f64>().ln_1p();
        assert_close(&[grad(of_rows, &x), grad(of_active, &x)], &[expected; 2]);
    }
}

fn looked_up<T: Real>(x: &[T], picks: &[usize], times: &[f64], count: usize) -> T {
    (0..count).map(|index| (x[picks[index]] * times[index] + x[0]).sin().cos()).sum()
}

#[test]
fn the_first_bounds_check_to_fail_is_the_one_that_panics() {
    let (x, times) = (POINTS[0], numbers(70));
    let gradient = |picks: &[usize], times: &[f64]| grad(|x: &[f64]| looked_up(x, picks, times, 70), &x[..]);
    let picks = Vec::from_iter((0..70).map(|index| index * index % 4));
    for bad in [0, 5, 16, 31, 68] {
        let mut spoiled = picks.clone();
        (spoiled[bad], spoiled[bad + 1]) = (1 << 40, 4);
        assert_panics("the index is 1099511627776", || gradient(&spoiled, &times));
        assert_panics(&format!("the index is {bad}"), || gradient(&picks, &times[..bad]));
    }
    assert_close(&gradient(&picks, &times), &dual::gradient(|x| looked_up(x, &picks, &times, 70), &x));
}
