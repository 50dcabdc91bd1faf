//! Iterations that run side by side. `random/samples.rs` tries their bodies, and these try the edges.

use crate::harness::*;
use zymase_interpreter::Stop;

const IN_LANES: &str = "side by side, in vector lanes";
const WAYS: &[Way] = &[Way::LANES, Way::WIDE_LANES, Way::FORWARD_LANES, Way::REVERSE];

/// A sum over `count + extra` samples, which has their `data` and a `buffer` to work on.
fn summing(extra: i64, iteration: &str) -> Loss {
    let source = format!(
        "
        n = count + {extra}
        data = allocate(8 * n, 8)
        for k in 0..n {{ data[k] = sin(k as f64 * 1.7) }}
        buffer = stack[size=24]()
        fill(buffer, 0:i8, 24)
        total = x[0]
        for i in 0..n {{
            {iteration}
        }}
        return total * 0.5"
    );
    Loss::new(&source.replace("+ -", "- ")).only(WAYS)
}

const TERM: &str = "total += exp(x[1] * data[i]) * sin(x[2] + data[i])";

#[test]
fn any_number_of_iterations() {
    for samples in [0, 1, 2, 3, 15, 16, 17, 31, 32, 33, 49] {
        summing(samples - 6, TERM).check().says_in(Way::WIDE_LANES, IN_LANES);
    }
}

#[test]
fn a_group_runs_each_instruction_once() {
    let loss = summing(155, TERM);
    let [in_lanes, alone] = [Way::WIDE_LANES, Way::REVERSE].map(|way| loss.run(way).trace.steps);
    assert!(in_lanes < alone * 2 / 3, "{in_lanes} and {alone}");
}

#[test]
fn a_sum_keeps_the_order_of_its_terms() {
    let large = "big = select(i % 3 == 0, 1e16, select(i % 3 == 1, data[i], -1e16))";
    let terms = |shift: f64| (0..36).map(move |k| (shift + (f64::from(k) * 1.7).sin()).exp());
    let closed_form = |x: &[f64]| [0.5, 0.0, -0.5 * terms(x[2]).sum::<f64>()];
    for addition in ["total += big * 0.7", "total = fmuladd(big, 0.7, total)"] {
        let loss = summing(30, &format!("{large}\n {addition}\n total -= exp(x[2] + data[i])"));
        loss.check_against(closed_form).says_in(Way::LANES, IN_LANES);
    }
}

#[test]
fn a_lane_that_takes_no_part_adds_nothing() {
    let skipped = "v = data[i] + x[1] * 0.125\n if v > 0.0 { total += log(v) * x[2] + x[3] / sqrt(v) }";
    summing(30, skipped).at(&[POINT]).check().says_in(Way::LANES, IN_LANES);
    let not_chosen = "v = data[i] + x[1] * 0.125\n total += select(v > 0.0, sqrt(v) * x[2], 0.0)";
    summing(30, not_chosen).at(&[POINT]).check().says_in(Way::LANES, IN_LANES);
}

#[test]
fn lanes_may_add_to_one_cell() {
    summing(30, "total += sin(x[i / 5 % 6] * x[i * i % 6] + data[i])").check().says_in(Way::LANES, IN_LANES);
}

#[test]
fn a_panic_comes_before_the_access_that_it_guards() {
    for first_bad in [0, 1, 2, 15, 16, 17, 35] {
        for place in [format!("i + 36 - {first_bad}"), format!("select(data[i] == data[{first_bad}], 36, i)")] {
            let loss = summing(30, &format!("at = {place}\n if at >= n {{ panic }}\n total += exp(x[1] * data[at])"));
            let loss = loss.says_in(Way::LANES, IN_LANES);
            for &way in WAYS {
                assert!(matches!(loss.derivative(way).gradient(POINT), Err(Stop::Panic)), "{way:?}: {place}");
            }
        }
    }
}

#[test]
fn rows_may_turn_out_to_differ_in_length() {
    for longer in [0, 1, 3, 16, 35, 99] {
        let loss = Loss::new(&format!(
            "
            sizes = allocate(288, 8):*i64
            for k in 0..36 {{ sizes[k] = 3 + (k == {longer}) as i64 }}
            total = 0.0
            for i in 0..count + 30 {{
                v = i as f64
                for j in 0..sizes[i] {{ v = sin(v + x[j]) }}
                total += v
            }}
            return total"
        ));
        loss.only(WAYS).check().says_in(Way::LANES, IN_LANES);
    }
}

#[test]
fn lanes_do_not_multiply_a_large_tape() {
    let loss = Loss::new(
        "
        total = 0.0
        for i in 0..count - 3 {
            v = x[i]
            for j in 0..count * 50000 { v = 0.5 * v * x[0] + 1.0 }
            total += v
        }
        return total",
    );
    let loss = loss.says_in(Way::LANES, IN_LANES);
    let [in_lanes, alone] = [Way::LANES, Way::REVERSE].map(|way| loss.run(way));
    assert_close(&in_lanes.dx[0], &alone.dx[0], 1e-12, "the gradient");
    assert!(alone.trace.most_on_tape > 2 << 20 && in_lanes.trace.most_on_tape < 2 * alone.trace.most_on_tape);
}

#[test]
fn what_stops_lanes_is_named() {
    for (iteration, obstacle) in [
        ("buffer[0] += data[i]\n total += sin(x[1] * buffer[0])", "may leave values in memory"),
        ("data[(i + 1) % n] *= 0.5\n total += sin(x[1] * data[i])", "may leave values in memory"),
        ("for j in 0..3 { total += sin(x[j] * data[i]) }", "whose order must be kept"),
        ("v = x[1]\n while v < 5.0 + data[i] { v += 1.0 + sin(v) * 0.5 }\n total += v", "a different length in each"),
        ("total += sin(x[1] * data[i])\n known[sends=File] @print(data[i])", "side effects"),
    ] {
        summing(30, iteration).check().says_in(Way::LANES, obstacle);
    }
}

#[test]
fn scattered_additions_are_left_alone() {
    let loss = summing(30, "v = data[i]\n for j in 1..count { v *= x[i % j] }\n total += v");
    loss.check().says_in(Way::WIDE_LANES, "would be no faster");
}

#[test]
fn blocks_from_before_the_loop_are_freed_once() {
    for (entry, result) in [("0.5", "total"), ("0.5", "log(total)"), ("x[1]", "total"), ("x[1]", "log(total)")] {
        let loss = Loss::new(&format!(
            "
            rows = allocate(288, 8):**f64
            for k in 0..count + 30 {{
                made = allocate(8, 8)
                made[0] = {entry}
                rows[k] = made
            }}
            total = 0.0
            for i in 0..count + 30 {{
                row = rows[i]
                total += exp(row[0] * x[0])
                free(row, 8, 8)
            }}
            return {result}"
        ));
        loss.only(WAYS).check();
    }
}
