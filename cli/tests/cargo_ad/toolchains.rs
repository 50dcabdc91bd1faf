//! One build of the tool, under other toolchains than the one that built it.

use crate::conda;
use crate::project::{Finish, Project, TOOL, checkout, path_from};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// It takes code from `std`, which differs between toolchains.
const PROGRAM: &str = r#"fn main() {
    let loss = |x: &Vec<f64>| {
        let mut sorted: Vec<_> = x.iter().map(|x| x * x).collect();
        sorted.sort_by(f64::total_cmp);
        sorted.iter().zip(1..).map(|(x, rank)| x * f64::from(rank)).sum::<f64>()
    };
    print!("{:?}", zymase::grad(loss, &vec![3.0, 1.0, 2.0]))
}"#;

/// Every canary must pass, also those that would only warn.
fn assert_works(project: &Project, llvm: &str, cargo: impl Fn() -> Command) {
    project.write("src/main.rs", PROGRAM);
    let report = cargo().args(["ad", "doctor"]).succeed().stdout;
    assert!(report.contains(&format!("LLVM       {llvm}")) && report.contains("31 of 31 canaries"), "{report}");
    for arguments in [&["ad", "run"][..], &["ad", "run", "--release"]] {
        assert_eq!(cargo().args(arguments).succeed().stdout, "[18.0, 2.0, 8.0]");
    }
}

fn assert_works_in(prefix: &Path, llvm: &str, tool: &Path) {
    let mut project = Project::with_zymase("elsewhere");
    // So that it does not wait for the other tests' builds.
    project.target.as_mut_os_string().push(format!("-{}", prefix.file_name().unwrap().display()));
    assert_works(&project, llvm, || {
        let mut cargo = project.command(tool, "");
        cargo.env_remove("CARGO").env_remove("LD_LIBRARY_PATH").env("PATH", path_from(&prefix.join("bin")));
        cargo
    });
}

static ON_LLVM_23: LazyLock<PathBuf> = LazyLock::new(|| {
    Command::new(checkout().join("tests/newer-llvm/assemble")).arg("23").succeed().stdout.trim_end().into()
});

#[test]
fn the_oldest_rust_works() {
    assert_works_in(&conda::install("rust-1.94.0"), "21.", TOOL.as_ref());
}

#[test]
fn llvm_23_works() {
    assert_works_in(&ON_LLVM_23, "23.", TOOL.as_ref());
}

#[test]
#[ignore = "builds the tool twice"]
fn a_tool_that_the_oldest_or_the_newest_rust_built_serves_all() {
    let [oldest, newest] = ["rust-1.94.0", "rust-1.96.0"].map(conda::install);
    for builder in [&oldest, &newest] {
        let (mut build, target) = (Command::new(builder.join("bin/cargo")), builder.join("built"));
        build.args(["build", "--locked", "--profile=tool", "--package=zymase-cli", "--target-dir"]).arg(&target);
        build
            .current_dir(checkout())
            .env_remove("LD_LIBRARY_PATH")
            .env("PATH", path_from(&builder.join("bin")))
            .succeed();
        for (prefix, llvm) in [(&oldest, "21."), (&newest, "22."), (&ON_LLVM_23, "23.")] {
            assert_works_in(prefix, llvm, &target.join("tool/cargo-ad"));
        }
    }
}

#[test]
#[ignore = "needs rustup's nightly"]
fn rustup_switches_need_no_reinstall() {
    let project = Project::with_zymase("switched");
    for toolchain in ["+stable", "+nightly", "+stable"] {
        assert_works(&project, "2", || {
            let mut cargo = project.command("cargo", toolchain);
            cargo.env_remove("CARGO").env("PATH", path_from(Path::new(TOOL).parent().unwrap()));
            cargo
        });
    }
}

/// Earlier releases have that layout as an unstable option.
#[test]
fn the_build_folder_of_cargo_1_100_has_one_cache_for_all_links() {
    let project = Project::new("layout", "");
    project.write("build.rs", "fn main() {}");
    project.write("src/lib.rs", "//! ```\n//! assert_eq!(layout::two(), 2);\n//! ```\npub fn two() -> u8 { 2 }");
    project.write("src/main.rs", "fn main() {}");
    let new_layout = [("RUSTC_BOOTSTRAP", "1"), ("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true")];
    assert!(project.ad("test").envs(new_layout).succeed().stdout.contains("1 passed"));
    assert!(project.target.join("debug/build/layout").is_dir(), "cargo used its old layout");
    assert_eq!(project.command("find", "target -type d -name zymase").succeed().stdout, "target/debug/zymase\n");
    assert!(project.ad("doctor").envs(new_layout).succeed().stdout.contains("31 of 31 canaries"));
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
