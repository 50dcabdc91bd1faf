//! Input, output and flags, on modules that ask for no derivative.

use crate::{ad_opt, assert_fails, succeeded, text};
use std::fs;

const PLAIN: &str = "define i32 @five() {\n  %sum = add i32 2, 3\n  ret i32 %sum\n}\n";

#[test]
fn bitcode_is_the_default_and_reads_back() {
    let bitcode = succeeded(ad_opt(&[], PLAIN));
    assert!(bitcode.starts_with(b"BC"));
    assert!(text(ad_opt(&["-", "-S"], bitcode)).contains(PLAIN));
}

#[test]
fn passes_run_in_both_spellings() {
    for flag in ["--passes=instsimplify", "-passes=default<O2>", "-passes=enzyme,instsimplify"] {
        assert!(text(ad_opt(&["-S", flag], PLAIN)).contains("ret i32 5"));
    }
    assert_fails(ad_opt(&["--passes=no-such-pass"], PLAIN), "no-such-pass");
}

#[test]
fn files_may_have_awkward_names() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["it's \"in\".ll", "o u t.ll"].map(|name| folder.path().join(name));
    fs::write(&input, PLAIN).unwrap();
    succeeded(ad_opt(&[input.to_str().unwrap(), "-S", "-o", output.to_str().unwrap()], ""));
    assert!(fs::read_to_string(output).unwrap().contains(PLAIN));
}

#[test]
fn bad_input_gets_a_short_message() {
    assert_fails(ad_opt(&["missing.ll"], ""), "cannot read missing.ll");
    assert_fails(ad_opt(&[], "define oops"), "<stdin>:1:8");
    assert_fails(ad_opt(&[], &succeeded(ad_opt(&[], PLAIN))[..200]), "is not LLVM IR");
    let uses_itself = "define i32 @f() {\n  %x = add i32 %x, 1\n  ret i32 %x\n}\n";
    assert_fails(ad_opt(&[], uses_itself), "is not valid LLVM IR");
}

#[test]
fn a_failure_leaves_the_output_file_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.bc");
    fs::write(&output, "earlier").unwrap();
    assert_fails(ad_opt(&["-o", output.to_str().unwrap(), "--passes=no-such-pass"], PLAIN), "no-such-pass");
    assert_eq!(fs::read_to_string(output).unwrap(), "earlier");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_fails(ad_opt(&["-o", folder.path().join("no/folder").to_str().unwrap()], PLAIN), "cannot write");
}
