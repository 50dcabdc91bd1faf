//! Cargo's habits, on projects that take no derivative.

use crate::project::{Finish, Project};
use std::fs;
use std::process::Command;

#[test]
fn run_passes_on_arguments_and_the_exit_code() {
    let project = Project::new("echo", "");
    let main = r#"fn main() { print!("{:?}", std::env::args().skip(1).collect::<Vec<_>>()); std::process::exit(7) }"#;
    project.write("src/main.rs", main);
    let run = project.ad("run --release -- --help --").arg("a b").finish();
    assert_eq!((run.code, &*run.stdout), (Some(7), r#"["--help", "--", "a b"]"#), "{}", run.stderr);
    assert_eq!(project.command(project.target.join("release/echo"), "").finish().stdout, "[]");
    project.ad("install --path . --root installed").succeed();
    assert_eq!(project.command(project.path("installed/bin/echo"), "").finish().code, Some(7));
}

#[test]
fn the_users_flags_wrapper_and_linker_are_kept() {
    let project = Project::new("flags", "");
    project.write("src/main.rs", r#"#![allow(unexpected_cfgs)] fn main() { print!("{} {}", cfg!(a), cfg!(b)) }"#);
    project.write(".cargo/config.toml", "build.rustflags = ['--cfg=a']\ntarget.'cfg(unix)'.linker = './linker'\n");
    project.script("linker", r#"touch "$0.ran"; exec cc "$@""#);
    let wrapper = project.script("wrapper", r#"touch "$0.ran"; exec "$@""#);
    assert_eq!(project.ad("run").env("RUSTC_WRAPPER", wrapper).succeed().stdout, "true false");
    assert!(project.path("linker.ran").exists() && project.path("wrapper.ran").exists());
    assert_eq!(project.ad("run").env("RUSTFLAGS", "--cfg=b").succeed().stdout, "false true");
}

#[test]
fn build_scripts_macros_and_all_kinds_of_test_work_in_every_profile() {
    let profiles = "[dependencies]\nmacros.path = 'macros'\n[profile.dev.package.macros]\nopt-level = 1\n\
                    [profile.small]\ninherits = 'release'\nopt-level = 'z'\nlto = 'fat'\npanic = 'abort'\n";
    let project = Project::new("shapes", &format!("{profiles}[lib]\ncrate-type = ['rlib', 'cdylib']\n"));
    project.write("macros/Cargo.toml", "package = { name = 'macros', edition = '2024' }\nlib.proc-macro = true\n");
    let two = r#"use proc_macro::TokenStream as T; #[proc_macro] pub fn two(_: T) -> T { "2".parse().unwrap() }"#;
    project.write("macros/src/lib.rs", two);
    project.write("build.rs", r#"fn main() { println!("cargo::rustc-env=WORD=abc") }"#);
    let library = r#"
        /// ```
        /// assert_eq!(shapes::five(), 5);
        /// ```
        pub fn five() -> usize { macros::two!() + env!("WORD").len() }
        #[test] #[should_panic] fn unwinds() { assert_eq!(five(), 6) }"#;
    project.write("src/lib.rs", library);
    project.write("src/main.rs", r#"fn main() { print!("{}", shapes::five()) }"#);
    assert_eq!(project.ad("test").succeed().stdout.matches("1 passed").count(), 2);
    for command in ["bench", "check", "rustc --lib -- --cfg=more", "help doctor"] {
        project.ad(command).succeed();
    }
    assert_eq!(project.ad("run --profile small").succeed().stdout, "5");
}

#[test]
fn plain_cargo_and_the_tool_do_not_undo_each_others_work_on_any_channel() {
    let project = Project::new("both", "");
    project.write("src/main.rs", r#"fn main() { print!("{}", env!("RELEASE")) }"#);
    // As the crate `rustc_version` asks.
    let script = r#"use std::{env::var, process::Command};
        fn main() {
            let words = [var("RUSTC_WRAPPER").ok(), var("RUSTC").ok(), Some("-vV".into())];
            let text = Command::new("env").args(words.into_iter().flatten()).output().unwrap().stdout;
            let text = String::from_utf8(text).unwrap();
            println!("cargo::rerun-if-changed=build.rs");
            println!("cargo::rustc-env=RELEASE={}", text.split("release: ").nth(1).unwrap().lines().next().unwrap());
        }"#;
    project.write("build.rs", script);
    for release in ["1.95.0", "1.101.0-nightly", "1.100.0-beta.3"] {
        let rustc = project.rustc_of_release(release, "");
        let run = |mut command: Command| command.env("RUSTC", &rustc).succeed();
        run(project.cargo("build"));
        let ours = run(project.ad("run"));
        assert!(ours.stderr.contains("Compiling") && ours.stdout == release, "{}{}", ours.stdout, ours.stderr);
        assert!(!run(project.cargo("build")).stderr.contains("Compiling"), "{release}");
        run(project.cargo("check"));
        assert!(!run(project.ad("build")).stderr.contains("Compiling"), "{release}");
        assert!(!run(project.cargo("check")).stderr.contains("Checking"), "{release}");
    }
}

#[test]
fn errors_of_rustc_and_of_the_linker_come_through() {
    let project = Project::new("broken", "");
    project.write("src/main.rs", "fn main() { missing() }");
    assert_eq!(project.ad("build").fail_with("cannot find function `missing`").code, Some(101));
    project.write("src/main.rs", r#"unsafe extern "C" { safe fn missing(); } fn main() { missing() }"#);
    project.ad("build").fail_with("undefined symbol: missing");
    project.ad("frobnicate").fail_with("unrecognized subcommand");
}

#[test]
fn an_llvm_that_cannot_be_read_names_the_rust_versions_that_work() {
    let project = Project::new("old", "");
    let rustc = project.script("rustc", "echo 'LLVM version: 19.1.7'");
    let run = project.ad("build").env("RUSTC", &rustc).fail_with("LLVM 19.1.7");
    assert!(run.stderr.contains("Rust 1.94 or later"), "{}", run.stderr);
    project.command(env!("CARGO_BIN_EXE_ad-opt"), "-S").env("RUSTC", rustc).fail_with("Rust 1.94 or later");
}

#[test]
fn init_merges_with_an_existing_config_and_refuses_a_broken_one() {
    let project = Project::new("configured", "");
    project.write("src/main.rs", "fn main() {}");
    let config = || fs::read_to_string(project.path(".cargo/config.toml")).unwrap();
    project.write(".cargo/config.toml", "[build");
    project.ad("init").fail_with("cannot update");
    assert_eq!(config(), "[build");

    project.script("wrapper", r#"touch "$0.ran"; exec "$@""#);
    project.write(".cargo/config.toml", "# mine\n[build]\njobs = 1\nrustc-wrapper = './wrapper'\n");
    project.ad("init").current_dir(project.path("src")).succeed();
    assert!(config().starts_with("# mine\n[build]\njobs = 1\n"), "{}", config());
    assert!(project.ad("init").succeed().stderr.contains("already"));
    for command in ["check", "doc", "run"] {
        project.cargo(command).succeed();
    }
    assert!(project.path("wrapper.ran").exists());
}
