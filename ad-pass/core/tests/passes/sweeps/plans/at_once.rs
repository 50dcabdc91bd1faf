//! Each iteration is reversed as it ends, if only sums cross iterations and their adjoints are known beforehand.

use crate::harness::*;

const AT_ONCE: &str = "each iteration is reversed at once";
const NOT_A_SUM: &str = "a value other than a sum passes from one iteration to the next";
const CROSSES: &str = "an iteration may leave active floats in memory for a later one";

/// A loop over `i` with this `iteration`, which has two variables and a `buffer` to work on.
#[track_caller]
fn looping(iteration: &str, result: &str) -> Loss {
    Loss::new(&format!(
        "
        def @term(x: *f64, i: i64) -> f64 {{ return sin(x[i] * x[(i + 1) % 6]) }}
        total = x[0] * x[1]
        other = 0.5
        buffer = stack[size=24]()
        fill(buffer, 0:i8, 24)
        for i in 0..count {{
            {iteration}
        }}
        return {result}"
    ))
    .check()
}

#[test]
fn a_mean_keeps_nothing_between_iterations() {
    let loss = looping("total += @term(x, i)", "-total / count as f64").says(AT_ONCE);
    assert_eq!(loss.run(Way::REVERSE).trace.pushed_bytes, 0);
    assert!(loss.run(Way::PLAIN).trace.most_on_tape >= 6 * 8);
}

#[test]
fn sums_may_have_different_weights() {
    looping("total += @term(x, i)\n other -= exp(x[i])", "total * 3.0 - other + total * 0.25").says(AT_ONCE);
}

#[test]
fn an_iteration_may_leave_between_two_additions() {
    looping("total += @term(x, i)\n if x[i] < 0.0 { break }\n total += exp(x[i])", "total").says(AT_ONCE);
}

#[test]
fn iterations_may_be_skipped() {
    looping("if x[i] > 0.0 { total += @term(x, i) }", "total + total").says(AT_ONCE);
    looping("total = select(x[i] > 0.0, total + @term(x, i), total)", "total").says(AT_ONCE);
}

#[test]
fn the_tape_of_an_inner_loop_lasts_for_one_iteration() {
    let loss = looping("v = x[i]\n for j in 0..6 { v = sin(v * x[j]) }\n total += v", "total").says(AT_ONCE);
    let trace = loss.says("until the iteration around it ends").run(Way::REVERSE).trace;
    assert_eq!(trace.pushed_bytes, 6 * trace.most_on_tape);
}

#[test]
fn what_is_not_quite_a_sum_waits() {
    for (iteration, result) in [
        ("total = total * 0.5 + @term(x, i)", "total"),
        ("total = total + @term(x, i) + total", "total"),
        ("total = select(x[i] < 0.0, 0.0, total + @term(x, i))", "total"),
        ("total += @term(x, i)\n other += total", "other"),
        ("next = other + @term(x, i)\n other = total\n total = next", "total - other"),
        ("other = @term(x, i)\n total += other", "total + other"),
    ] {
        looping(iteration, result).says(NOT_A_SUM);
    }
}

#[test]
fn an_adjoint_that_is_known_only_afterwards_rules_it_out() {
    for result in ["sin(total)", "total * x[2]", "select(total > 0.0, total, exp(x[3]))"] {
        looping("total += @term(x, i)", result).does_not_say(AT_ONCE);
    }
}

#[test]
fn a_sum_that_counts_on_one_path_rules_it_out() {
    Loss::new(
        "
        total = 0.0
        for i in 0..count { total += sin(x[i]) }
        if total > 2.0 { return total }
        return exp(x[3])",
    )
    .check()
    .does_not_say(AT_ONCE);
}

const USE_BUFFER: &str = "total += sin(buffer[0] * buffer[1] + buffer[2])";

#[test]
fn scratch_may_be_refilled_before_it_is_read() {
    looping(&format!("for j in 0..3 {{ buffer[j] = x[i] * x[j] }}\n {USE_BUFFER}"), "total").says(AT_ONCE);
    looping(&format!("copy(buffer, x + i % 3, 24)\n buffer[1] *= x[i]\n {USE_BUFFER}"), "total").says(AT_ONCE);
}

#[test]
fn scratch_that_may_keep_an_earlier_value_rules_it_out() {
    for iteration in [
        format!("buffer[i % 3] = x[i] * x[0]\n {USE_BUFFER}"),
        format!("for j in 0..3 - i % 3 {{ buffer[j] = x[i] * x[j] }}\n {USE_BUFFER}"),
        format!("if x[i] > 0.0 {{ buffer[2] = x[i] }}\n {USE_BUFFER}"),
        format!("{USE_BUFFER}\n buffer[2] = x[i]"),
    ] {
        looping(&iteration, "total").says(CROSSES);
    }
}

#[test]
fn scratch_that_is_read_after_the_loop_rules_it_out() {
    looping(&format!("buffer[2] = x[i] * x[0]\n {USE_BUFFER}"), "total + buffer[2]").says(CROSSES);
}

#[test]
fn an_iteration_may_have_a_block_of_its_own() {
    let iteration = "own = allocate(8, 8)\n own[0] = x[i] * x[0]\n total += sin(own[0])\n free(own, 8, 8)";
    assert_eq!(looping(iteration, "total").says(AT_ONCE).run(Way::REVERSE).trace.calls(Routine::Rewind), 6);
}

#[test]
fn adjoints_cannot_wait_in_an_array_that_is_overwritten_later() {
    let followed_by = |later: &str| {
        Loss::new(&format!(
            "
            cells = stack[size=48]()
            copy(cells, x, 48)
            total = 0.0
            for i in 0..count {{ total += sin(cells[i]) }}
            {later}
            return total + cells[2]"
        ))
        .check()
    };
    followed_by("").says(AT_ONCE);
    followed_by("cells[2] = x[0] * x[1]").does_not_say(AT_ONCE);
}
