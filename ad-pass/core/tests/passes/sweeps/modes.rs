//! What is peculiar to forward mode, to sparsity patterns, and to the two halves of a split derivative.

use crate::harness::*;

const RECURRENCE: &str = "
    states = allocate(8 * count + 8, 8)
    states[0] = x[0]
    for i in 0..count {
        if x[i] > 0.0 { states[i + 1] = sin(states[i] * x[i]) }
        else { states[i + 1] = states[i] + exp(x[i]) * states[i / 2] }
    }
    last = states[count]
    free(states, 8 * count + 8, 8)
    return last";

#[test]
fn forward_mode_has_no_tape_and_leaves_its_direction_alone() {
    let (loss, direction) = (Loss::new(RECURRENCE).check(), [vec![1.0, -2.0, 0.5, 0.0, 3.0, 0.25]]);
    let run = loss.derivative(Way::FORWARD).run(POINT, &direction, &[f64::NAN]).unwrap();
    let gradient = loss.run(Way::REVERSE).dx.concat();
    assert_close(&run.dy, &[gradient.iter().zip(&direction[0]).map(|(a, b)| a * b).sum()], 1e-13, "the tangent");
    assert_eq!((&run.dx[..], run.trace.pushed_bytes), (&direction[..], 0));
    assert_eq!(run.trace.calls(Routine::AllocateTransient), run.trace.calls(Routine::Release));
}

#[test]
fn reverse_mode_adds_to_what_the_shadow_holds() {
    let loss = Loss::new("return x[0] * x[1]");
    for way in [Way::PULLBACK, Way::SPLIT, Way { force_fallback: true, ..Way::PULLBACK }] {
        let run = loss.derivative(way).run(&[2.0, 3.0, 4.0], &[vec![100.0; 3]], &[-2.0]).unwrap();
        assert_eq!(run.dx, [[94.0, 96.0, 100.0]]);
    }
}

#[test]
fn a_split_derivative_saves_what_its_caller_may_change() {
    let loss = Loss::new(
        "
        squares = 0.0
        for i in 0..count { squares += x[i] * x[i] }
        return squares",
    )
    .check();
    assert!(loss.derivative(Way::SPLIT).rest.is_some());
    assert!(loss.run(Way::SPLIT).trace.pushed_bytes >= loss.run(Way::PULLBACK).trace.pushed_bytes + 6 * 8);
}

fn pattern(text: &str, x: &[f64]) -> Vec<f64> {
    Loss::new(text).at(&[x]).check().derivative(Way::PATTERN).gradient(x).unwrap().0
}

#[test]
fn a_pattern_does_not_depend_on_the_slopes() {
    assert_eq!(pattern("return x[0] * x[1] + floor(x[2]) + cos(x[4])", &[0.0; 5]), [1.0, 1.0, 0.0, 0.0, 1.0]);
}

#[test]
fn a_pattern_follows_memory_cell_by_cell() {
    let text = "
        cells = stack[size=32]():*f32
        for i in 0..count { cells[i] = x[i] as f32 }
        cells[1] = 2.0
        return (cells[1] * cells[2]) as f64";
    assert_eq!(pattern(text, &[1.0; 4]), [0.0, 0.0, 1.0, 0.0]);
}

#[test]
fn both_sides_of_a_choice_count_unless_it_is_a_mask() {
    assert_eq!(pattern("return maxnum(x[0], x[1])", &[1.0, 2.0, 3.0]), [1.0, 1.0, 0.0]);
    assert_eq!(pattern("a = x[0]\n return select(a < 1.5, a, x[1])", &[1.0, 2.0, 3.0]), [1.0, 1.0, 0.0]);
    assert_eq!(pattern("return select(count > 2, x[0], x[1])", &[1.0, 2.0, 3.0]), [1.0, 0.0, 0.0]);
}
