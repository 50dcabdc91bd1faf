//! Sums that are reversed at once or in strips. The tests of `zymase-core` have the conditions for each.

use std::hint::black_box;
use zymase_tests::dual::Real;
use zymase_tests::{assert_agrees_with_duals, assert_within};

const POINTS: [[f64; 4]; 3] = [[0.3, 1.2, -2.5, 0.8], [1.7, 0.4, 0.6, 0.1], [-0.7, 1.0, 1.0, -0.2]];

fn term<T: Real>(x: &[T], row: usize) -> T {
    x[..=row].iter().fold(T::from(0.0), |dot, &value| dot + value * x[row]).sin()
}

#[test]
fn a_mean() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut total = x[0] * x[1];
        for row in 0..x.len() {
            total += term(x, row);
        }
        -total / T::from(x.len() as f64)
    }
    assert_agrees_with_duals!(loss, POINTS);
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
