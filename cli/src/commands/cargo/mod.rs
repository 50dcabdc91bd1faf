//! `cargo ad`, the subcommand.

mod init;

use crate::commands::roles::{Setting, take_roles};
use crate::commands::{doctor, wrapper};
use crate::messages::Format;
use crate::self_test;
use crate::system::cache::tool_hash;
use crate::system::process::replace_with;
use crate::system::settings::{DUMP, EXPLAIN, Settings, TOOL};
use crate::system::toolchain::{self, Rustc};
use anyhow::Result;
use clap::{Parser, Subcommand};
use std::ffi::OsString;
use std::process::ExitCode;

/// Cargo's commands, with the derivatives that the program asks for filled in.
#[derive(Parser)]
#[command(name = "cargo-ad", bin_name = "cargo ad", version, no_binary_name = true)]
#[command(after_help = "All but `init` and `doctor` take cargo's own flags: see `cargo ad build --help`.")]
struct Cli {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Compile the current package
    #[command(visible_alias = "b")]
    Build,
    /// Check the current package, which makes no derivatives
    #[command(visible_alias = "c")]
    Check,
    /// Compile a package, and pass options to rustc
    Rustc,
    /// Run a binary or example
    #[command(visible_alias = "r")]
    Run,
    /// Run the tests and doctests
    #[command(visible_alias = "t")]
    Test,
    /// Run cargo-nextest, as in `cargo ad nextest run`
    Nextest,
    /// Run the benchmarks
    Bench,
    /// Install a binary
    Install,
    /// Build, and describe each derivative and its slow paths
    Explain,
    /// Write .cargo/config.toml so that plain cargo and editors' run buttons work
    Init,
    /// Test the toolchain, look at the linker, MPI and GPU, and say how to mend each
    Doctor,
}

pub fn main(arguments: &[OsString]) -> Result<ExitCode> {
    // What follows the command is cargo's, and must reach it as typed, `--` included.
    let is_ours = arguments.first().is_some_and(|first| ["init", "doctor", "help"].iter().any(|name| first == name));
    let (ours, cargos) = arguments.split_at(if is_ours { arguments.len() } else { arguments.len().min(1) });
    let (action, mut cargo) = (Cli::parse_from(ours).action, toolchain::cargo());
    match action {
        Action::Init => return init::run(),
        Action::Doctor => return Ok(doctor::run()),
        Action::Build => cargo.arg("build"),
        Action::Check => cargo.arg("check"),
        Action::Rustc => cargo.arg("rustc"),
        Action::Run => cargo.arg("run"),
        Action::Test => cargo.arg("test"),
        Action::Nextest => cargo.arg("nextest"),
        Action::Bench => cargo.arg("bench"),
        Action::Install => cargo.arg("install"),
        Action::Explain => cargo.arg("build").env(EXPLAIN, "1"),
    };
    let rustc = Rustc::active()?;
    if !matches!(action, Action::Check) {
        let announce = |toolchain: &str| eprintln!("note: Zymase has not met {toolchain} before, and tests it once");
        let report = self_test::run_once(&rustc, announce);
        report.print(&Format::default());
        if report.has_errors() {
            return Ok(ExitCode::FAILURE);
        }
        wrapper::forget_crates_without_their_rules(cargos);
    }

    take_roles(&mut cargo, if matches!(action, Action::Nextest) { Setting::Variable } else { Setting::Flag })?;
    if let Some(folder) = Settings::from_env()?.dump {
        // rustc runs in another folder.
        cargo.env(DUMP, std::path::absolute(folder)?);
    }
    replace_with(cargo.env(TOOL, format!("{:x}", tool_hash()?)).args(cargos))
}
