//! Tries a toolchain that the test suites have not run on: one canary for each assumption about LLVM, std and cargo.

mod cargo;
mod derivatives;
#[cfg(test)]
mod libraries;
mod project;

use crate::llvm::library;
use crate::messages::Report;
use crate::system::cache::{Cache, Entry};
use crate::system::problem::Problem;
use crate::system::process::{catch_panic, output_of};
use crate::system::toolchain::{self, ADVICE, Rustc};
use anyhow::{Result, bail};
use etcetera::BaseStrategy;
use project::Project;
use std::fmt;
use zymase_core::report::diagnostic::Severity;
use zymase_pass::pipeline::canaries;

pub struct Failure {
    name: &'static str,
    assumption: &'static str,
    evidence: String,
    /// An error if a derivative could be wrong or none could be made, and a warning if only a feature is lost.
    severity: Severity,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the canary `{}` failed, which checks that {}: {}", self.name, self.assumption, self.evidence)
    }
}

#[derive(Default)]
pub struct Outcome {
    pub count: usize,
    pub failures: Vec<Failure>,
}

impl Outcome {
    pub fn is_usable(&self) -> bool {
        self.failures.iter().all(|failure| failure.severity != Severity::Error)
    }

    fn add(&mut self, name: &'static str, assumption: &'static str, severity: Severity, result: Result<()>) {
        self.count += 1;
        let failure = |error| Failure { name, assumption, evidence: format!("{error:#}"), severity };
        self.failures.extend(result.err().map(failure));
    }
}

pub fn help() -> String {
    format!("update Zymase, or use another toolchain. {ADVICE}")
}

/// Runs the self-test, unless the toolchain is a tested one or has passed before.
pub fn run_once(rustc: &Rustc, announce: impl FnOnce(&str)) -> Report {
    let attempt = || {
        let mut report = Report::default();
        let cargo = output_of(toolchain::cargo().arg("--version"))?;
        if rustc.is_tested_with(&cargo) || record(rustc).is_ok_and(|record| record.read().is_some()) {
            return Ok(report);
        }
        announce(&format!("{} with {cargo}", rustc.name()));
        let outcome = run(rustc)?;
        for failure in &outcome.failures {
            report.add_problem(failure.severity, Problem::new(format!("on {}, {failure}", rustc.name()), help()));
        }
        anyhow::Ok(report)
    };
    attempt().unwrap_or_else(Report::from)
}

/// Runs the self-test, and remembers whether the toolchain has passed.
pub fn run(rustc: &Rustc) -> Result<Outcome> {
    library::load_for(rustc)?;
    let mut outcome = try_llvm();
    // Whatever followed would fail for the same reason.
    if outcome.is_usable() {
        let project = Project::create(rustc)?;
        if let Some(builds) = derivatives::try_all(&project, &mut outcome)? {
            cargo::try_all(&project, &builds, &mut outcome);
        }
    }
    // With nowhere to write, the test only runs again.
    if let Ok(record) = record(rustc) {
        if outcome.is_usable() { _ = record.write(b"passed") } else { _ = std::fs::remove_file(record.path()) }
    }
    Ok(outcome)
}

/// The part that needs no Rust toolchain. It takes milliseconds, so nothing remembers it.
pub fn check_llvm() -> Result<()> {
    match try_llvm().failures.first() {
        Some(failure) => {
            let cause = format!("on LLVM {}, {failure}", library::version());
            bail!(Problem::new(cause, "update Zymase, or use an older LLVM"))
        }
        None => Ok(()),
    }
}

fn try_llvm() -> Outcome {
    let mut outcome = Outcome::default();
    for canary in canaries::ALL {
        outcome.add(canary.name, canary.assumption, Severity::Error, catch_panic(|| Ok((canary.check)()?)));
    }
    outcome
}

/// It is in the user's cache folder, so that all projects share it.
fn record(rustc: &Rustc) -> Result<Entry> {
    let folder = etcetera::choose_base_strategy()?.cache_dir().join("zymase");
    let cache = Cache::open(&folder, &library::of_toolchain(&rustc.folder("sysroot")?)?)?;
    Ok(cache.entry((&rustc.description, output_of(toolchain::cargo().arg("--version"))?), "self-test"))
}
