//! One build of the tool, under other toolchains than the one that built it.

use crate::project::{Finish, Project, TOOL, path_from};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

/// It takes code from `std`, which differs between toolchains.
const PROGRAM: &str = r#"fn main() {
    let loss = |x: &Vec<f64>| {
        let mut sorted: Vec<_> = x.iter().map(|x| x * x).collect();
        sorted.sort_by(f64::total_cmp);
        sorted.iter().zip(1..).map(|(x, rank)| x * f64::from(rank)).sum::<f64>()
    };
    print!("{:?}", zymase::grad(loss, &vec![3.0, 1.0, 2.0]))
}"#;

fn assert_works(project: &Project, cargo: impl Fn() -> Command) {
    project.write("src/main.rs", PROGRAM);
    for arguments in [&["ad", "run"][..], &["ad", "run", "--release"]] {
        assert_eq!(cargo().args(arguments).succeed().stdout, "[18.0, 2.0, 8.0]");
    }
    cargo().args(["ad", "doctor"]).succeed();
}

#[test]
#[ignore = "needs rustup's nightly"]
fn rustup_switches_need_no_reinstall() {
    let project = Project::with_zymase("switched");
    for toolchain in ["+stable", "+nightly", "+stable"] {
        assert_works(&project, || {
            let mut cargo = project.command("cargo", toolchain);
            cargo.env_remove("CARGO").env("PATH", path_from(Path::new(TOOL).parent().unwrap()));
            cargo
        });
    }
}

#[test]
#[ignore = "needs micromamba, and installs conda-forge's Rust"]
fn conda_forges_rust_works() {
    let (project, prefix) = (Project::with_zymase("conda"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("conda"));
    if !prefix.join("bin/rustc").exists() {
        project.command("micromamba", "create --yes --channel conda-forge rust=1.96 --prefix").arg(&prefix).succeed();
    }
    assert_works(&project, || {
        let mut cargo = project.command(TOOL, "");
        cargo.env_remove("CARGO").env_remove("LD_LIBRARY_PATH").env("PATH", path_from(&prefix.join("bin")));
        cargo
    });
}

/// As a distribution lays Rust out: LLVM is the system's, and so is lld.
#[test]
fn llvm_and_lld_may_lie_outside_the_sysroot() {
    let project = Project::new("bare", "");
    project.write("src/main.rs", "fn main() { print!(\"ran\") }");
    let real = project.command("rustc", "--print=sysroot").succeed().stdout;
    let (real, bare, libraries) =
        (Path::new(real.trim_end()), project.path("bare"), "lib/rustlib/x86_64-unknown-linux-gnu/lib");
    fs::create_dir_all(bare.join(libraries).parent().unwrap()).unwrap();
    for part in ["bin", libraries] {
        symlink(real.join(part), bare.join(part)).unwrap();
    }
    project.script("linker", r#"cp "${1#@}" "$0.arguments"; exec cc "$@""#);
    let mut run = project.ad("run --config target.x86_64-unknown-linux-gnu.linker='./linker'");
    assert_eq!(run.env("CARGO_ENCODED_RUSTFLAGS", format!("--sysroot={}", bare.display())).succeed().stdout, "ran");
    let arguments = fs::read_to_string(project.path("linker.arguments")).unwrap();
    assert!(arguments.starts_with("-B") && !arguments.lines().next().unwrap().contains("gcc-ld"), "{arguments}");
}
