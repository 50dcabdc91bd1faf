//! A value is active if it varies and can reach the result. Only memory that matters gets a shadow.

use crate::harness::*;

#[test]
fn what_varies_but_only_decides_a_branch_is_not_active() {
    let loss = Loss::new(
        "
        tested = sin(x[0])
        used = cos(x[1])
        if tested > 0.5 { return used }
        return used * x[2]",
    )
    .check();
    assert_eq!(loss.varies("tested"), [true]);
    assert_eq!([loss.kept("tested"), loss.kept("used")], [[Constant], [Tangent]]);
}

#[test]
fn memory_that_the_result_never_reads_has_no_shadow() {
    let loss = Loss::new(
        "
        history = allocate(8, 8)
        state = allocate(8, 8)
        history[0] = x[0] * x[1]
        state[0] = x[0] * x[2]
        known @print(history[0])
        return state[0]",
    )
    .check();
    assert_eq!([loss.kept("history"), loss.kept("state")], [[Constant], [Direct]]);
    assert_eq!(loss.run(Way::REVERSE).trace.calls(Routine::Allocate), 1);
}

#[test]
fn memory_that_only_points_to_a_shadow_has_one_too() {
    let loss = Loss::new(
        "
        to_varying = stack():**f64
        to_constant = stack():**f64
        to_varying[0] = x
        to_constant[0] = stack()
        constant = to_constant[0]
        constant[0] = 3.0
        return to_varying[0][1] * constant[0]",
    )
    .check();
    assert_eq!([loss.kept("to_varying"), loss.kept("to_constant")], [[Direct], [Constant]]);
}

#[test]
fn a_write_that_may_hit_either_of_two_objects_gives_both_shadows() {
    let loss = Loss::new(
        "
        read = stack()
        unread = stack()
        read[0] = 1.0
        target = select(x[0] > 1.0, read, unread)
        target[0] = x[1] * x[2]
        return read[0]",
    )
    .check();
    assert_eq!(loss.kept("unread"), [Direct]);
}

#[test]
fn a_pointer_may_be_constant_on_some_paths() {
    let loss = Loss::new(
        "
        constants = stack[size=16]()
        constants[0] = 5.0
        constants[1] = -2.0
        sum = 0.0
        for i in 0..5 {
            chosen = constants
            if x[i] > 0.5 { chosen = x + i }
            sum += chosen[0] * chosen[1] * x[i]
        }
        return sum",
    )
    .check();
    assert_eq!(loss.kept("constants"), [Constant]);
}

#[test]
fn nothing_varies_in_an_inactive_function() {
    let loss = Loss::new(
        "
        def @cube[inactive](a: *f64) -> f64 {
            entry = a[0]
            return entry * entry * entry
        }
        return @cube(x) * x[0]",
    )
    .check_against(|x| [x[0].powi(3)]);
    assert_eq!(loss.varies("entry"), [false]);
}

#[test]
fn an_operation_with_no_rule_is_harmless_off_the_way_to_the_result() {
    let with_result = |result: &str| {
        Loss::new(&format!(
            "
            def @gamma(v: f64) -> f64 {{ return v + 1.0 }}
            special = arithmetic @gamma(x[0]) ; blamed
            return {result}"
        ))
    };
    with_result("select(special > 2.0, x[1], x[2])").check();
    with_result("special * 2.0").check_refused("`gamma` has no derivative");
}
