//! A reverse loop that only accumulates runs in the forward order, since memory is read faster upwards.

use crate::harness::*;

/// The order in which the reverse loop adds to the argument's shadow.
#[track_caller]
fn order(iteration: &str, way: Way) -> Vec<u64> {
    let text = format!(
        "
        v = 0.0
        cell = stack()
        cell[0] = 0.0
        for i in 0..count {{
            entry = x[i]
            {iteration}
        }}
        return sin(v) + cell[0]"
    );
    Loss::new(&text).check().run(way).stores
}

#[test]
fn a_sum_is_reversed_upwards() {
    assert_eq!(order("v += entry * entry", Way::REVERSE), [0, 1, 2, 3, 4, 5]);
    assert_eq!(order("v += entry * entry", Way::PLAIN), [5, 4, 3, 2, 1, 0]);
}

#[test]
fn a_recurrence_is_reversed_downwards() {
    assert_eq!(order("v = v * 0.5 + entry", Way::REVERSE), [5, 4, 3, 2, 1, 0]);
}

#[test]
fn a_loop_that_stores_is_reversed_downwards() {
    assert_eq!(order("cell[0] = entry * entry", Way::REVERSE), [5, 4, 3, 2, 1, 0]);
}
