//! The errors of the attributes. `tests/tests/rules/` runs what they generate.

use super::{expand_inactive, expand_rule};

#[test]
fn misuse_is_explained() {
    let square = "fn f(x: f64) -> f64 { x * x }";
    let cases = [
        ("", square, "expected `reverse = FUNCTION`"),
        ("backward = g", square, "expected `reverse = FUNCTION`"),
        ("reverse = g, reverse = h", square, "given twice"),
        ("reverse = g, constant(n)", square, "no parameter named `n`"),
        ("reverse = g, constant(x)", square, "no parameter varies"),
        ("reverse = g", "fn f(x: &mut f64) -> f64 { *x }", "return the new value"),
        ("reverse = g", "fn f(x: f64) {}", "must return its result"),
        ("reverse = g", "async fn f(x: f64) -> f64 { x }", "`async`"),
        ("reverse = g, borrowed(n)", "fn f(n: u8, x: f64) -> f64 { x }", "only a shared reference"),
        ("reverse = g, borrowed(n), constant(n)", "fn f(n: &u8, x: f64) -> f64 { x }", "lists `n` twice"),
        ("reverse = g, keep = k, constant(n)", "fn f(n: &mut u8, x: f64) -> f64 { x }", "cannot change"),
        ("reverse = g, convert(return = to)", square, "(TO_FLOATS, FROM_FLOATS)"),
        ("reverse = g, skip_others", square, "only for a rule with `of = PATH`"),
        ("reverse = g", "fn f(x: f64) -> f64;", "needs `of = PATH`"),
        ("reverse = g, of = a::f", square, "signature alone"),
        ("reverse = g, of = a::f", "fn f(&self) -> f64;", "receiver as a parameter"),
        ("reverse = g, of = a::f", "fn f(x: impl Copy) -> f64;", "name this type"),
        ("reverse = g, of = a::f", "fn f<T>(x: T) -> T;", "list the types"),
        ("reverse = g, of = a::f, instances(<f32>)", "fn f(x: f64) -> f64;", "no generic parameters"),
        ("reverse = g", "struct F;", "goes on a function"),
        ("reverse = g", r#"unsafe extern "C" { fn f(x: f64) -> f64; fn g(x: f64) -> f64; }"#, "declares one function"),
    ];
    for (arguments, item, expected) in cases {
        let expanded = expand_rule(arguments.parse().unwrap(), item.parse().unwrap()).to_string();
        assert!(expanded.contains("compile_error") && expanded.contains(expected), "{arguments} {item}: {expanded}");
    }
    assert!(expand_inactive("x".parse().unwrap(), square.parse().unwrap()).to_string().contains("no arguments"));
}
