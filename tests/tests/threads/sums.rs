//! Sums, and each way in which their terms may read what they share.

use std::sync::LazyLock;

use ndarray::{Array1, ArrayView1, ArrayView2};
use zymase::par::rand::RngExt;
use zymase::{grad, grad_into, par, rule};
use zymase_tests::{assert_close, assert_panics, assert_within};

use crate::{POOLS, check, losses, on_worker, point, repeatable};

losses! {
    scalars_walks_and_gathers_under_a_root: 150, |x| {
        let term = |i: usize| {
            let row: T = x[i % 5 * 10..][..10].iter().zip(x.iter().step_by(7)).map(|(&a, &b)| a * b).sum();
            (row * x[0] + x[i] * x[i * i % 149]).cos() + 1.0
        };
        T::par_sum(x.len(), term).sqrt()
    };
    triangles_and_sliding_windows: 200, |x| T::par_sum(x.len() - 6, |i| {
        let before: T = x[..i].iter().map(|&other| (other - x[i]) / (other * other + 1.0)).sum();
        let after: T = x[i + 1..].iter().rev().map(|&other| other * x[i]).sum();
        let window: T = (0..6).filter(|j| (i + j) % 4 != 0).map(|j| x[i + j] * x[j]).sum();
        before / (after * after + 1.0) + window * x[i..i + 5].iter().copied().product::<T>()
    });
    terms_that_copy_and_choose_their_memory: 12, |x| {
        let constants = [T::from(0.5); 12];
        T::par_sum(130, |i| {
            let mut state = x.to_vec();
            state[i % 12] *= x[1];
            let chosen = [x, &state[..], &constants[..]][i % 3];
            chosen.iter().zip(&state).map(|(&a, &b)| a * b).sum::<T>().sin()
        })
    };
    vectors_that_are_indexed_or_replaced_in_the_loop: 70, |x| {
        let rows: Vec<Vec<T>> = x.chunks(7).map(<[T]>::to_vec).collect();
        let (rows, flat) = (&rows, &x.to_vec());
        T::par_sum(70, |i| {
            let mut current = std::hint::black_box([&rows[i % 10], &rows[0]]);
            let switching: T = (0..i % 8).map(|j| (current[0][j], current.swap(0, j % 2)).0).product();
            let along_row: T = (0..i % 8).map(|j| rows[i / 7][j] * flat[j * (i % 9)]).product();
            let down_column: T = (0..i % 11).map(|j| rows[j][i % 7].sin()).sum();
            (switching + along_row) * down_column * flat[i].exp()
        })
    };
    nested_sums: 9, |x| T::par_sum(70, |i| {
        let own: Vec<T> = x.iter().map(|&it| it * x[i % 9]).collect();
        T::par_sum(i % 7, |j| (own[j] * x[j + 1]).sin()).exp()
    });
    sums_in_a_loop_that_overwrites_what_they_read: 20, |x| {
        let mut state = x.to_vec();
        for step in 0..4 {
            state[step] = T::par_sum(state.len(), |i| state[i] * state[19 - i]).sin();
        }
        state.into_iter().map(|it| it * it).sum()
    };
}

#[test]
fn terms_that_are_arrays() {
    let loss = |x: &[f64]| {
        let array: Array1<f64> = par::sum(100, |i| &ArrayView1::from(x) * on_worker(i) as f64);
        let [first, second] = par::sum(100, |i| [x[0] * on_worker(i) as f64, x[1]]);
        array.iter().map(|it| it * it).sum::<f64>() + first * second
    };
    let (x, total) = (point(3), 4950.0);
    let cross = [x[1], x[0], 0.0].map(|other| 100.0 * total * other);
    check(loss, &x, &[0, 1, 2].map(|axis| 2.0 * total * total * x[axis] + cross[axis]));
}

#[test]
fn empty_sums_and_terms_that_differ() {
    LazyLock::force(&POOLS);
    assert_eq!(par::sum(0, |_| [1.0_f32; 2]), [0.0; 2]);
    assert_eq!(par::sum_onto(vec![0.0; 2], 0, |_| vec![1.0; 2]), [0.0; 2]);
    assert_eq!(par::sum_onto(vec![1.0; 2], 3, |i| vec![i as f64, 1.0]), [4.0, 4.0]);
    assert_panics("par::sum_onto", || par::sum(0, |_| vec![1.0]));
    assert_panics("differ at `term.1`: expected length 0, found 1", || par::sum(2, |i| (1.0, vec![1.0; i])));
    assert_panics("at least 1", || par::for_each_chunk(&mut [1.0], 0, |_, _| {}));
}

#[rule(reverse = seven_times)]
fn identity(x: f64) -> f64 {
    x
}

fn seven_times(_: &f64, _: &f64, dy: &f64) -> f64 {
    7.0 * dy
}

#[test]
fn matrix_products_and_rules() {
    let loss = |x: &[f64]| {
        let matrix = ArrayView2::from_shape((4, 6), x).unwrap();
        par::sum(3, |i| {
            let columns = matrix.slice_axis(ndarray::Axis(1), (2 * i..2 * on_worker(i) + 2).into());
            identity(columns.t().dot(&matrix).iter().sum())
        })
    };
    // It is the sum of the squares of the rows' sums.
    let x = point(24);
    check(loss, &x, &x.chunks(6).flat_map(|row| [14.0 * row.iter().sum::<f64>(); 6]).collect::<Vec<_>>());
}

