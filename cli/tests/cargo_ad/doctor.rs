//! `cargo ad doctor`, with each part whole and broken.

use crate::project::{Finish, Project};
use std::process::Command;

/// It reports what the variables say.
const DRIVER: &str = r#"
#include <stdlib.h>
#include <string.h>
int cuDriverGetVersion(int *version) { *version = atoi(getenv("VERSION")); return *version ? 0 : 34; }
int cuInit(unsigned flags) { return atoi(getenv("COUNT")) ? 0 : 100; }
int cuDeviceGetCount(int *count) { *count = atoi(getenv("COUNT")); return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Card"); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) { *value = which == 75 ? atoi(getenv("MAJOR")) : 1; return 0; }
"#;

#[track_caller]
fn assert_reports(doctor: &mut Command, code: i32, expected: &[&str]) {
    let run = doctor.finish();
    let report = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for words in expected {
        assert!(report.contains(words), "expected `{words}` in:\n{}{}", run.stdout, run.stderr);
    }
    assert_eq!(run.code, Some(code), "{}", run.stdout);
}

#[test]
fn a_sound_machine_passes_and_optional_parts_do_not_fail_it() {
    let project = Project::empty();
    project.write("driver.c", DRIVER);
    project.command("cc", "-shared -fPIC driver.c -o libcuda.so.1").succeed();
    let doctor = |version, count, major| {
        let mut doctor = project.ad("doctor");
        doctor.env("LD_LIBRARY_PATH", project.path("")).envs([
            ("VERSION", version),
            ("COUNT", count),
            ("MAJOR", major),
        ]);
        doctor
    };
    let sound = [
        "ok toolchain rustc 1.",
        "ok LLVM 2",
        "ok linker LLD 2",
        "ok self-test 31 of 31",
        "ok project",
        "ok MPI",
        "ok GPU",
    ];
    assert_reports(
        &mut doctor("12040", "2", "9"),
        0,
        &[&sound[..], &["gpu:1 is Card, of compute capability 9.1"]].concat(),
    );
    let old = ["absent GPU the driver for CUDA 10.2 is too old help: update", "absent MPI", "libopenmpi-dev"];
    assert_reports(doctor("10020", "1", "9").env("MPICC", "no-such-mpicc"), 0, &old);
    assert_reports(doctor("12040", "0", "9").env("LIBCLANG_PATH", "."), 0, &["sees no GPU help: ", "libclang-dev"]);
    assert_reports(&mut doctor("0", "1", "9"), 0, &["absent GPU libcuda.so.1 is the toolkit's stub help: "]);
    assert_reports(&mut doctor("12040", "1", "6"), 0, &["absent GPU", "need compute capability 7.0"]);
}

#[test]
fn a_broken_linker_or_toolchain_fails_with_its_fix() {
    let project = Project::empty();
    project.write(".cargo/config.toml", "target.'cfg(unix)'.linker = 'no-such-cc'");
    assert_reports(&mut project.ad("doctor"), 1, &["error linker", "no-such-cc", "must be gcc or clang"]);
    let old = project.script("rustc", "echo 'LLVM version: 19.1.7'");
    assert_reports(project.ad("doctor").env("RUSTC", old), 1, &["error toolchain", "LLVM 19.1.7", "rustup override"]);
    assert_reports(project.ad("doctor").env("RUSTC", "no-such-rustc"), 1, &["error toolchain", "help: install Rust"]);
}
