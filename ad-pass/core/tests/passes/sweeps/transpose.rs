//! Control flow backwards, and what goes on the tape for it.

use crate::harness::*;
use zymase_interpreter::Stop;

#[test]
fn a_value_with_several_uses() {
    Loss::new(
        "
        shared = x[0] * x[1] - x[2]
        return -shared * shared / (x[2] * x[2] + 1.0) + sin(shared)",
    )
    .check();
}

#[test]
fn nested_branches_and_early_returns() {
    Loss::new(
        "
        if x[0] > 1.0 { return exp(x[1]) }
        scale = 2.0
        if x[1] < x[2] { scale = sin(x[0]) } else if x[4] < 0.0 { scale = x[4] }
        if x[2] > 0.0 { if x[1] > 0.0 { return scale * x[2] } }
        return scale / (x[1] + 3.0)",
    )
    .check();
}

#[test]
fn a_switch_on_the_data_inside_a_loop() {
    Loss::new(
        "
        state = x[1]
        for step in 0..7 {
            switch (step + 3 * (x[0] > 1.0) as i64) % 7 {
                0 { state = state * x[2] }
                1 { state = sin(state) }
                2 { state += x[0] }
                3 { continue }
                5 { state = x[2] - state * state }
                else { state = -state }
            }
        }
        return state",
    )
    .check();
}

#[test]
fn an_inner_trip_count_that_changes_with_the_outer_state() {
    Loss::new(
        "
        state = x[0] + 0.5
        for i in 0..count {
            for k in 0..(state > 1.0) as i64 + i % 2 {
                term = state * x[i]
                while fabs(term) > 0.3 { term = term * 0.5 }
                state += term
            }
        }
        return state",
    )
    .check();
}

#[test]
fn variables_that_rotate_through_a_loop() {
    Loss::new(
        "
        a = x[0]
        b = x[1]
        c = 1.0
        for i in 0..count + 1 {
            next = sin(a * b) + x[2]
            a = b
            b = c
            c = next
        }
        return a + b * c",
    )
    .check();
}

#[test]
fn iterating_to_convergence() {
    Loss::new(
        "
        root = 1.0
        while true {
            next = 0.5 * (root + x[0] / root)
            if fabs(next - root) <= 1e-15 * next { return next }
            root = next
        }",
    )
    .at(&[[0.25], [2.0], [1e6]])
    .check_against(|x| [0.5 / x[0].sqrt()]);
}

#[test]
fn a_panic_leaves_the_next_call_right() {
    let loss = Loss::new(
        "
        v = x[0]
        for i in 0..count {
            if x[i] > 9.0 { panic }
            v = sin(v * x[i])
        }
        return v",
    );
    for way in Way::ALL {
        assert_eq!(loss.derivative(way).gradient(&[1.0, 2.0, 10.0]).err(), Some(Stop::Panic));
    }
    loss.check();
}

fn bytes_for_each_iteration(step: &str) -> u64 {
    let loss = Loss::new(&format!("v = x[0]\n for i in 0..6 {{ {step} }}\n return v")).check();
    loss.run(Way::REVERSE).trace.pushed_bytes / 6
}

#[test]
fn what_is_cheap_is_computed_again_and_the_rest_is_saved() {
    assert_eq!(bytes_for_each_iteration("v = v * (i as f64 + 1.0) + x[i] * x[5 - i]"), 0);
    assert_eq!(bytes_for_each_iteration("v = v * x[i]"), 8);
    assert_eq!(bytes_for_each_iteration("v = sin(v * x[i])"), 16);
}

#[test]
fn a_branch_is_recorded_only_if_its_arms_differ_in_linear_work() {
    assert_eq!(bytes_for_each_iteration("if v > 0.5 { known @print() }\n v = v * 0.5 + x[i]"), 0);
    assert_eq!(bytes_for_each_iteration("if v > 0.5 { v = v * 0.5 }\n v = v + x[i]"), 1);
}

#[test]
fn a_tape_grows_as_far_as_it_must() {
    let loss = Loss::new(
        "
        v = 1.0
        i = 0
        while i < 10000 {
            v = v * x[0]
            i += 1
        }
        return v",
    )
    .at(&[[0.9999]])
    .only(&[Way::REVERSE])
    .within(1e-11)
    .check_against(|x| [1e4 * x[0].powi(9999)]);
    assert!(loss.derivative(Way::REVERSE).gradient(&[0.9999]).unwrap().1.trace.most_on_tape >= 80_000);
}
