//! `ZYMASE_LLVM`, and what one release of LLVM has that another lacks.

use crate::derivatives::check_on;
use crate::{ad_opt, ad_opt_on, assert_fails, conda, succeeded, text};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

pub static LLVM_21: LazyLock<PathBuf> =
    LazyLock::new(|| conda::install("rust-1.94.0").join("lib/libLLVM.so.21.1-rust-1.94.0-stable"));
pub static LLVM_23: LazyLock<PathBuf> = LazyLock::new(|| conda::install("llvm-23").join("lib/libLLVM.so.23.1"));

const FMUL: u32 = 13;
const FREM: u32 = 19;

fn shared_library(folder: &TempDir, source: &Path, flags: &[&str]) -> PathBuf {
    let (mut cc, library) = (Command::new("cc"), folder.path().join("library.so"));
    succeeded(cc.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source).args(flags).output().unwrap());
    library
}

fn later_llvm(folder: &TempDir, renumbered: u32) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ad_opt/programs/later_llvm.c");
    let (define, rpath) = (format!("-DRENUMBERED={renumbered}"), LLVM_23.parent().unwrap().to_str().unwrap());
    let link = ["-Wl,--no-as-needed", LLVM_23.to_str().unwrap(), "-Xlinker", "-rpath", "-Xlinker", rpath];
    shared_library(folder, &source, &[&["-D_GNU_SOURCE", &define], &link[..]].concat())
}

/// Prints the slope at 5 of a function of `%x`, which is active, and `%c`, which is 7.
fn program(body: &str) -> String {
    format!(
        "@seven = global double 7.0
        declare double @__enzyme_autodiff(ptr, ...)
        define double @f(double %x) {{
          %c = load double, ptr @seven
          {body}
        }}
        define i32 @main() {{
          %slope = call double (ptr, ...) @__enzyme_autodiff(ptr @f, double 5.0)
          call void @print(double %slope)
          ret i32 0
        }}\n"
    )
}

#[track_caller]
fn assert_refuses(llvm: &Path, body: &str, expected: &str) {
    let output = ad_opt_on(llvm, &[], program(body) + "declare void @print(double)\ndeclare void @make(...)");
    assert_fails(output.clone(), expected);
    assert_fails(output, " main");
}

#[test]
fn the_byte_type_carries_slopes() {
    check_on(&LLVM_23, include_str!("programs/bytes.ll"), &[], &[12.0]);
}

#[test]
fn a_stride_and_an_access_give_an_arrays_type() {
    check_on(&LLVM_23, include_str!("programs/strides.ll"), &[], &[0.0, 7.0]);
}

#[test]
fn a_gpu_adds_floats_with_its_own_atomic() {
    let program = "define void @add(ptr %to, float %x) {\n atomicrmw fadd ptr %to, float %x monotonic\n ret void\n}";
    for llvm in [Path::new(""), &LLVM_21, &LLVM_23] {
        let ptx = text(ad_opt_on(llvm, &["--emit=ptx"], program));
        assert!(ptx.lines().any(|line| line.contains("atom.") && line.contains(".add.f32")), "{ptx}");
    }
}

#[test]
fn an_unknown_opcode_is_an_error_only_where_it_is_active() {
    let folder = tempfile::tempdir().unwrap();
    let llvm = later_llvm(&folder, FREM);
    check_on(&llvm, &program("%r = frem double %c, 4.0\n%y = fmul double %r, %x\nret double %y"), &[], &[3.0]);
    assert_refuses(&llvm, "%r = frem double %x, %c\nret double %r", "an active value reaches the instruction `");
}

#[test]
fn an_unknown_type_or_jump_is_an_error() {
    let calls = "%t = call target(\"new\") (...) @make()\nret double %x";
    assert_refuses(Path::new(""), calls, "the type `target(\"new\")`");
    let jumps = "callbr void asm sideeffect \"\", \"!i\"() to label %a [label %b]\na: ret double %x\nb: ret double %c";
    assert_refuses(Path::new(""), jumps, "cannot follow the jump `callbr");
}

#[test]
fn a_later_llvm_that_breaks_an_assumption_is_refused_by_its_name() {
    let folder = tempfile::tempdir().unwrap();
    assert_fails(ad_opt_on(&later_llvm(&folder, FMUL), &[], ""), "on LLVM 24.1.0, the canary `opcodes` failed");
}

#[test]
fn a_library_that_will_not_do_gets_a_reason() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("source.c");
    assert_fails(ad_opt_on(&source, &[], ""), "cannot use ZYMASE_LLVM: cannot load");
    let version = |major| format!("void LLVMGetVersion(int *a, int *b, int *c) {{ *a = {major}, *b = *c = 1; }}");
    for (code, expected) in [
        ("int other;".to_owned(), "is not a library of LLVM 21 or later"),
        (version(20), "has LLVM 20.1.1, and Zymase needs LLVM 21 or later"),
        (version(25), "LLVM 25.1.1 lacks `LLVMInitializeX86Target`"),
    ] {
        std::fs::write(&source, code).unwrap();
        assert_fails(ad_opt_on(&shared_library(&folder, &source, &[]), &[], ""), expected);
    }
    let without_rust = Command::new(env!("CARGO_BIN_EXE_ad-opt")).env_clear().env("PATH", folder.path()).output();
    assert_fails(without_rust.unwrap(), "the libLLVM.so that ZYMASE_LLVM names");
}

#[test]
fn the_bitcode_of_a_later_llvm_says_which_variable_to_set() {
    let bitcode = succeeded(ad_opt_on(&LLVM_23, &[], "@bytes = global b8 1"));
    assert_fails(ad_opt_on(&LLVM_21, &[], &bitcode), "set ZYMASE_LLVM");
    succeeded(ad_opt(&[], succeeded(ad_opt_on(&LLVM_21, &[], "@bytes = global i8 1"))));
}
