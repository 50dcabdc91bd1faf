//! Toolchains that the tool has not met. Each is the active one, under another name and with a change of habit.

use crate::derivatives::CUBE;
use crate::project::{Finish, Project};

const ANNOUNCEMENT: &str = "has not met rustc 1.120.0";

/// Shell code that drops one of rustc's arguments.
fn without(flag: &str) -> String {
    format!("for word; do shift; [ \"$word\" = {flag} ] || set -- \"$@\" \"$word\"; done")
}

/// Shell code that edits the self-test's losses, as if std had changed beneath them.
fn with_std_where(edit: &str) -> String {
    format!("[ ! -e losses.rs ] || sed -i '{edit}' losses.rs")
}

fn hello() -> Project {
    let project = Project::new("hello", "");
    project.write("src/main.rs", r#"fn main() { print!("hello") }"#);
    project
}

#[test]
fn a_new_release_is_tested_once_whatever_the_projects_settings() {
    let project = hello();
    let config = "build.rustflags = ['-Cpanic=abort']\nprofile.dev.opt-level = 1\nprofile.release.panic = 'abort'";
    project.write(".cargo/config.toml", config);
    let rustc = project.rustc_of_release("1.120.0", "");
    assert!(!project.ad("check").env("RUSTC", &rustc).succeed().stderr.contains(ANNOUNCEMENT));
    for is_first in [true, false] {
        let run = project.ad("run").env("RUSTC", &rustc).env("ZYMASE_FORCE_FALLBACK", "1").succeed();
        assert_eq!((run.stdout.as_str(), run.stderr.contains(ANNOUNCEMENT)), ("hello", is_first), "{}", run.stderr);
        assert!(!run.stderr.contains("canary"), "{}", run.stderr);
    }
}

#[test]
fn a_rustc_that_would_lose_a_slope_is_refused_by_cargo_ad_plain_cargo_and_the_doctor() {
    let project = Project::with_zymase("optimizing");
    project.write("src/main.rs", CUBE);
    let rustc = project.rustc_of_release("1.120.0", &without("-Cno-prepopulate-passes"));
    let expected = "the canary `filled_vec` failed, which checks that `vec![x; n]` keeps the slope of a zero";
    let run = project.ad("run").env("RUSTC", &rustc).fail_with(expected);
    assert!(run.stderr.contains("`unoptimized_code`") && !run.stderr.contains("Compiling"), "{}", run.stderr);
    let report = project.ad("doctor").env("RUSTC", &rustc).finish();
    assert!(report.code == Some(1) && report.stdout.contains(expected), "{}", report.stdout);

    project.ad("init").succeed();
    project.write(
        "zymase/Cargo.toml",
        &format!("package = {{ name = 'zymase', version = '{}' }}", env!("CARGO_PKG_VERSION")),
    );
    project.write("zymase/src/lib.rs", "");
    let mut plain = project.cargo("build --manifest-path zymase/Cargo.toml");
    project.edit("zymase/Cargo.toml", "package", "workspace = {}\npackage");
    plain.env("RUSTC", &rustc).env("CARGO_TARGET_DIR", project.path("target")).fail_with(expected);
}

#[test]
fn a_feature_that_is_only_refused_is_named_and_the_build_goes_on() {
    let project = hello();
    let opaque =
        r#"s/scope.spawn(|| x \* x)/scope.spawn(|| unsafe { unsafe extern "C" { fn new(x: f64) -> f64; } new(x) })/"#;
    let rustc = project.rustc_of_release("1.120.0", &with_std_where(opaque));
    let run = project.ad("run").env("RUSTC", &rustc).succeed();
    assert_eq!((run.stdout.as_str(), run.stderr.matches("the canary").count()), ("hello", 1), "{}", run.stderr);
    assert!(
        run.stderr.contains("warning: on rustc 1.120.0") && run.stderr.contains("`scoped_threads`"),
        "{}",
        run.stderr
    );
}
