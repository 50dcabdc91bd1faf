//! Branches, switches and loops.

use zymase_tests::dual::Real;
use zymase_tests::modes::value_and_grad_within;
use zymase_tests::{assert_agrees_with_duals, assert_close};

const POINTS: [[f64; 3]; 6] =
    [[0.3, -1.2, 2.5], [1.7, 0.4, -0.6], [-2.1, 3.3, 0.9], [4.2, 1.1, 5.5], [0.0, 1.0, 1.0], [2.9, -0.2, -3.0]];

#[test]
fn a_switch_on_the_data_inside_a_loop() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut state = x[1];
        for step in 0..7 {
            state = match (x[0].value() as i32 + step).rem_euclid(7) {
                0 => state * x[2],
                1 | 4 => state.sin(),
                2 => state + x[0],
                3 => continue,
                5 => x[2] - state * state,
                _ => -state,
            };
        }
        state
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn nested_loops_with_labelled_exits() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut total = T::from(0.1);
        'rows: for row in 0..6 {
            let mut product = x[row % 3];
            for column in 0..=row {
                product = (product * x[column % 3]).sin() + total * 0.3;
                if product.value() > 1.6 {
                    break 'rows;
                }
                if product.value() < -0.5 {
                    continue 'rows;
                }
                if total.value() > 3.0 {
                    return total * product;
                }
            }
            total += product;
        }
        total * total
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn a_long_loop_that_needs_its_tape() {
    let (steps, rate) = (std::hint::black_box(200_000), 1.0 - 1e-5);
    let power = |rate: &f64| (0..steps).fold(1.0, |state: f64, _| state * rate);
    let (_, slope) = value_and_grad_within(power, &rate, f64::from(steps) * f64::EPSILON);
    assert_close(&slope, &[f64::from(steps) * rate.powf(f64::from(steps - 1))]);
}
