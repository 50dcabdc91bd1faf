//! Each program prints numbers whose right values are known in closed form.

use crate::releases::{LLVM_21, LLVM_23};
use crate::{ad_opt, ad_opt_on, succeeded, text};
use std::fs;
use std::path::Path;
use std::process::Command;

const PRELUDE: &str = include_str!("programs/prelude.ll");

#[track_caller]
fn check(program: &str, flags: &[&str], expected: &[f64]) {
    for llvm in [Path::new(""), &LLVM_21, &LLVM_23] {
        check_on(llvm, program, flags, expected);
    }
}

#[track_caller]
pub fn check_on(llvm: &Path, program: &str, flags: &[&str], expected: &[f64]) {
    for mode in [&[][..], &["--force-fallback"]] {
        let folder = tempfile::tempdir().unwrap();
        let (object, executable) = (folder.path().join("program.o"), folder.path().join("program"));
        let flags = [flags, mode, &["--emit=obj"]].concat();
        fs::write(&object, succeeded(ad_opt_on(llvm, &flags, [program, PRELUDE].concat()))).unwrap();
        succeeded(Command::new("cc").arg(object).args(["-lm", "-o"]).arg(&executable).output().unwrap());
        let printed = text(Command::new(executable).output().unwrap());
        assert_eq!(
            printed.lines().map(|line| line.parse().unwrap()).collect::<Vec<f64>>(),
            expected,
            "{llvm:?} {mode:?}"
        );
    }
}

#[test]
fn a_request_shares_the_statics_of_its_program() {
    check(include_str!("programs/request.ll"), &[], &[12.0, 1.0]);
}

#[test]
fn arguments_without_markers_take_their_defaults() {
    check(include_str!("programs/defaults.ll"), &[], &[6.0, 5.0, 7.0, 10.0]);
}

#[test]
fn markers_work_in_all_three_spellings() {
    check(include_str!("programs/markers.ll"), &[], &[5.0, 3.0, 15.0, 5.0]);
}

#[test]
fn metadata_gives_rules_shadows_and_inactivity() {
    check(include_str!("programs/metadata.ll"), &[], &[3.0, 7.0, 140.0, 270.0, 56.0, 270.0, 196.0]);
}

#[test]
fn results_fit_the_declared_type() {
    check(include_str!("programs/results.ll"), &["--passes=default<O2>"], &[3.0, 2.0, 6.0, 3.0, 2.0, 3.0]);
}

#[test]
fn calls_nest() {
    check(include_str!("programs/nested.ll"), &[], &[12.0, 12.0]);
}

#[test]
fn the_least_and_greatest_lane_pass_on_their_slopes() {
    check(include_str!("programs/extrema.ll"), &[], &[1010.0, 0.0, 101.0, 0.0]);
}

#[test]
fn the_code_of_libdevice_gives_only_values() {
    check_on(Path::new(""), include_str!("programs/libdevice.ll"), &[], &[0.5 - 0.0625 * 4.0, 7.0]);
}

#[test]
fn flags_add_a_derivative_with_no_marker_call() {
    let flags = ["--function=scaled", "--mode=reverse", "--activity=dup,const,out"];
    check(include_str!("programs/flags.ll"), &flags, &[15.0, 6.0]);
}

const FORWARD_FLAGS: [&str; 3] = ["--function=scaled", "--mode=forward", "--activity=dup,const,dup"];

#[test]
fn flags_add_a_forward_derivative() {
    check(include_str!("programs/forward_flags.ll"), &FORWARD_FLAGS, &[468.0]);
}

#[test]
fn activity_is_printed_for_each_instruction() {
    let flags = [&FORWARD_FLAGS[..], &["--print-activity"]].concat();
    let output = ad_opt(&flags, [include_str!("programs/forward_flags.ll"), PRELUDE].concat());
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    succeeded(output);
    for (role, instruction) in [("const", "%factor"), ("active", "%scaled"), ("dup", "@__zymase_duplicate")] {
        let first = report.lines().find(|line| line.contains(instruction));
        assert_eq!(first.and_then(|line| line.split_whitespace().next()), Some(role), "{report}");
    }
}

/// Nothing here can run PTX, so this checks only that it needs nothing that a GPU lacks.
#[test]
fn ptx_imports_only_device_functions() {
    let flags = ["--function=iterate", "--emit=ptx"];
    for llvm in [Path::new(""), &LLVM_21, &LLVM_23] {
        let ptx = text(ad_opt_on(llvm, &flags, include_str!("programs/device.ll")));
        assert!(ptx.contains(".visible .func iterate_reverse("), "{ptx}");
        let imports = ptx.lines().filter(|line| line.starts_with(".extern"));
        let mut names: Vec<_> = imports.filter_map(|line| line.split_whitespace().last()).collect();
        names.sort_unstable();
        assert_eq!(names, ["free", "malloc", "vprintf"]);
        // The conversion of a number that is no local's address is undefined.
        assert!(!ptx.contains(", -1;\n\tcvta.to."), "{ptx}");
    }
}

#[test]
fn libdevice_comes_before_our_own_functions() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libdevice.ll");
    fs::write(
        &library,
        "define double @__nv_sin(double %x) {\n  %y = fmul double %x, 0x4001020304050607\n  ret double %y\n}",
    )
    .unwrap();
    let flags = ["--function=iterate", "--emit=ptx", "--libdevice", library.to_str().unwrap()];
    let ptx = text(ad_opt(&flags, include_str!("programs/device.ll")));
    assert!(ptx.contains("0d4001020304050607"), "{ptx}");
}

#[test]
fn output_is_the_same_on_every_run_and_leaves_other_code_alone() {
    let program = [include_str!("programs/request.ll"), PRELUDE].concat();
    let output = text(ad_opt(&["-S"], &program));
    assert_eq!(output, text(ad_opt(&["-S"], &program)));
    for kept in ["@calls = internal global i64 0", "%square = fmul double %x, %x\n  %cube = fmul double %square, %x"] {
        assert!(output.contains(kept), "`{kept}` is missing from:\n{output}");
    }
}

#[test]
fn a_dump_reproduces_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("input.ll");
    fs::write(&input, [include_str!("programs/request.ll"), PRELUDE].concat()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ad-opt"));
    succeeded(command.arg(&input).env("ZYMASE_DUMP", folder.path().join("dump")).output().unwrap());

    let mut dumps: Vec<_> = fs::read_dir(folder.path().join("dump")).unwrap().map(|it| it.unwrap().path()).collect();
    dumps.sort();
    let [_after, before, _optimized] = &dumps[..] else { panic!("{dumps:?}") };
    assert!(!text(ad_opt(&["-S", before.to_str().unwrap()], "")).contains("call void @__zymase_request"));
}
