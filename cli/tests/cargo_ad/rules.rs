//! A crate that has rules, at a version that they were not written for.

use crate::project::{Finish, Project};

const MAIN: &str = r#"
fn main() {
    let gamma = libm::tgamma::tgamma;
    println!("constant {}", zymase::grad(|&x: &f64| x * gamma(3.0), &1.0));
    println!("at {}", libm::tgamma::place());
    if std::env::args().len() > 1 {
        println!("slope {:.4}", zymase::grad(|&x: &f64| gamma(x), &3.0));
    }
}
"#;

fn source(parameter: &str, value: &str) -> String {
    format!(
        "pub fn tgamma({parameter}: f64) -> f64 {{\n    if {parameter} == 3.0 {{ {value} }} else {{ {parameter} }}\n}}\n\
         pub fn place() -> String {{ format!(\"{{}}:{{}}\", file!(), line!()) }}\n"
    )
}

#[test]
fn an_untested_version_is_checked_or_refused() {
    let project = Project::with_zymase("untested");
    project.edit("Cargo.toml", "[dependencies]\n", "[dependencies]\nlibm = { path = \"my libm\" }\n");
    project.write("my libm/Cargo.toml", "[package]\nname = \"libm\"\nversion = \"9.0.0\"\nedition = \"2021\"\n");
    project.write("my libm/src/lib.rs", "pub mod tgamma;\n");
    project.write("src/main.rs", MAIN);

    project.write("my libm/src/tgamma.rs", &source("x", "2.0"));
    assert_eq!(project.ad("run -- slope").succeed().stdout, "constant 2\nat my libm/src/tgamma.rs:4\nslope 1.8456\n");
    let again = project.ad("build").succeed().stderr;
    assert!(!again.contains("Compiling"), "{again}");

    // Such a library is linked too.
    project.edit("my libm/Cargo.toml", "[package]", "[lib]\ncrate-type = [\"rlib\", \"cdylib\"]\n[package]");
    project.write("my libm/src/tgamma.rs", &source("x", "6.0"));
    project.ad("run -- slope").fail_with("gives another value");

    // The rule knows the parameter by its name, and so does not compile.
    project.write("my libm/src/tgamma.rs", &source("z", "2.0"));
    let refused = project.ad("run -- slope").fail_with("does not fit this version");
    assert!(refused.stderr.contains("src/main.rs:7"), "{}", refused.stderr);
    project.edit("src/main.rs", "gamma(x)", "x * gamma(3.0)");
    assert!(project.ad("run -- slope").succeed().stdout.ends_with("slope 2.0000\n"));

    project.write("my libm/src/tgamma.rs", &source("x", "two"));
    project.ad("build").fail_with("my libm/src/tgamma.rs:2");
}
