//! Loops get one preheader and one latch, which is their only exit. Dual numbers run the code as it was written.

use crate::harness::*;
use zymase_core::ir::text::parse;
use zymase_core::ir::verify;

#[track_caller]
fn check_reshaped(text: &str) {
    let loss = Loss::new(text).check();
    assert!(verify::input(&parse(&loss.text).unwrap().program).is_err(), "it had the shape already");
}

#[test]
fn a_loop_that_tests_at_its_start() {
    check_reshaped(
        "
        v = x[0] * x[0] + 0.5
        while v < 10.0 { v = v * (x[1] * x[1] * 0.1 + 1.5) + sin(x[2]) * 0.05 }
        return v",
    );
}

#[test]
fn exits_from_two_loops_at_a_time() {
    check_reshaped(
        "
        total = 0.1
        for row in 0..6 {
            product = x[row % 3]
            for column in 0..row + 1 {
                product = sin(product * x[column % 3]) + total * 0.3
                if product > 1.1 { break row }
                if product < -0.5 { continue row }
                if total > 2.0 { return total * product }
            }
            total += product
        }
        return total * total",
    );
}

#[test]
fn two_ways_in_and_two_ways_back() {
    check_reshaped(
        "
        fn @loss(%x: ptr, %count: i64) -> f64 {
            %a: f64 = load %x
            %is_large = fgt %a, 1.0
            branch %is_large, head(0, %a), other
        other:
            %cosine = cos %a
            jump head(1, %cosine)
        head(%i: i64, %v: f64):
            %next = add %i, 1
            %product = fmul %v, %a
            %is_early = ult %i, 2
            branch %is_early, head(%next, %product), late
        late:
            %sine = sin %product
            %more = ult %i, 4
            branch %more, head(%next, %sine), done(%product)
        done(%result: f64):
            return %result
        }",
    );
}

#[test]
fn a_dead_end_is_no_way_out_of_a_loop() {
    Loss::new(
        "
        sum = 0.0
        for i in 0..count {
            if i > 100 { panic }
            sum += sin(x[i])
        }
        return sum",
    )
    .check()
    .says("reversed at once");
}

#[test]
fn a_variable_that_all_iterations_or_none_overwrite_is_not_carried() {
    let looping = |start: &str, test: &str| {
        let iteration = format!("if {test} {{ held = sin(x[i]) }}\n total += held * exp(x[i])");
        let variables = format!("{start}\n held = x[0] * x[1]\n total = 0.0");
        Loss::new(&format!("{variables}\n for i in 0..count {{ {iteration} }}\n return total"))
    };
    for start in ["fixed = count > 3", "fixed = count > 9"] {
        looping(start, "fixed").check().says("reversed at once");
    }
    looping("", "i % 2 > 0").check().does_not_say("reversed at once");
}