#[test]
fn each_index_has_its_own_random_numbers() {
    let draws = |seed| (0..500).map(move |index| par::stream(seed, index).random::<f64>());
    let loss = |x: &[f64]| par::sum_seeded(500, 3, |i, rng| x[on_worker(i) % 2] * rng.random::<f64>());
    check(loss, &[0.5, 2.0], &[0, 1].map(|first| draws(3).skip(first).step_by(2).sum()));

    let mut all: Vec<f64> = draws(0).chain(draws(1)).collect();
    assert_within(&(all.iter().sum::<f64>() / 1000.0), &[0.5], 0.06);
    all.sort_by(f64::total_cmp);
    assert!(all.is_sorted_by(|a, b| a < b), "two streams start alike");
}

#[test]
fn a_long_narrow_sum_keeps_its_digits() {
    let loss = |x: &[f32]| par::sum(3_000_000, |i| x.iter().map(|it| it * on_worker(0.1)).sum::<f32>() + x[i % 2]).ln();
    LazyLock::force(&POOLS);
    assert_within(&grad(loss, &[1.0; 3][..]), &[0.6 / 1.3, 0.6 / 1.3, 0.1 / 1.3], 3e-5);
}

#[test]
fn a_long_narrow_loop_in_a_term_keeps_its_digits_on_every_pool() {
    let rows =
        |x: &[f32]| (0..on_worker(200_000)).map(|_| x.iter().map(|&it| f64::from(it * 0.7)).sum::<f64>()).sum::<f64>();
    let gradient = repeatable(|| grad(|x: &[f32]| par::sum(3, |_| rows(x)), &[1.0; 2][..]));
    assert_within(&gradient, &[420_000.0; 2], 5e-5);
}

#[test]
fn a_narrow_parameter_keeps_its_digits_over_many_parallel_steps() {
    const STEPS: usize = 40_000;
    let loss = |x: &[f32]| {
        let (mut state, mut total) = (vec![0.0f32; 2], 0.0);
        for _ in 0..std::hint::black_box(STEPS) {
            state = par::map(2, |i| state[i] * 0.5 + x[0] * 0.35);
            total += f64::from(state[0]) + f64::from(x[1] * 0.7);
        }
        total
    };
    let gradient = POOLS[0].install(|| grad(loss, &[1.0; 2][..]));
    assert_within(&gradient, &[0.7 * (STEPS - 1) as f64, 0.7 * STEPS as f64], 2e-5);
}

#[test]
fn a_narrow_gather_from_a_chunks_own_cells_keeps_its_digits() {
    const TERMS: usize = 200_000;
    let loss = |x: &[f32]| {
        let mut cells = x.to_vec();
        par::for_each_chunk(&mut cells, 2, |_, chunk| {
            chunk[1] = (0..TERMS).map(|_| f64::from(chunk[std::hint::black_box(0)] * 0.7)).sum::<f64>() as f32;
        });
        f64::from(cells[1] + cells[3])
    };
    let gradient = repeatable(|| grad(loss, &[1.0; 4][..]));
    assert_within(&gradient, &[0.7, 0.0, 0.7, 0.0].map(|slope| slope * TERMS as f64), 2e-5);
}

/// Each chunk holds its own rate, and the caller reads the last cell between steps.
#[test]
fn a_narrow_parameter_keeps_its_digits_in_an_array_that_threads_write() {
    const STEPS: usize = 30_000;
    let loss = |x: &[f32]| {
        let (mut cells, mut total) = (x.to_vec(), 0.0);
        for _ in 0..std::hint::black_box(STEPS) {
            par::for_each_chunk(&mut cells, 4, |_, chunk| {
                let (rate, rest) = chunk.split_first_mut().unwrap();
                rest[0] = *rate * 0.7;
                rest[1] = rest.iter().skip(2).map(|cell| cell * 0.35).sum();
            });
            total += f64::from(cells[1] + cells[2]) + f64::from(cells[5]) + f64::from(cells[7] * 0.7);
        }
        total
    };
    let expected = [0.7, 0.0, 0.0, 0.35, 0.7, 0.0, 0.0, 0.7].map(|slope| slope * STEPS as f64);
    let [one, two] = [0, 1].map(|pool| POOLS[pool].install(|| grad(loss, &[1.0; 8][..])));
    assert_eq!(one, two);
    assert_within(&one, &expected, 2e-5);
}

#[test]
fn a_sum_that_is_not_chosen_adds_nothing_to_what_the_gradient_holds() {
    let loss = |x: &[f64]| par::sum(100, |_| (-x[on_worker(0)]).sqrt()).max(3.0 * x[0]);
    let gradient = repeatable(|| {
        let mut gradient = vec![10.0];
        grad_into(loss, &[1.0][..], &mut gradient);
        gradient
    });
    assert_close(&gradient, &[13.0]);
}

#[test]
fn slopes_too_small_for_their_width_are_made_up_for() {
    let loss = |&x: &f32| par::sum(100, |_| f64::from(x).exp()).ln();
    for x in [-70.0, -200.0] {
        assert_within(&repeatable(|| grad(loss, &x)), &[1.0], 1e-6);
    }
}

#[test]
fn a_term_may_round() {
    assert_close(&grad(|&x: &f64| par::sum(3, |i| x * (x * i as f64).round()), &1.3), &[4.0]);
}
