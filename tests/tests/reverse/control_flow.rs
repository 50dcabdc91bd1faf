//! Branches, switches and loops.

use zymase_tests::dual::Real;
use zymase_tests::modes::{grad, value_and_grad_within};
use zymase_tests::{assert_agrees_with_duals, assert_close};

const POINTS: [[f64; 3]; 6] =
    [[0.3, -1.2, 2.5], [1.7, 0.4, -0.6], [-2.1, 3.3, 0.9], [4.2, 1.1, 5.5], [0.0, 1.0, 1.0], [2.9, -0.2, -3.0]];

#[test]
fn straight_line_arithmetic() {
    fn loss<T: Real>(x: &[T]) -> T {
        let shared = x[0] * x[1] - x[2];
        -shared * shared / (x[2] * x[2] + 1.0) + shared.sin()
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn nested_branches_and_early_returns() {
    fn loss<T: Real>(x: &[T]) -> T {
        if x[0].value() < -1.0 {
            return x[1].exp();
        }
        let scale = if x[1] > x[2] || x[0].value() > 4.0 { x[0].sin() } else { T::from(2.0) };
        if x[2].value() > 0.0 && x[1].value() > 0.0 { scale * x[2] } else { scale / x[1] }
    }
    assert_agrees_with_duals!(loss, POINTS);
}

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
fn a_trip_count_that_depends_on_the_data() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut value = x[0] * x[0] + 0.5;
        while value.value() < 10.0 {
            value = value * (x[1] * x[1] * 0.1 + 1.2) + x[2].sin() * 0.05;
        }
        value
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
fn an_inner_trip_count_that_changes_with_the_outer_state() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut state = x[0];
        for &rate in x {
            for _ in 0..(state.value().abs() * 3.0) as usize % 5 {
                let mut term = state * rate;
                state += loop {
                    term = term * 0.5;
                    if term.value().abs() < 0.3 {
                        break term;
                    }
                };
            }
        }
        state
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn variables_that_rotate_through_a_loop() {
    fn loss<T: Real>(x: &[T]) -> T {
        let (mut a, mut b, mut c) = (x[0], x[1], T::from(1.0));
        for _ in 0..x.len() * 3 {
            (a, b, c) = (b, c, (a * b).sin() + x[2]);
        }
        a + b * c
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn a_sum_whose_seed_comes_late_for_any_trip_count() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut squares = T::from(1.0);
        for &value in x {
            squares += value * value.sin() * value.sin() * value;
        }
        squares.sqrt()
    }
    assert_agrees_with_duals!(loss, [0, 1, 2, 17, 100].map(|count| (0..count).map(f64::from).collect::<Vec<_>>()));
}

#[test]
fn iterating_to_convergence() {
    let newton_root = |&square: &f64| {
        let mut root = 1.0;
        loop {
            let next = 0.5 * (root + square / root);
            if (next - root).abs() <= 1e-15 * next {
                return next;
            }
            root = next;
        }
    };
    for square in [0.25, 2.0, 1e6] {
        assert_close(&grad(newton_root, &square), &[0.5 / square.sqrt()]);
    }
}

#[test]
fn a_long_loop_that_needs_its_tape() {
    let (steps, rate) = (std::hint::black_box(200_000), 1.0 - 1e-5);
    let power = |rate: &f64| (0..steps).fold(1.0, |state: f64, _| state * rate);
    let (_, slope) = value_and_grad_within(power, &rate, f64::from(steps) * f64::EPSILON);
    assert_close(&slope, &[f64::from(steps) * rate.powf(f64::from(steps - 1))]);
}
