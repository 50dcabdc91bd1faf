//! Stands between cargo and the compilers: asks them for unoptimised bitcode, and makes this program their linker.

mod arguments;
mod dep_info;
mod identity;
mod rules;

use crate::commands::link_job::{JOB_FLAG, LinkJob};
use crate::messages::Report;
use crate::self_test;
use crate::system::process::{cannot_run, exit_code, replace_with};
use crate::system::settings::{INNER_RUSTDOC, INNER_WRAPPER};
use crate::system::toolchain::Rustc;
use crate::system::version;
use anyhow::{Context, Result};
use arguments::Arguments;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};
use zymase_core::report::diagnostic::Severity;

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
    if arguments.links() {
        return compile_and_link(&mut command, &arguments);
    }
    let with_rules = rules::compile(&arguments, |changed| {
        let mut command = command_with(changed);
        add_bitcode_flags(&mut command, &arguments);
        command
    });
    with_rules?.map_or_else(|| replace_with(&mut command), Ok)
}

pub fn rustdoc(original: &[OsString]) -> Result<ExitCode> {
    let mut command = Command::new(env::var_os(INNER_RUSTDOC).unwrap_or("rustdoc".into()));
    command.args(original);
    let arguments = Arguments::new(original)?;
    if arguments.has("--test") && arguments.targets_this_machine() {
        add_bitcode_flags(&mut command, &arguments);
        add_linker_flags(&mut command, &arguments, None)?;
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

fn add_linker_flags(command: &mut Command, arguments: &Arguments, report: Option<&Path>) -> Result<()> {
    let job = LinkJob {
        profile: arguments.profile(),
        linker: arguments.codegen_option("linker").unwrap_or("cc").to_owned(),
        cache: std::path::absolute(arguments.profile_folder().join("zymase"))?,
        report: report.map(PathBuf::from),
    };
    command.arg(OsString::from_iter(["-Clinker=".as_ref(), env::current_exe()?.as_os_str()]));
    command.arg(format!("-Clink-arg={JOB_FLAG}{}", serde_json::to_string(&job)?));
    Ok(())
}

/// Reports the linker's diagnostics as rustc's own, so that cargo shows them now and again on later builds.
fn compile_and_link(command: &mut Command, arguments: &Arguments) -> Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
    let report_path = folder.path().join("report.json");
    let read_report = || fs::read(&report_path).ok().and_then(|json| serde_json::from_slice::<Report>(&json).ok());
    add_linker_flags(command, arguments, Some(&report_path))?;

    let mut child = command.stderr(Stdio::piped()).spawn().with_context(|| cannot_run(command))?;
    for line in BufReader::new(child.stderr.take().context("rustc has no standard error")?).split(b'\n') {
        let line = line?;
        // All that rustc says after such a link is that it failed, with a command line of several screens.
        if !read_report().is_some_and(|report| report.has_errors()) {
            io::stderr().write_all(&[&line[..], b"\n"].concat())?;
        }
    }
    let status = child.wait()?;

    let mut report = read_report().unwrap_or_default();
    if arguments.makes_static_library() {
        let text =
            "a static library is not linked, so it holds LLVM bitcode and no derivatives; build a cdylib instead";
        report.add(Severity::Warning, text);
    }
    report.print(&arguments.message_format());
    if let Some(path) = arguments.output_file("", "d").filter(|path| report.has_requests && path.exists()) {
        dep_info::add_tool_and_settings(&path)?;
    }
    Ok(exit_code(status))
}
