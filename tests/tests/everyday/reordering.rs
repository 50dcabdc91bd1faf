//! std's algorithms that move elements, at sizes that leave their small-input paths.

use zymase_tests::dual::Real;
use zymase_tests::modes::grad;
use zymase_tests::{assert_agrees_with_duals, assert_close};

use crate::collections::{scattered, weighted_by_position};

/// The gradient of `weighted_by_position` after sorting, found by counting.
fn slopes_by_rank(x: &[f64]) -> Vec<f64> {
    x.iter().map(|value| 2.0 * value * x.iter().filter(|other| *other <= value).count() as f64).collect()
}

#[test]
fn a_stable_sort_by_total_cmp() {
    let loss = |x: &Vec<f64>| {
        let mut sorted = x.clone();
        sorted.sort_by(f64::total_cmp);
        weighted_by_position(sorted)
    };
    // Insertion, scratch on the stack, scratch on the heap, and two runs to merge.
    let runs = (0..600).map(|index| f64::from(index % 300) - 0.5 * f64::from(index / 300)).collect();
    for x in [scattered(10), scattered(100), scattered(2000), runs] {
        assert_close(&grad(loss, &x), &slopes_by_rank(&x));
    }
}

#[test]
fn an_unstable_sort_of_narrow_floats_beside_their_indices() {
    let loss = |x: &Vec<f32>| {
        let mut sorted: Vec<(f32, u32)> = x.iter().copied().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        weighted_by_position(sorted.into_iter().map(|entry| f64::from(entry.0)))
    };
    let x: Vec<f32> = (0..500_u32).map(|index| (index * 137 % 500) as f32 - 250.0).collect();
    assert_close(&grad(loss, &x), &slopes_by_rank(&zymase::to_flat(&x)));
}

#[test]
fn records_sorted_and_deduplicated_by_name() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut records: Vec<(String, T)> =
            x.iter().zip(0..).map(|(&x, at)| (format!("n{}", at * 7 % 45), x)).collect();
        records.sort_by(|a, b| a.0.cmp(&b.0));
        records.dedup_by(|a, b| a.0 == b.0);
        weighted_by_position(records.into_iter().map(|record| record.1))
    }
    assert_agrees_with_duals!(loss, [scattered(120)]);
}

#[test]
fn a_median_by_selection() {
    fn loss<T: Real>(x: &[T]) -> T {
        *x.to_vec().select_nth_unstable_by(x.len() / 2, |a, b| a.partial_cmp(b).unwrap()).1
    }
    assert_agrees_with_duals!(loss, [scattered(201)]);
}

#[test]
fn long_rotations_swaps_and_splices() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut values = x.to_vec();
        // std picks one of three algorithms by the length of the shorter side.
        for distance in [3, 40, 97] {
            values.rotate_left(distance);
            values[5..25].rotate_right(distance % 20);
            values[1..].reverse();
        }
        let (front, back) = values.split_at_mut(x.len() / 2);
        front[..33].swap_with_slice(&mut back[7..40]);
        values.copy_within(10..150, 13);
        values.extend_from_within(20..60);
        values.splice(5..8, x[..20].iter().map(|value| value.sin()));
        weighted_by_position(values)
    }
    assert_agrees_with_duals!(loss, [scattered(250)]);
}
