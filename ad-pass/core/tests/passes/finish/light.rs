//! A derivative with a small tape and no memory of its own needs only the head of a context.

use crate::harness::*;

/// The bytes that its tapes get on the stack, which a run must not exceed.
#[track_caller]
fn bytes_on_stack(source: &str, way: Way) -> Option<i64> {
    let loss = Loss::new(source).only(&[way]).check();
    let bytes = loss.derivative(way).light?.values().sum();
    assert!(loss.run(way).trace.most_on_tape as i64 <= bytes);
    Some(bytes)
}

fn recurrence(steps: &str) -> String {
    format!("v = x[0]\n for i in 0..{steps} {{ if v < 0.9 {{ v = sin(v * x[1]) }} else {{ v *= v }} }}\n return v")
}

#[test]
fn straight_code_has_no_tape() {
    for way in [Way::REVERSE, Way::FORWARD] {
        assert_eq!(bytes_on_stack("return x[0] * sin(x[1])", way), Some(0));
    }
}

#[test]
fn a_short_loop_has_its_tape_on_the_stack() {
    assert!(bytes_on_stack(&recurrence("20"), Way::REVERSE).is_some_and(|bytes| bytes >= 20 * 8));
}

#[test]
fn a_tape_that_may_be_long_needs_a_context() {
    for steps in ["count", "1000"] {
        assert_eq!(bytes_on_stack(&recurrence(steps), Way::REVERSE), None);
        assert_eq!(bytes_on_stack(&recurrence(steps), Way::FORWARD), Some(0));
    }
}

#[test]
fn so_do_handles_and_a_pullback_that_is_kept() {
    for way in [Way::HANDLES, Way::SPLIT] {
        assert_eq!(bytes_on_stack("return x[0] * sin(x[1])", way), None);
    }
}
