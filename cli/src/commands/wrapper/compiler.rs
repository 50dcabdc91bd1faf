//! Runs rustc and waits for it, where it links or may have to run again.

use super::arguments::Arguments;
use super::declared::Declared;
use super::dep_info;
use crate::commands::link_job::{JOB_FLAG, LinkJob, RuleCrate};
use crate::messages::Report;
use crate::system::problem::Problem;
use crate::system::process::{cannot_run, exit_code};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, mem};
use zymase_core::report::diagnostic::Severity;

pub struct Compiler<'a> {
    pub arguments: &'a Arguments,
    pub declared: &'a Declared,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Attempt {
    /// If rustc rejects the code, another form of it is tried.
    Tentative,
    Last,
}

impl Compiler<'_> {
    /// Returns `None`, and prints nothing, if rustc rejects a tentative attempt.
    pub fn run(&self, command: &mut Command, attempt: Attempt) -> Result<Option<ExitCode>> {
        let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
        let report_path = folder.path().join("report.json");
        let read_report = || fs::read(&report_path).ok().and_then(|json| serde_json::from_slice::<Report>(&json).ok());
        if self.arguments.links() {
            add_linker_flags(command, self.arguments, Some(&report_path), self.rule_crates())?;
        }

        let mut child = command.stderr(Stdio::piped()).spawn().with_context(|| cannot_run(command))?;
        let (mut held, mut is_final) = (Vec::new(), attempt == Attempt::Last);
        for line in BufReader::new(child.stderr.take().context("rustc has no standard error")?).split(b'\n') {
            let (line, report) = (line?, read_report());
            // Cargo starts on the crate's dependents when it hears of the metadata, which rustc writes after its checks.
            is_final |= report.is_some() || line.ends_with(br#""emit":"metadata"}"#);
            // All that rustc says after such a link is that it failed, with a command line of several screens.
            if !report.is_some_and(|report| report.has_errors()) {
                held.extend(line.into_iter().chain([b'\n']));
            }
            if is_final {
                io::stderr().write_all(&mem::take(&mut held))?;
            }
        }
        let status = child.wait()?;
        if status.code() == Some(1) && !is_final {
            return Ok(None);
        }
        io::stderr().write_all(&held)?;
        self.after_link(read_report().unwrap_or_default())?;
        Ok(Some(exit_code(status)))
    }

    /// Reports the linker's diagnostics as rustc's own, so that cargo shows them now and again on later builds.
    fn after_link(&self, mut report: Report) -> Result<()> {
        if self.arguments.makes_static_library() {
            let text =
                "a static library is not linked, so it holds LLVM bitcode and no derivatives; build a cdylib instead";
            report.add(Severity::Warning, text);
        }
        // Plain cargo has given us no chance to do this before it chose what to compile.
        if report.has_errors() {
            for name in self.declared.forget_stale(self.arguments.profile_folder()) {
                let cause = format!("`{name}` was compiled before a rule was written for it");
                let help = "run the command again, which compiles it anew; `cargo ad` does that in one run";
                report.add_problem(Severity::Error, Problem::new(cause, help));
            }
        }
        report.print(&self.arguments.message_format());
        match self.arguments.output_file("", "d").filter(|path| report.has_requests && path.exists()) {
            Some(path) => dep_info::add_tool_and_settings(&path),
            None => Ok(()),
        }
    }

    fn rule_crates(&self) -> Vec<RuleCrate> {
        let with_rule = |(name, rlib): (&str, &str)| {
            let rule = self.declared.rule_in(Path::new(rlib))?.clone();
            Some(RuleCrate { name: name.to_owned(), rlib: rlib.into(), rule })
        };
        self.arguments.values("--extern").filter_map(|it| it.split_once('=')).filter_map(with_rule).collect()
    }
}

pub fn add_linker_flags(
    command: &mut Command,
    arguments: &Arguments,
    report: Option<&Path>,
    rule_crates: Vec<RuleCrate>,
) -> Result<()> {
    let job = LinkJob {
        profile: arguments.profile(),
        linker: arguments.codegen_option("linker").unwrap_or("cc").to_owned(),
        cache: std::path::absolute(arguments.profile_folder().join("zymase"))?,
        report: report.map(PathBuf::from),
        rule_crates,
    };
    command.arg(OsString::from_iter(["-Clinker=".as_ref(), env::current_exe()?.as_os_str()]));
    command.arg(format!("-Clink-arg={JOB_FLAG}{}", serde_json::to_string(&job)?));
    Ok(())
}
