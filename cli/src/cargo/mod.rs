//! `cargo ad`, the subcommand.

mod init;

use crate::cache::tool_hash;
use crate::messages::Format;
use crate::process::replace_with;
use crate::settings::{DUMP, EXPLAIN, Settings, TOOL};
use crate::toolchain::{self, Rustc};
use crate::wrapper::{INNER_RUSTDOC, INNER_WRAPPER};
use crate::{doctor, self_test};
use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

/// Each of cargo's settings that names this program, with the variables that would override it and the one that
/// carries their value to the wrapper instead.
const ROLES: [(&str, [&str; 2], &str); 2] = [
    ("rustc-wrapper", ["CARGO_BUILD_RUSTC_WRAPPER", "RUSTC_WRAPPER"], INNER_WRAPPER),
    ("rustdoc", ["CARGO_BUILD_RUSTDOC", "RUSTDOC"], INNER_RUSTDOC),
];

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
    }

    take_roles(&mut cargo, if matches!(action, Action::Nextest) { Setting::Variable } else { Setting::Flag })?;
    if let Some(folder) = Settings::from_env()?.dump {
        // rustc runs in another folder.
        cargo.env(DUMP, std::path::absolute(folder)?);
    }
    replace_with(cargo.env(TOOL, format!("{:x}", tool_hash()?)).args(cargos))
}

/// Unlike a variable, `--config` does not reach the programs that cargo runs. But nextest is one of those.
#[derive(Clone, Copy)]
pub(crate) enum Setting {
    Flag,
    Variable,
}

/// Makes this program the rustc wrapper and the rustdoc of a cargo command.
pub(crate) fn take_roles(cargo: &mut Command, setting: Setting) -> Result<()> {
    let tool = tool_path()?;
    for (key, variables, inner) in ROLES {
        for variable in variables {
            if let Some(program) = env::var(variable).ok().filter(|program| !is_this_tool(program)) {
                cargo.env(inner, program);
            }
            cargo.env_remove(variable);
        }
        match setting {
            Setting::Variable => cargo.env(variables[0], &tool),
            Setting::Flag => cargo.arg("--config").arg(format!("build.{key}={}", toml_edit::Value::from(&tool))),
        };
    }
    Ok(())
}

fn tool_path() -> Result<String> {
    let path = env::current_exe().context("cannot find this program's own file")?;
    path.to_str().map(String::from).with_context(|| format!("cargo needs a UTF-8 path, and {path:?} is not one"))
}

fn is_this_tool(program: &str) -> bool {
    program.rsplit('/').next() == Some("cargo-ad")
}
