//! The active Rust toolchain: which release it is, and where its parts are.

use super::problem::Problem;
use super::process::output_of;
use anyhow::{Result, ensure};
use std::env;
use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

/// An older one cannot read the pass's support libraries.
pub const OLDEST_LLVM: u32 = 21;
/// The releases of LLVM that the test suites have run on.
pub const TESTED_LLVM: RangeInclusive<u32> = OLDEST_LLVM..=23;
/// Likewise of Rust, each with its LLVM. Any other toolchain must first pass the self-test.
const TESTED_RUST: [Release; 2] =
    [Release { rust: "1.94.0", llvm: "21.1.8" }, Release { rust: "1.95.0", llvm: "22.1.2" }];

struct Release {
    rust: &'static str,
    llvm: &'static str,
}

pub const ADVICE: &str = "Zymase needs Rust 1.94 or later, and is tested with Rust 1.95: \
    `rustup override set 1.95.0` selects that for this folder";

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// The manifest of the workspace around the current folder.
pub fn workspace_manifest() -> Result<PathBuf> {
    output_of(cargo().args(["locate-project", "--workspace", "--message-format=plain"])).map(PathBuf::from)
}

pub struct Rustc {
    pub program: OsString,
    /// What `rustc -vV` prints.
    pub description: String,
}

impl Rustc {
    pub fn active() -> Result<Self> {
        Self::new(&env::var_os("RUSTC").unwrap_or("rustc".into()))
    }

    /// Fails before a build starts if its link would.
    pub fn new(program: &OsStr) -> Result<Self> {
        let rustc = Self { program: program.to_owned(), description: output_of(Command::new(program).arg("-vV"))? };
        let llvm = rustc.field("LLVM version");
        let llvm = llvm.ok_or_else(|| Problem::new("the active rustc does not use LLVM", ADVICE))?;
        check_llvm("the active Rust toolchain", llvm).map_err(|error| Problem::new(error, ADVICE))?;
        Ok(rustc)
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.description.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// Such as `rustc 1.95.0 (59807616e 2026-04-14)`.
    pub fn name(&self) -> &str {
        self.description.lines().next().unwrap_or_default()
    }

    pub fn folder(&self, kind: &str) -> Result<PathBuf> {
        output_of(Command::new(&self.program).arg(format!("--print={kind}"))).map(PathBuf::from)
    }

    /// `cargo` is what `cargo --version` prints.
    pub fn is_tested_with(&self, cargo: &str) -> bool {
        TESTED_RUST.iter().any(|&Release { rust, llvm }| {
            [self.field("release"), cargo.split(' ').nth(1), self.field("LLVM version")] == [rust, rust, llvm].map(Some)
        })
    }
}

pub fn check_llvm(owner: &str, version: &str) -> Result<()> {
    let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
    ensure!(major >= Some(OLDEST_LLVM), "{owner} has LLVM {version}, and Zymase needs LLVM {OLDEST_LLVM} or later");
    Ok(())
}

/// A folder whose `ld.lld` reads the bitcode of this release of LLVM. Some distributions build Rust without its own.
pub fn lld_folder(std_folder: &Path, llvm: u32) -> Result<PathBuf> {
    let own = std_folder.with_file_name("bin/gcc-ld");
    if own.join("ld.lld").is_file() {
        return Ok(own);
    }
    let is_supported = |folder: &PathBuf| {
        let version = output_of(Command::new(folder.join("ld.lld")).arg("--version"));
        version.is_ok_and(|version| version.contains(&format!("LLD {llvm}.")))
    };
    let beside_rustc = std_folder.ancestors().nth(4).map(|sysroot| sysroot.join("bin"));
    let search_path = env::var_os("PATH").unwrap_or_default();
    let packaged = [format!("/usr/lib/llvm-{llvm}/bin"), format!("/usr/lib64/llvm{llvm}/bin")];
    let mut folders = beside_rustc.into_iter().chain(env::split_paths(&search_path)).chain(packaged.map(PathBuf::from));
    folders.find(is_supported).ok_or_else(|| {
        let cause = format!("this Rust toolchain has no lld, and no `ld.lld` of version {llvm} is on PATH");
        let help = format!("install one (`apt install lld-{llvm}`, `conda install lld={llvm}`), or use rustup's Rust");
        Problem::new(cause, help).into()
    })
}
