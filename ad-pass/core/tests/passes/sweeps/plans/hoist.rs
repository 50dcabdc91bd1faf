//! The adjoint of a float that each iteration loads is summed apart, and added once.

use crate::harness::*;

/// How many times the reverse of five iterations adds to the adjoint of `x[0]`, with the plan and without.
#[track_caller]
fn additions(iteration: &str) -> [usize; 2] {
    let loss = Loss::new(&format!("v = 1.0\n for i in 1..count {{ {iteration} }}\n return v")).check();
    [Way::REVERSE, Way::PLAIN].map(|way| loss.run(way).stores.iter().filter(|&&entry| entry == 0).count())
}

#[test]
fn a_float_that_each_iteration_loads_is_added_to_once() {
    assert_eq!(additions("v = sin(v * x[0]) + x[i]"), [1, 5]);
}

#[test]
fn a_load_that_may_not_run_stays() {
    assert_eq!(additions("if x[i] > 0.0 { v = sin(v * x[0]) }"), [3, 3]);
}

#[test]
fn a_float_that_the_loop_may_write_stays() {
    Loss::new(
        "
        cells = stack[size=48]()
        copy(cells, x, 48)
        for i in 0..count { cells[5 - i] = sin(cells[2] * x[i]) }
        return cells[0] + cells[4]",
    )
    .check();
}

#[test]
fn small_terms_are_not_lost_in_what_the_shadow_holds_already() {
    let loss = Loss::new("sum = 0.0\n for i in 0..8 { sum += x[0] * 0.25 }\n return sum");
    let after = |way| loss.derivative(way).run(&[1.0], &[vec![1e16]], &[1.0]).unwrap().dx[0][0];
    assert_eq!([after(Way::REVERSE), after(Way::PLAIN)], [1e16 + 2.0, 1e16]);
}
