//! A call through a pointer reaches only the functions that the pointer may be.

use crate::harness::*;

/// The dispatcher is as lifting writes it: a comparison with each candidate, and then the call itself.
fn calling(pointer: &str) -> Loss {
    Loss::new(&format!(
        "
        global @hook
        def @square(v: f64) -> f64 {{
            squared = v * v
            return squared
        }}
        def @wave(v: f64) -> f64 {{
            waved = sin(v)
            return waved
        }}
        def @dispatch[kind=Dispatcher(drops:false)](v: f64, target: *f64) -> f64 {{
            if target == &@square {{ return @square(v, target) }}
            if target == &@wave {{ return @wave(v, target) }}
            return unknown[carries=Anything(Pointer) sends=None receives=None may_unwind](v, target) ; blamed
        }}
        hooks = &@hook as **f64
        table = stack[size=16]():**f64
        table[0] = &@square
        table[1] = &@wave
        return @dispatch(x[0], {pointer}) * x[1]"
    ))
}

#[test]
fn a_function_that_the_pointer_cannot_be_is_not_analysed() {
    let loss = calling("table[1]").check();
    assert_eq!([loss.kept("squared"), loss.kept("waved")], [vec![], vec![Tangent]]);
}

#[test]
fn a_pointer_that_the_data_chooses_may_be_either() {
    let loss = calling("table[(x[0] > 1.0) as i64]").check();
    assert_eq!([loss.kept("squared"), loss.kept("waved")], [[Tangent], [Tangent]]);
}

#[test]
fn a_pointer_from_outside_is_refused_only_if_it_is_no_known_function() {
    calling("select(x[0] > 1.0, hooks[0], table[0])")
        .at(&[[0.5, 2.0], [0.0, 0.0]])
        .check()
        .at(&[[1.5, 2.0]])
        .check_refused("through a function pointer");
}
