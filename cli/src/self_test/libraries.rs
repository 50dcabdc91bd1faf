//! Checks what the pass says of its libraries. These tests are here because the pass by itself links no LLVM.

use std::fs;
use zymase_core::ir::{Math, Type};
use zymase_pass::libraries::{ALL, Canary, Front, NamedFront, Rule, Tested, formatting, rule_for};

fn in_checkout(path: &str) -> String {
    let path = format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"));
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

#[test]
fn each_library_has_canaries_that_run() {
    for about in ALL.iter().map(|library| &library.about) {
        assert!(!about.canaries.is_empty(), "{} has no canary", about.name);
        for canary in about.canaries {
            let (path, text) = match canary {
                Canary::SelfTest(name) => ("cli/src/self_test/derivatives.rs".to_owned(), format!("canary({name:?}")),
                Canary::Test(file, name) => (format!("tests/{file}"), format!("#[test]\nfn {name}(")),
            };
            assert!(in_checkout(&path).contains(&text), "{path} lacks a canary of {}: {text}", about.name);
        }
    }
}

#[test]
fn the_newest_locked_version_of_each_crate_is_a_tested_one() {
    let lock = in_checkout("Cargo.lock");
    for about in ALL.iter().map(|library| &library.about) {
        assert!(!about.tested.is_empty(), "{} has no tested version", about.name);
        for tested in about.tested {
            match tested {
                Tested::System(name, versions) => assert!(!versions.is_empty(), "{name} has no tested version"),
                Tested::Crate(name, versions) => {
                    let start = format!("name = \"{name}\"\nversion = \"");
                    let locked: Vec<_> = lock.split(&start).skip(1).filter_map(|it| it.split('"').next()).collect();
                    // The older ones are there for other crates' optional features.
                    let is_tested = locked.last().is_some_and(|newest| versions.contains(newest));
                    assert!(is_tested, "{name} is locked at {locked:?}: run its canaries, and add that version");
                }
            }
        }
    }
}

#[test]
fn io_write_is_known_in_std_and_in_core() {
    for symbol in [
        "_ZN3std2io5Write9write_fmt17h0123456789abcdefE",
        "_ZN4core2io5write5Write9write_fmt17h0123456789abcdefE",
        "_RINvNtCs1_3std2io17default_write_fmthE",
        "_RINvNtNtCs1_4core2io5write17default_write_fmthE",
        "_RNvYQShNtNtCs1_3std2io5Write9write_fmt",
        "_RNvYQShNtNtNtCs1_4core2io5write5Write9write_fmt",
    ] {
        assert!(formatting::drives(symbol), "{symbol}");
    }
}

#[test]
fn names_are_matched_whole_and_through_suffixes() {
    assert!(matches!(rule_for("tanhf"), Some(Rule::Math(Math::Tanh))));
    assert!(matches!(rule_for("erf"), Some(Rule::Math(Math::Erf))));
    assert!(matches!(rule_for("_ZN4libm4math3exp4expf17h0123456789abcdefE.zy.77.3"), Some(Rule::Math(Math::Exp))));
    assert!(matches!(
        rule_for("_ZN14matrixmultiply4gemm5dgemm17h0123456789abcdefE"),
        Some(Rule::Product(Front::Always(NamedFront { name: "dgemm", float: Type::F64 })))
    ));
    assert!(rule_for("_ZN14matrixmultiply4gemm10dgemm_loop17h0123456789abcdefE").is_none());
    assert!(rule_for("_ZN4mine3exp17h0123456789abcdefE").is_none());
}
