//! A loop whose adjoints depend on its own sums runs twice, so that it can be reversed at once, in lanes.

use crate::harness::*;
use zymase_core::report::diagnostic::Severity;

const PREVIEW: &str = "it runs twice";

fn looping(iteration: &str, result: &str) -> Loss {
    Loss::new(&format!(
        "
        total = x[0]
        other = 2.0
        for i in 0..count + 30 {{
            term = exp(x[1] * sin(i as f64 + x[2]))
            {iteration}
        }}
        return {result}"
    ))
    .only(&[Way::LANES, Way::WIDE_LANES, Way::REVERSE])
    .check()
}

#[test]
fn a_function_of_a_sum_needs_no_tape() {
    for result in ["sqrt(total)", "total * total", "select(total > 40.0, log(total), x[3])"] {
        let loss = looping("total += term", result).says_in(Way::WIDE_LANES, PREVIEW);
        assert!(loss.run(Way::WIDE_LANES).trace.most_on_tape <= 32);
    }
}

#[test]
fn a_ratio_of_two_sums() {
    looping("total += term * cos(i as f64)\n other += term", "total / other").says_in(Way::WIDE_LANES, PREVIEW);
}

#[test]
fn effects_do_not_happen_twice() {
    let loss = looping("total += term\n known[sends=File] @print(i)", "sqrt(total)");
    assert_eq!(loss.run(Way::LANES).trace.effects.len(), 36);
}

#[test]
fn it_is_taken_back_if_the_loop_cannot_run_in_lanes() {
    let loss = looping("for j in 0..3 { total += term * cos(x[j]) * cos(x[j]) }", "sqrt(total + 1.0)");
    let remarks = loss.diagnostics(Way::LANES, Severity::Remark);
    assert!(!remarks.contains(PREVIEW) && remarks.contains("whose order must be kept"), "{remarks}");
}

#[test]
fn a_pointer_may_walk_through_active_floats() {
    let loss =
        Loss::new("total = 0.0\n at = x\n for i in 0..count { total += exp(at[0])\n at = at + 1 }\n return log(total)");
    loss.check().says_in(Way::LANES, PREVIEW);
}
