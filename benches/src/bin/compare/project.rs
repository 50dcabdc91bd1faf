//! A scratch crate like a user's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use zymase_benches::run;

use crate::checkout;

pub fn cargo() -> OsString {
    env::var_os("CARGO").unwrap_or("cargo".into())
}

/// The program itself, as an installed one would run: the checkout's alias would add a second cargo to each edit.
pub fn build_tool(target: &Path) -> Result<PathBuf> {
    let arguments = ["build", "--profile", "tool", "--package", "zymase-cli", "--bin", "cargo-ad", "--target-dir"];
    run(Command::new(cargo()).args(arguments).arg(target).current_dir(checkout()))?;
    Ok(target.join("tool/cargo-ad"))
}

pub struct Project {
    pub folder: PathBuf,
    /// `cargo` or `cargo-ad`.
    program: OsString,
}

impl Project {
    pub fn create(folder: PathBuf, program: OsString) -> Result<Self> {
        fs::create_dir_all(folder.join("src"))?;
        let runtime = checkout().join("runtime");
        let package = "[package]\nname = \"scratch\"\nedition = \"2024\"\n\n[workspace]\n";
        let manifest = format!("{package}\n[dependencies]\nndarray = \"0.17\"\nzymase.path = {runtime:?}\n");
        fs::write(folder.join("Cargo.toml"), manifest)?;
        fs::copy(checkout().join("Cargo.lock"), folder.join("Cargo.lock"))?;
        Ok(Self { folder, program })
    }

    /// Builds the crate and runs it.
    pub fn runner(&self, profile: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["run", "--quiet", "--profile", profile, "--target-dir", "target"]).current_dir(&self.folder);
        command
    }
}
