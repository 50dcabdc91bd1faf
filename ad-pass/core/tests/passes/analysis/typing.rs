//! A C caller's memory has no types. They come from its uses, or from the source's own.

use crate::harness::*;

const PAIRS: &str = "type[size=16 repeats fields=[(offset:0,stride:8,count:2,holds:Float(64))]]";

#[test]
fn a_load_shows_where_a_float_is() {
    let loss = Loss::new(
        "
        wide = x[0] * x[2]
        words = x as *i64
        number = load[hint=Number](words + 1):i64
        return select(number == 0, wide, sin(wide))",
    )
    .duplicated()
    .check();
    assert_eq!([loss.kept("wide"), loss.kept("number")], [[Tangent], [Constant]]);
}

#[test]
fn a_use_types_the_bytes_that_it_was_copied_from() {
    let loss = Loss::new(
        "
        first = stack[size=32]()
        second = stack[size=16]()
        copy(first, x + 1, 32)
        copy(second, first + 2, 16)
        return second[0] * second[1]",
    )
    .duplicated()
    .check();
    assert_eq!(loss.kept("first"), [Direct]);
}

#[test]
fn the_callers_memory_may_be_written_and_is_then_a_result() {
    let loss = Loss::new(
        "
        x[0] = x[0] * x[1]
        return x[0] * x[2]",
    )
    .duplicated()
    .only(&[Way::REVERSE, Way::PLAIN, Way::BATCH, Way::FORWARD])
    .check();
    let (x, shadow) = ([2.0, 3.0, 5.0], [vec![1.0, 0.0, 0.0]]);
    assert_eq!(loss.derivative(Way::FORWARD).run(&x, &shadow, &[0.0]).unwrap().dx, [[3.0, 0.0, 0.0]]);
    assert_eq!(loss.derivative(Way::PULLBACK).run(&x, &shadow, &[0.0]).unwrap().dx, [[3.0, 2.0, 0.0]]);
}

#[test]
fn bytes_that_nothing_types_may_not_be_copied_within_it() {
    Loss::new(
        "
        copy(x + 2, x, 16) ; blamed
        return x[4]",
    )
    .duplicated()
    .check_refused("nothing shows whether they are floats");
}

#[test]
fn the_type_of_the_source_decides_what_no_use_does() {
    let loss = Loss::new(&format!("{PAIRS}\n copy(x + 2, x, 16)\n return x[4]")).duplicated().check();
    let run = loss.derivative(Way::PULLBACK).run(POINT, &[vec![1.0, 2.0, 3.0, 4.0, 0.0, 0.0]], &[1.0]).unwrap();
    assert_eq!(run.dx, [[4.0, 6.0, 0.0, 0.0, 1.0, 0.0]]);
}

#[test]
fn bytes_that_are_used_as_two_types_are_refused() {
    Loss::new(
        "
        narrow = x as *f32
        return x[0] * narrow[1] as f64 ; blamed",
    )
    .duplicated()
    .check_refused("the types in a duplicated argument cannot be decided");
}
