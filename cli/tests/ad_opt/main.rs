//! `ad-opt` as a user runs it.

#[path = "../common/conda.rs"]
mod conda;
mod derivatives;
mod habits;
mod refusals;
mod releases;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

fn ad_opt(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    ad_opt_on(Path::new(""), arguments, input)
}

/// An empty `llvm` is rustc's.
fn ad_opt_on(llvm: &Path, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ad-opt"));
    command.env("ZYMASE_LLVM", llvm);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may have good reason not to read.
    child.stdin.take().unwrap().write_all(input.as_ref()).ok();
    child.wait_with_output().unwrap()
}

#[track_caller]
fn succeeded(output: Output) -> Vec<u8> {
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[track_caller]
fn text(output: Output) -> String {
    String::from_utf8(succeeded(output)).unwrap()
}

#[track_caller]
fn assert_fails(output: Output, expected: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(message.contains(expected) && message.lines().count() < 8, "expected `{expected}` in:\n{message}");
    assert!(output.stdout.is_empty());
}
