//! Stands between cargo and the compilers: asks them for unoptimised bitcode, and makes this program their linker.

mod arguments;
mod compiler;
mod declared;
mod dep_info;
mod identity;
mod rules;
mod tokens;

use crate::messages::Report;
use crate::self_test;
use crate::system::process::replace_with;
use crate::system::settings::{INNER_RUSTDOC, INNER_WRAPPER};
use crate::system::toolchain::Rustc;
use crate::system::version;
use anyhow::Result;
use arguments::Arguments;
use compiler::{Attempt, Compiler, add_linker_flags};
use declared::Declared;
use std::env;
use std::ffi::{OsStr, OsString};
use std::process::{Command, ExitCode};

pub use declared::forget_crates_without_their_rules;

pub fn rustc(compiler: &OsStr, original: &[OsString]) -> Result<ExitCode> {
    let inner = env::var_os(INNER_WRAPPER).filter(|wrapper| !wrapper.is_empty());
    let command_with = |arguments: &[OsString]| {
        let mut command = Command::new(inner.as_deref().unwrap_or(compiler));
        command.args(inner.as_ref().map(|_| compiler)).args(arguments);
        command
    };
    let mut command = command_with(original);

    let arguments = Arguments::new(original)?;
    if arguments.has("-vV") {
        return identity::print(&mut command);
    }
    if !arguments.generates_code() || !arguments.targets_this_machine() {
        return replace_with(&mut command);
    }
    if arguments.compiles("zymase") && arguments.makes_rlib() {
        let report = check_set_up(compiler);
        report.print(&arguments.message_format());
        if report.has_errors() {
            return Ok(ExitCode::FAILURE);
        }
    }
    add_bitcode_flags(&mut command, &arguments);
    if let Some(rlib) = arguments.output_file("lib", "rlib").filter(|_| arguments.makes_rlib()) {
        arguments.profile().write_beside(&rlib)?;
    }
    let compiler = Compiler { arguments: &arguments, declared: &Declared::for_this_build(arguments.profile_folder()) };
    let with_rules = rules::compile(&compiler, |changed| {
        let mut command = command_with(changed);
        add_bitcode_flags(&mut command, &arguments);
        command
    });
    match with_rules? {
        Some(code) => Ok(code),
        None if arguments.links() => Ok(compiler.run(&mut command, Attempt::Last)?.unwrap_or(ExitCode::FAILURE)),
        None => replace_with(&mut command),
    }
}

pub fn rustdoc(original: &[OsString]) -> Result<ExitCode> {
    let mut command = Command::new(env::var_os(INNER_RUSTDOC).unwrap_or("rustdoc".into()));
    command.args(original);
    let arguments = Arguments::new(original)?;
    if arguments.has("--test") && arguments.targets_this_machine() {
        add_bitcode_flags(&mut command, &arguments);
        add_linker_flags(&mut command, &arguments, None, Vec::new())?;
    }
    replace_with(&mut command)
}

/// Cargo compiles the `zymase` crate again for each toolchain, so this is where plain cargo gets its self-test.
fn check_set_up(compiler: &OsStr) -> Report {
    let crate_fits = env::var("CARGO_PKG_VERSION").map_or(Ok(()), |it| version::check_crate(&it));
    crate_fits
        .and_then(|()| Rustc::new(compiler))
        .map_or_else(Report::from, |rustc| self_test::run_once(&rustc, |_| ()))
}

/// These come last, so they win over the user's.
fn add_bitcode_flags(command: &mut Command, arguments: &Arguments) {
    // Optimised code has already lost derivatives, and rustc's own LTO would optimise it.
    command.args(["-Clinker-plugin-lto", "-Cno-prepopulate-passes", "-Clto=off"]);
    if !arguments.profile().debug_info {
        command.arg("-Cdebuginfo=line-tables-only");
    }
    // From level 2 rustc itself inlines the calls by which the pass knows rayon's forks. LLVM still gets the real level.
    if arguments.profile().opt_level > 1 && arguments.compiles("rayon_core") {
        command.arg("-Copt-level=1");
    }
}
