//! The reverse of a stencil adds to each adjoint once, and not once for each term.

use crate::harness::*;

/// How many times the reverse of four iterations adds to the argument's shadow, with the plan and without.
#[track_caller]
fn additions(iteration: &str) -> [usize; 2] {
    let loss = Loss::new(&format!(
        "
        next = stack[size=48]()
        for i in 1..count - 1 {{ {iteration} }}
        return next[1] * next[2] + next[3] * sin(next[4])"
    ))
    .check();
    [Way::REVERSE, Way::PLAIN].map(|way| loss.run(way).stores.len())
}

#[test]
fn each_cell_of_a_stencil_is_added_to_once() {
    assert_eq!(additions("next[i] = x[i - 1] * x[i] - 2.0 * x[i + 1]"), [6, 12]);
}

#[test]
fn a_stencil_may_have_gaps_and_may_run_downwards() {
    assert_eq!(additions("next[i] = x[i + 1] * x[i - 1]"), [6, 8]);
    assert_eq!(additions("next[i] = x[5 - i] * x[4 - i]"), [5, 8]);
}

#[test]
fn loads_with_no_fixed_distance_are_no_stencil() {
    assert_eq!(additions("next[i] = x[i] * x[5 - i]"), [8, 8]);
}

#[test]
fn a_stencil_in_place_is_left_alone() {
    Loss::new(
        "
        cells = stack[size=48]()
        copy(cells, x, 48)
        for i in 1..count - 1 { cells[i] = cells[i - 1] * cells[i] - cells[i + 1] }
        return cells[4]",
    )
    .check();
}
