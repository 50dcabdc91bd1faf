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
        ("reverse = g", "struct F;", "goes on a function"),
        ("reverse = g", r#"unsafe extern "C" { fn f(x: f64) -> f64; fn g(x: f64) -> f64; }"#, "declares one function"),
    ];
    for (arguments, item, expected) in cases {
        let expanded = expand_rule(arguments.parse().unwrap(), item.parse().unwrap()).to_string();
        assert!(expanded.contains("compile_error") && expanded.contains(expected), "{arguments} {item}: {expanded}");
    }
    assert!(expand_inactive("x".parse().unwrap(), square.parse().unwrap()).to_string().contains("no arguments"));
}
