//! What the program's own formatters do counts against the call that may run them.

use crate::harness::*;

/// A value is printed by way of a formatter with this body.
fn printing_with(formatter: &str) -> Loss {
    Loss::new(&format!(
        "
        def @show(value: *f64, formatter: *i8) -> i1 {{
            counts = value as *i64
            {formatter}
            return false
        }}
        value = stack[size=24]()
        fill(value, 0:i8, 24)
        value[0] = x[0] * x[1]
        known[carries=Text(sink:None) calls_back=Formatters] @print(value, &@show) ; blamed
        return sin(value[0]) + value[1]"
    ))
}

/// How many objects the call may write.
fn clobbered(loss: &Loss) -> Vec<usize> {
    loss.ask("blamed", |analysis, site| analysis.flow.clobbers(site).objects.len())
}

#[test]
fn a_formatter_that_only_reads_is_harmless() {
    assert_eq!(clobbered(&printing_with("known @digits(value[0])").check()), [0]);
}

#[test]
fn a_formatter_may_count() {
    assert_ne!(clobbered(&printing_with("counts[2] += 1").check()), [0]);
}

#[test]
fn a_formatter_that_stores_a_float_or_hands_its_value_on_is_refused() {
    for formatter in ["value[1] = value[0] * 2.0", "unknown @library(value)"] {
        printing_with(formatter).check_refused("runs a formatter or a writer that changes something");
    }
}
