//! The active Rust toolchain: whether its LLVM can be read, and where its parts are.

use crate::process::output_of;
use anyhow::{Context, Result, ensure};
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// LLVM's C API and its bitcode change between major versions.
const SUPPORTED_LLVM: &str = "22";
pub const SUPPORTED_RUST: &str = "Rust 1.95 to 1.97";

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

pub fn ask_rustc(question: &str) -> Result<String> {
    output_of(Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())).arg(question))
}

pub fn sysroot() -> Result<PathBuf> {
    ask_rustc("--print=sysroot").map(PathBuf::from)
}

/// The manifest of the workspace around the current folder.
pub fn workspace_manifest() -> Result<PathBuf> {
    output_of(cargo().args(["locate-project", "--workspace", "--message-format=plain"])).map(PathBuf::from)
}

/// Fails before a build starts if its link would.
pub fn check() -> Result<()> {
    let description = ask_rustc("-vV")?;
    let version = description.lines().find_map(|line| line.strip_prefix("LLVM version: "));
    check_llvm(version.with_context(|| format!("the active rustc does not use LLVM\n  help: {SUPPORTED_RUST} work"))?)
}

pub fn check_llvm(version: &str) -> Result<()> {
    ensure!(
        version.split('.').next() == Some(SUPPORTED_LLVM),
        "the active Rust toolchain uses LLVM {version}, and this version of Zymase reads only LLVM {SUPPORTED_LLVM}\n  \
         help: {SUPPORTED_RUST} work; `rustup override set 1.95` selects one for this folder"
    );
    Ok(())
}

/// A folder whose `ld.lld` reads this toolchain's bitcode. Some distributions build Rust without its own.
pub fn lld_folder(std_folder: &Path) -> Result<PathBuf> {
    let own = std_folder.with_file_name("bin/gcc-ld");
    if own.join("ld.lld").is_file() {
        return Ok(own);
    }
    let is_supported = |folder: &PathBuf| {
        let version = output_of(Command::new(folder.join("ld.lld")).arg("--version"));
        version.is_ok_and(|version| version.contains(&format!("LLD {SUPPORTED_LLVM}.")))
    };
    let beside_rustc = std_folder.ancestors().nth(4).map(|sysroot| sysroot.join("bin"));
    let search_path = env::var_os("PATH").unwrap_or_default();
    let packaged = [format!("/usr/lib/llvm-{SUPPORTED_LLVM}/bin"), format!("/usr/lib64/llvm{SUPPORTED_LLVM}/bin")];
    let mut folders = beside_rustc.into_iter().chain(env::split_paths(&search_path)).chain(packaged.map(PathBuf::from));
    folders.find(is_supported).with_context(|| {
        format!(
            "this Rust toolchain has no lld, and no `ld.lld` of version {SUPPORTED_LLVM} is on PATH\n  \
             help: install one (`apt install lld-{SUPPORTED_LLVM}`, `conda install lld={SUPPORTED_LLVM}`), \
             or use rustup's Rust"
        )
    })
}
