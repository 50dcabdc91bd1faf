//! The linker that rustc runs: it fills in the derivatives, then hands over to the real one.

mod command_line;
mod inputs;
mod lto_cache;
mod ordinary;

use crate::commands::link_job::{JOB_FLAG, LinkJob, RuleCrate};
use crate::derivative::Deriver;
use crate::llvm::library;
use crate::messages::{Format, Report};
use crate::system::cache::{Cache, write_atomically};
use crate::system::process::{self, cannot_run, catch_panic};
use crate::system::settings::Settings;
use crate::system::timings::Timings;
use crate::system::toolchain;
use anyhow::{Context, Result};
use inputs::{Input, Member};
use lto_cache::LtoCache;
use rayon::prelude::*;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use zymase_core::report::diagnostic::{Diagnostic, Severity};
use zymase_pass::llvm::major_version;
use zymase_pass::spelling::contract::REPLACEMENTS_PREFIX;

pub struct Invocation {
    job: LinkJob,
    arguments: Vec<OsString>,
}

impl Invocation {
    /// `None` unless rustc started this process as its linker.
    pub fn recognize(arguments: &[OsString]) -> Result<Option<Self>> {
        // A linker's arguments start with a flag, and the rustc wrapper's with a program.
        if !arguments.first().is_some_and(|first| first.to_string_lossy().starts_with(['-', '@'])) {
            return Ok(None);
        }
        let mut arguments = command_line::expand(arguments)?;
        let Some(index) = arguments.iter().rposition(|it| it.to_string_lossy().starts_with(JOB_FLAG)) else {
            return Ok(None);
        };
        let job = serde_json::from_str(&arguments.remove(index).to_string_lossy()[JOB_FLAG.len()..])?;
        Ok(Some(Self { job, arguments }))
    }

    pub fn run(self) -> Result<ExitCode> {
        let (settings, timings, mut report) = (Settings::from_env()?, Timings::start(), Report::default());
        let linked = catch_panic(|| process::in_parallel(|| self.link(&settings, &timings, &mut report)));
        let code = linked.unwrap_or_else(|error| {
            report.add_error(&error);
            ExitCode::FAILURE
        });
        if settings.timings && report.has_requests {
            report.add(Severity::Remark, &format!("the link took {timings}"));
        }
        match &self.job.report {
            Some(path) => write_atomically(path, &serde_json::to_vec(&report)?)?,
            None => report.print(&Format::default()),
        }
        Ok(code)
    }

    fn link(&self, settings: &Settings, timings: &Timings, report: &mut Report) -> Result<ExitCode> {
        let std_folder =
            inputs::std_folder(&self.arguments).context("the standard library is not part of this link")?;
        let sysroot = std_folder.ancestors().nth(4).unwrap_or(std_folder);
        let llvm = library::of_toolchain(sysroot)?;
        timings.time("load LLVM", || library::load(&llvm))?;
        let cache = Cache::open(&self.job.cache, &llvm)?;
        let inputs = timings.time("read the inputs", || inputs::read(&self.arguments, std_folder, self.job.profile))?;
        let opt_level = inputs.iter().flat_map(Input::members).map(|it| it.profile.opt_level).max().unwrap_or(0);

        let deriver = Deriver { profile: self.job.profile, settings, timings, for_device: false };
        let prepare = |member: &Member| {
            timings.time("prepare the ordinary code", || ordinary::prepare(member, opt_level, &cache))
        };
        let (derivatives, replacements) = rayon::join(
            || {
                if !inputs.iter().flat_map(Input::members).any(Member::may_hold_requests) {
                    return Ok(Vec::new());
                }
                let std = timings.time("index the program", || inputs::std_modules(&inputs, &cache))?;
                let units = timings.time("index the program", || inputs::units(&inputs, &std, &cache))?;
                deriver.objects(&units, &cache, report)
            },
            || {
                inputs
                    .par_iter()
                    .map(|input| input.members().par_iter().map(prepare).collect())
                    .collect::<Result<Vec<_>>>()
            },
        );
        let (derivatives, replacements) = (derivatives?, replacements?);
        if report.has_requests {
            report.diagnostics.extend(self.job.rule_crates.iter().filter_map(|it| self.left_out(it)));
        }
        if report.has_errors() {
            return Ok(ExitCode::FAILURE);
        }

        let mut arguments = command_line::substitute(&self.arguments, &inputs, replacements, derivatives);
        // The first folder wins, and `--ld-path` would win over any.
        arguments.retain(|argument| !argument.as_encoded_bytes().starts_with(b"--ld-path="));
        arguments.insert(0, joined("-B", &toolchain::lld_folder(std_folder, major_version())?));
        let lto_folder = self.job.cache.join("thinlto");
        arguments.extend(lld_arguments(opt_level, &lto_folder));
        let lto_cache = timings.time("check lld's cache", || LtoCache::open(lto_folder))?;
        let status = timings.time("compile the ordinary code and link (lld)", || self.run_linker(&arguments))?;
        if status.success() {
            timings.time("check lld's cache", || lto_cache.record())?;
        }
        cache.prune()?;
        Ok(process::exit_code(status))
    }

    /// rustc does not link a dependency that the code never names, and its rules would go with it.
    fn left_out(&self, RuleCrate { name, rlib, rule }: &RuleCrate) -> Option<Diagnostic> {
        if self.arguments.iter().any(|argument| Path::new(argument).file_name() == rlib.file_name()) {
            return None;
        }
        memchr::memmem::find(&fs::read(rlib).ok()?, REPLACEMENTS_PREFIX.as_bytes())?;
        let cause = format!("this rule cannot be applied, because the program never names its crate `{name}`");
        Some(Diagnostic::error(cause, &format!("add `use {name} as _;` to the program"), vec![rule.clone()]))
    }

    fn run_linker(&self, arguments: &[OsString]) -> Result<ExitStatus> {
        let file = tempfile::NamedTempFile::new_in(&self.job.cache)?;
        let written = fs::write(&file, command_line::to_response_file(arguments));
        written.with_context(|| format!("cannot write {}", file.path().display()))?;
        let mut linker = Command::new(&self.job.linker);
        linker.arg(joined("@", file.path()));
        linker.status().with_context(|| cannot_run(&linker))
    }
}

/// Only lld can link bitcode.
fn lld_arguments(opt_level: u8, cache: &Path) -> Vec<OsString> {
    vec![
        "-fuse-ld=lld".into(),
        format!("-Wl,--lto-O{opt_level},--lto-CGO{opt_level}").into(),
        "-Wl,--thinlto-cache-policy=cache_size_bytes=2g".into(),
        // `-Wl,` would split the path at its commas.
        "-Xlinker".into(),
        joined("--thinlto-cache-dir=", cache),
    ]
}

fn joined(flag: &str, path: &Path) -> OsString {
    OsString::from_iter([flag.as_ref(), path.as_os_str()])
}
