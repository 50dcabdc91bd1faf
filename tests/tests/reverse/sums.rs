//! Loops on either side of the conditions for reversing each round at once.

use std::hint::black_box;
use zymase_tests::dual::Real;
use zymase_tests::{assert_agrees_with_duals, assert_within};

const POINTS: [[f64; 4]; 3] = [[0.3, 1.2, -2.5, 0.8], [1.7, 0.4, 0.6, 0.1], [-0.7, 1.0, 1.0, -0.2]];

fn term<T: Real>(x: &[T], row: usize) -> T {
    x[..=row].iter().fold(T::from(0.0), |dot, &value| dot + value * x[row]).sin()
}

macro_rules! losses {
    ($($name:ident: |$x:ident, $total:ident, $other:ident, $row:ident| $step:block => $result:expr;)*) => {$(
        #[test]
        #[allow(unused_mut, unused_variables)]
        fn $name() {
            fn loss<T: Real>($x: &[T]) -> T {
                let (mut $total, mut $other) = ($x[0] * $x[1], T::from(black_box(0.5)));
                for $row in 0..$x.len() $step
                $result
            }
            assert_agrees_with_duals!(loss, POINTS);
        }
    )*};
}

losses! {
    a_mean: |x, total, other, row| { total += term(x, row) } => -total / T::from(x.len() as f64);
    two_sums_with_different_weights: |x, total, other, row| {
        total += term(x, row);
        other = other - x[row].exp();
    } => total * T::from(3.0) - other + total * x[2];
    an_exit_between_two_additions: |x, total, other, row| {
        total += term(x, row);
        if x[row] < T::from(0.0) {
            break;
        }
        total += x[row].exp();
    } => total;
    skipped_rounds: |x, total, other, row| {
        if x[row] > T::from(0.0) {
            total += term(x, row);
        }
    } => total + total;
    a_sum_that_decays: |x, total, other, row| { total = total * T::from(0.5) + term(x, row) } => total;
    a_sum_that_doubles: |x, total, other, row| { total = total + term(x, row) + total } => total;
    a_sum_that_is_reset: |x, total, other, row| {
        total = if x[row] < T::from(0.0) { T::from(0.0) } else { total + term(x, row) }
    } => total;
    a_sum_of_partial_sums: |x, total, other, row| {
        total += term(x, row);
        other += total;
    } => other;
    sums_that_trade_places: |x, total, other, row| { (total, other) = (other + term(x, row), total) } => total - other;
    the_last_term_beside_the_sum: |x, total, other, row| {
        other = term(x, row);
        total += other;
    } => total + other;
    a_seed_that_depends_on_the_sum: |x, total, other, row| { total += term(x, row) } => total.sin();
    a_sum_that_counts_on_one_path: |x, total, other, row| { total += term(x, row) }
        => if total > T::from(0.0) { total } else { x[3].exp() };
}

/// Long enough for many strips and blocks. One `f32` sum of these terms would be off in its fourth digit.
#[test]
fn long_sums_in_f32_stay_accurate_whether_their_adjoint_is_known_early_or_late() {
    let (rounds, x) = (black_box(400_000), [0.5f32, 0.25, 0.125]);
    let input = |round: usize, column: usize| 0.7 + 0.01 * ((round + column) % 3) as f32;
    let output =
        |x: &[f32], round| x.iter().enumerate().map(|(column, weight)| weight * input(round, column)).sum::<f32>();
    let squares = |x: &[f32]| (0..rounds).map(|round| f64::from(output(x, round)).powi(2)).sum::<f64>();
    let slope =
        |column| (0..rounds).map(|round| 2.0 * f64::from(output(&x, round) * input(round, column))).sum::<f64>();
    let expected = [0, 1, 2].map(slope);

    let mut sum = vec![1.0f32; 3];
    zymase::grad_into(squares, &x[..], &mut sum);
    assert_within(&sum, &expected.map(|slope| slope + 1.0), 5e-5);
    sum.fill(1.0);
    zymase::grad_into(|x: &[f32]| squares(x).sqrt(), &x[..], &mut sum);
    assert_within(&sum, &expected.map(|slope| slope / (2.0 * squares(&x).sqrt()) + 1.0), 5e-5);
}

#[test]
fn a_long_simple_sum_is_not_lost_in_what_the_gradient_holds_already() {
    let data = vec![0.5f32; black_box(2_000_000)];
    let mean = |x: &[f32]| data.iter().map(|datum| f64::from((x[0] - datum).powi(2))).sum::<f64>() / data.len() as f64;
    let mut sum = vec![100.0f32];
    zymase::grad_into(mean, &[1.0f32][..], &mut sum);
    assert_within(&sum, &[101.0], 1e-6);
}

#[test]
fn the_logarithm_of_a_huge_sum_has_an_ordinary_slope() {
    let rounds = black_box(200_000);
    let narrow = |x: &[f32]| (0..rounds).map(|i| f64::from((x[i % 2] + 0.5).exp())).sum::<f64>().ln();
    assert_within(&zymase::grad(narrow, &[80.0f32; 2][..]), &[0.5, 0.5], 1e-3);
    let wide = |&(a, b): &(f64, f64)| (0..rounds).map(|i| (a + b * (i % 1000) as f64).exp()).sum::<f64>().ln();
    assert_within(&zymase::grad(wide, &(695.0, 0.0)), &[1.0, 499.5], 1e-9);
}
