//! Other releases of Rust and LLVM, from conda-forge.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The folder of `rust-VERSION` or `llvm-MAJOR`.
pub fn install(name: &str) -> PathBuf {
    let mut scripts = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().map(|folder| folder.join("scripts/toolchain"));
    let mut script = Command::new(scripts.find(|script| script.exists()).unwrap());
    let output = script.arg(name).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{name} cannot be installed");
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}
