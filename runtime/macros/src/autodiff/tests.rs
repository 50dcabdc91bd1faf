//! Each misuse gives an error that says what to do, and points at its cause.

use super::{Mode, try_expand};

/// The error must start at the `@` in the attribute's arguments.
#[track_caller]
fn assert_refused(mode: Mode, arguments: &str, function: &str, expected: &str) {
    let (column, arguments) = (arguments.find('@').unwrap(), arguments.replace('@', ""));
    let error = try_expand(mode, arguments.parse().unwrap(), &function.parse().unwrap()).unwrap_err();
    assert!(error.to_string().contains(expected), "{error}");
    assert_eq!(error.span().start().column, column);
    assert!(arguments[column..].starts_with(&error.span().source_text().unwrap()));
}

#[test]
fn misuse_in_reverse_mode() {
    let scale = "fn f(x: &[f64], k: f64) -> f64 { k }";
    let fill = "fn f(out: &mut [f64], k: f64) {}";
    for (arguments, function, expected) in [
        ("d, Duplicated, @Actve, Active", scale, "`Actve` is not an activity; use `Const`, `Active`"),
        ("d, Duplicated, @ConstOnly, Active", scale, "not an activity"),
        ("d, @Dual, Active, Active", scale, "`Dual` is for forward mode"),
        ("d, @Active, Active, Active", scale, "`x` is a reference or pointer; use `Duplicated`"),
        ("d, Const, @DuplicatedOnly, Active", scale, "`k` is a value; use `Active`"),
        ("d, Duplicated, Const, @Duplicated", scale, "is for parameters"),
        ("d, Duplicated, @Active", scale, "found 2 activities, but expected 3"),
        ("d, Duplicated, Active, @Const", fill, "none for a function that returns nothing"),
        ("@d", fill, "found 0 activities"),
        ("d, @0, Duplicated, Const", fill, "from 1 to 64"),
        ("d, @65, Duplicated, Const", fill, "from 1 to 64"),
        ("@4, Duplicated, Const", fill, "expected the derivative's name"),
        ("d, 2, Duplicated, @Active", fill, "each direction has its own"),
        ("d, @Active, Active", "fn f(n: usize) -> f64 { 1.0 }", "`n` holds none; use `Const`"),
        ("d, @Duplicated, Active", "fn f(n: &[(u8, bool)]) -> f64 { 1.0 }", "`n` holds none"),
        ("d, Active, @Active", "fn f(x: f64) -> bool { true }", "a result that holds floats"),
        ("d, Duplicated, @Active", "fn f(x: &f64) -> &f64 { x }", "an owned value"),
        ("d, @Duplicated, Active", "fn f(x: &dyn Term) -> f64 { 1.0 }", "use a type parameter"),
        ("d, @Active, Active", "fn f(&self) -> f64;", "`self` is a reference"),
    ] {
        assert_refused(Mode::Reverse, arguments, function, expected);
    }
}

#[test]
fn misuse_in_forward_mode() {
    let scale = "fn f(x: &[f64], k: f64) -> f64 { k }";
    for (arguments, expected) in [
        ("d, @Duplicated, Const, Dual", "`Duplicated` is for reverse mode; use `Const`, `Dual`"),
        ("d, Dual, Const, @ActiveOnly", "`ActiveOnly` is for reverse mode"),
        ("d, 4, Dualv, @Dualv, Dual", "`k` is not one; use `Dual`"),
        ("d, 4, Dualv, Const, @Dualv", "needs a `Vec` result"),
    ] {
        assert_refused(Mode::Forward, arguments, scale, expected);
    }
}

#[test]
fn an_item_that_has_no_derivative() {
    for (item, expected) in [("struct S;", "only a function"), ("async fn f() {}", "`async`")] {
        let error = try_expand(Mode::Reverse, "d".parse().unwrap(), &item.parse().unwrap()).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
