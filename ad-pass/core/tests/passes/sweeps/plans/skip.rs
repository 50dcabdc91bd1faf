//! A reverse loop that saves nothing and only adds is skipped when its adjoint is zero.

use crate::harness::*;

/// The least of four sums of three terms each.
#[track_caller]
fn nearest(step: &str) -> Loss {
    Loss::new(&format!(
        "
        least = inf
        for i in 0..4 {{
            distance = 0.0
            for j in 0..3 {{ {step} }}
            least = minnum(least, distance)
        }}
        return least"
    ))
    .check()
}

#[test]
fn only_the_winner_of_a_minimum_is_reversed() {
    let loss = nearest("entry = x[i + j]\n distance += entry * entry");
    assert_eq!([Way::REVERSE, Way::PLAIN].map(|way| loss.run(way).stores.len()), [3, 12]);
}

#[test]
fn a_loop_that_has_a_tape_to_take_off_is_not_skipped() {
    assert_eq!(nearest("distance += sin(x[i + j])").run(Way::REVERSE).stores.len(), 12);
}

#[test]
fn a_loop_that_stores_is_not_skipped() {
    Loss::new(
        "
        cells = stack[size=48]()
        sum = 0.0
        for i in 0..count {
            cells[i] = 2.0 * x[i]
            sum += x[i]
        }
        return minnum(sum, -9.0) + cells[3]",
    )
    .check_against(|_| [0.0, 0.0, 0.0, 2.0]);
}
