//! Code that is not read. `unknown` has the worst summary and `known` the most harmless, and attributes change either.
//! If the text has a function of that name, the interpreter runs it.

use crate::harness::*;

const NOT_AVAILABLE: &str = "an active value is passed to `library`, whose code is not available";

#[test]
fn unknown_code_may_be_given_constants() {
    let loss = Loss::new(
        "
        def @library(v: f64) -> f64 { return v + 1.0 }
        answer = unknown @library(2.0)
        return answer * x[0]",
    )
    .check();
    assert_eq!(loss.kept("answer"), [Constant]);
}

#[test]
fn unknown_code_may_not_be_given_what_varies() {
    for operand in ["x[0]", "x", "holder"] {
        Loss::new(&format!(
            "
            holder = stack():**f64
            holder[0] = x
            unknown @library({operand}) ; blamed
            return x[1]"
        ))
        .check_refused(NOT_AVAILABLE);
    }
}

#[test]
fn code_that_carries_nothing_may_be_given_anything_and_runs_once() {
    let loss = Loss::new(
        "
        v = x[0]
        for i in 0..3 {
            known @library(v, x)
            v = sin(v) * x[1]
        }
        return v",
    )
    .check();
    assert_eq!(loss.run(Way::REVERSE).trace.effects.len(), 3);
}

#[test]
fn memory_that_unknown_code_has_seen_is_shadowed_by_address() {
    let given_to = |call: &str| {
        let loss = Loss::new(&format!(
            "
            cell = allocate(8, 8)
            {call} @library(cell)
            cell[0] = x[0] * x[1]
            return sin(cell[0])"
        ));
        loss.check().kept("cell")
    };
    assert_eq!([given_to("unknown"), given_to("known")], [[Handles], [Direct]]);
}

#[test]
fn a_pointer_that_unknown_code_hands_back_finds_the_same_shadow() {
    Loss::new(
        "
        def @library(a: *f64) -> *f64 { return a + 1 }
        cells = allocate(16, 8)
        second = unknown @library(cells):*f64
        cells[1] = x[0] * x[1]
        return sin(second[0])",
    )
    .check();
}

#[test]
fn a_result_in_memory_overwrites_active_floats_with_constants() {
    Loss::new(
        "
        def @library(result: *f64) { result[0] = 7.0 }
        cells = stack[size=16]()
        copy(cells, x, 16)
        known[result_size=8] @library(cells)
        return cells[0] * cells[1]",
    )
    .check_against(|_| [0.0, 7.0]);
}

#[test]
fn unknown_code_may_read_a_global_only_if_it_can_name_it() {
    let named_by = |whom: &str| {
        Loss::new(&format!(
            "
            global @shared[named_by={whom}]
            shared = &@shared
            shared[0] = x[0] * x[1]
            unknown @library() ; blamed
            return shared[0]"
        ))
    };
    named_by("Nobody").check();
    named_by("AnyFile").check_refused("an active value is in a global that may be read by `library`");
}

#[test]
fn code_that_is_declared_inactive_gives_constants() {
    Loss::new(
        "
        def @library(v: f64) -> f64 { return v * v }
        return unknown[carries=Anything(Inactive)] @library(x[0]) * x[1]",
    )
    .check_against(|x| [0.0, x[0] * x[0]]);
}

#[test]
fn a_copy_of_bytes_is_refused_only_if_those_vary() {
    let copying = |index: i32| {
        Loss::new(&format!(
            "
            cells = stack[size=16]()
            cells[0] = x[0] * x[1]
            cells[1] = 2.0
            known[carries=Bytes(strings:0,string_size:32)] @library(cells + {index}, 8) ; blamed
            return cells[0]"
        ))
    };
    copying(1).check();
    copying(0).check_refused(NOT_AVAILABLE);
}
