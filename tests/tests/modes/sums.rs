//! Sums over samples in every mode, where optimised builds use lanes and plans that keep no tape.

use zymase::{checkpoint, grad, hvp, jvp, jvp_batch, vjp, vjp_batch};
use zymase_tests::assert_close;
use zymase_tests::dual::{self, Real};
use zymase_tests::pairs::{dot, reverse_over_reverse};

/// Around one and two groups of lanes.
const COUNTS: [usize; 7] = [0, 1, 15, 16, 17, 33, 70];
const POINTS: [[f64; 4]; 3] = [[0.3, -1.2, 0.7, 0.9], [0.0; 4], [1.0; 4]];
const ALONG: [[f64; 4]; 2] = [[1.0, -2.0, 0.5, 3.0], [0.0, 0.0, 1.0, 0.0]];

fn scaled(numbers: &[f64], factor: f64) -> Vec<f64> {
    numbers.iter().map(|it| it * factor).collect()
}

macro_rules! losses {
    ($($name:ident: |$x:ident, $data:ident| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            fn loss<T: Real>($x: &[T], $data: &[f64]) -> T {
                $body
            }
            for (count, x) in COUNTS.into_iter().flat_map(|count| POINTS.map(|x| (count, x.to_vec()))) {
                let data = Vec::from_iter((0..count).map(|index| ((index * index + 1) as f64).sin()));
                let (f, along) = (|x: &Vec<f64>| loss(x, &data), ALONG.map(Vec::from));
                let (gradient, hessian) = (dual::gradient(|x| loss(x, &data), &x), dual::hessian(|x| loss(x, &data), &x));
                assert_close(&vjp(f, &x, &3.0).1, &scaled(&gradient, 3.0));
                assert_close(&vjp_batch(f, &x, [&0.0, &2.0]).1, &[vec![0.0; 4], scaled(&gradient, 2.0)].concat());
                for v in &along {
                    let product = Vec::from_iter(hessian.iter().map(|row| dot(row, v)));
                    assert_close(&jvp(f, &x, v), &[f(&x), dot(&gradient, v)]);
                    assert_close(&hvp(f, &x, v), &product);
                }
                let slopes = jvp_batch(f, &x, along.each_ref()).1;
                assert_close(&slopes, &along.each_ref().map(|v| dot(&gradient, v)));
            }
        }
    )*};
}

losses! {
    scratch_in_each_iteration: |x, data| {
        let term = |&sample: &f64| {
            let scores = Vec::from_iter(x.iter().map(|&centre| (centre + sample).sin()));
            scores.iter().map(|&score| score.exp()).sum::<T>().sqrt() * scores[0]
        };
        data.iter().map(term).sum()
    };
    // At zero the winner's adjoint is zero, and its derivative is not.
    only_the_nearest_counts: |x, data| {
        let nearest = |&sample: &f64| {
            let mut least = T::from(f64::INFINITY);
            for (index, centre) in x.chunks(2).enumerate() {
                let gap: T = centre.iter().map(|&it| (it * sample).sin() + (sample - 0.2) * index as f64).sum();
                least = if gap < least { gap } else { least };
            }
            least * least
        };
        data.iter().map(nearest).sum()
    };
    a_root_of_a_sum: |x, data| (data.iter().map(|&it| (x[0] * it + x[1] * x[2]).exp()).sum::<T>() + 1.0).sqrt();
    a_sum_goes_on_in_a_later_loop: |x, data| {
        let mut total = T::from(0.0);
        data.iter().for_each(|&it| total += (x[0] * it + x[3]).sin());
        if data.len() % 2 == 1 {
            total += x[1] * x[2];
        }
        x.iter().for_each(|&it| total += it * it * it);
        total * 0.5
    };
    a_later_branch_may_drop_the_sum: |x, data| {
        let mut total: T = data.iter().map(|&it| (x[0] * it + x[3]).sin()).sum();
        for &it in x {
            total = if it.value() < 0.0 { it.exp() } else { total + it * it };
        }
        total
    };
    steps_in_place_under_checkpoints: |x, data| {
        let mut cells = Vec::from_iter(data.iter().map(|&it| x[0] * it + x[1]));
        for _ in 0..3 {
            checkpoint(|| {
                let rates = Vec::from_iter(cells.iter().map(|&it| (it * x[2]).cos() * it));
                cells.iter_mut().zip(&rates).for_each(|(cell, &rate)| *cell += rate * x[3]);
            });
        }
        cells.iter().map(|&it| it * it).sum()
    };
}

#[test]
fn a_skipped_loop_keeps_the_derivative_of_an_adjoint_that_is_zero() {
    let loss = |x: &Vec<f64>| x[..2].iter().map(|it| it.sin()).sum::<f64>().min(5.0) * x[2];
    assert_close(&reverse_over_reverse(loss, &vec![0.0; 3], &vec![0.0, 0.0, 1.0]), &[1.0, 1.0, 0.0]);
    assert_close(&hvp(loss, &vec![0.0; 3], &vec![0.0, 0.0, 1.0]), &[1.0, 1.0, 0.0]);
}

#[test]
fn a_zero_wins_over_an_infinite_slope_in_a_run_of_products() {
    let f = |x: &[f64; 3]| [x[0].sqrt() * x[1] + x[1] * x[2], x[1] * x[2] * x[2]];
    assert_eq!(jvp(f, &[0.0, 2.0, 3.0], &[0.0, 1.0, 1.0]).1, [5.0, 21.0]);
    assert_eq!(vjp(f, &[0.0, 2.0, 3.0], &[0.0, 1.0]).1, [0.0, 9.0, 12.0]);
    let scales = [f64::INFINITY, 2.0, f64::NAN];
    let product = |x: &[f64; 3]| x[0] * scales[0] * x[0] + x[1] * scales[1] * x[1] + x[2] * scales[2];
    assert_eq!(jvp(product, &[1.0; 3], &[0.0, 1.0, 0.0]).1, 4.0);
}

#[test]
fn a_distance_that_divides_may_also_be_zero_elsewhere() {
    let potential = |x: &[f64]| x.windows(2).map(|it| 1.0 / ((it[0] - it[1]).powi(2)).sqrt()).sum::<f64>();
    assert_close(&grad(potential, &[0.0, 1.0, 3.0][..]), &[1.0, -0.75, -0.25]);
    let softened = |x: &[f64]| x.iter().map(|it| 1.0 / (1.0 + (it * it).sqrt())).sum::<f64>();
    zymase_tests::assert_panics("zero", || hvp(softened, &[0.0, 1.0][..], &[1.0, 1.0]));
}
