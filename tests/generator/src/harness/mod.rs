//! Builds a batch of programs as one crate with `cargo ad`, and judges each in a process of its own.

pub mod print;
pub mod shrink;

use crate::failure::Failure;
use crate::language::program::{LENGTH, Program};
use crate::oracle;
use crate::oracle::method::{Answer, Method};
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Seconds after which a program, which needs microseconds, is taken to hang.
const PATIENCE: &str = "30";

/// How the pass is to track memory.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Tracking {
    /// As in any build: the fallback only where it is needed.
    Fast,
    /// The fallback everywhere.
    Fallback,
}

struct Build {
    has_succeeded: bool,
    messages: String,
}

pub struct Harness {
    checkout: &'static Path,
    folder: PathBuf,
    profile: &'static str,
}

#[derive(Clone, Default)]
pub struct Verdict {
    pub failure: Option<Failure>,
    pub has_slow_path: bool,
}

impl Harness {
    pub fn new(profile: &'static str) -> Result<Self> {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).context("no checkout")?;
        let folder = checkout.join("target/random-programs");
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("Cargo.toml"), include_str!("../../harness/manifest.toml"))?;
        fs::write(folder.join("src/support.rs"), include_str!("../../harness/support.rs"))?;
        fs::write(folder.join("src/holders.rs"), include_str!("../../harness/holders.rs"))?;
        fs::write(folder.join("src/routes.rs"), include_str!("../../harness/routes.rs"))?;
        fs::copy(checkout.join("Cargo.lock"), folder.join("Cargo.lock"))?;
        Ok(Self { checkout, folder, profile })
    }

    pub fn judge(&self, programs: &[Program], tracking: Tracking) -> Result<Vec<Verdict>> {
        let Build { has_succeeded, messages } = self.build(programs, tracking)?;
        let mentions = |heading: &str, number: usize| {
            let mut diagnostics = messages.split("\n\n").filter(|text| text.contains(&format!("src/p{number}.rs")));
            diagnostics.find(|text| text.contains(heading))
        };
        if has_succeeded {
            let verdict = |(number, program)| {
                Ok(Verdict {
                    failure: self.run(number, program)?,
                    has_slow_path: mentions("slow path", number).is_some(),
                })
            };
            return programs.iter().enumerate().map(verdict).collect();
        }
        let refused = |detail: &str| Verdict {
            failure: Some(Failure { kind: "the build failed", detail: detail.to_owned() }),
            has_slow_path: false,
        };
        let errors: Vec<_> = (0..programs.len()).map(|number| mentions("error", number)).collect();
        if errors.iter().any(Option::is_some) {
            let rest = programs.iter().zip(&errors).filter(|(_, error)| error.is_none());
            let rest: Vec<_> = rest.map(|(program, _)| program.clone()).collect();
            let mut others = self.judge(&rest, tracking)?.into_iter();
            return Ok(errors.iter().filter_map(|error| error.map(refused).or_else(|| others.next())).collect());
        }
        // A crash of the tool names no program.
        ensure!(
            !programs.is_empty() && self.build(&[], tracking)?.has_succeeded,
            "cannot build the harness:\n{messages}"
        );
        if programs.len() == 1 {
            return Ok(vec![refused(&messages)]);
        }
        let (left, right) = programs.split_at(programs.len() / 2);
        Ok([self.judge(left, tracking)?, self.judge(right, tracking)?].concat())
    }

    fn build(&self, programs: &[Program], tracking: Tracking) -> Result<Build> {
        let (mut main, mut cases) =
            ("#![allow(warnings)]\nmod holders;\nmod routes;\nmod support;\n".to_owned(), String::new());
        for (number, program) in programs.iter().enumerate() {
            fs::write(self.folder.join(format!("src/p{number}.rs")), print::module(program))?;
            main += &format!("mod p{number};\n");
            cases += &format!("p{number}::CASE, ");
        }
        fs::write(self.folder.join("src/main.rs"), format!("{main}fn main() {{ support::run(&[{cases}]) }}\n"))?;
        let output = Command::new(env!("CARGO"))
            .args(["ad", "explain", "--quiet", "--color=never", "--profile", self.profile, "--manifest-path"])
            .arg(self.folder.join("Cargo.toml"))
            .arg("--target-dir")
            .arg(self.folder.join("target"))
            .current_dir(self.checkout)
            .env("ZYMASE_FORCE_FALLBACK", if tracking == Tracking::Fallback { "1" } else { "0" })
            .output()
            .context("cannot run cargo")?;
        Ok(Build {
            has_succeeded: output.status.success(),
            messages: String::from_utf8_lossy(&output.stderr).into_owned(),
        })
    }

    fn run(&self, number: usize, program: &Program) -> Result<Option<Failure>> {
        let path = self.folder.join("target").join(self.profile.replace("dev", "debug")).join("random-programs");
        let mut command = Command::new("timeout");
        let output = command
            .arg(PATIENCE)
            .arg(path)
            .arg(number.to_string())
            .env("RUST_BACKTRACE", "0")
            .output()
            .context("cannot run `timeout`")?;
        if !output.status.success() {
            let kind = if output.status.code() == Some(101) { "it panicked" } else { "it crashed or hung" };
            let detail = format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim());
            return Ok(Some(Failure { kind, detail }));
        }
        let expected = oracle::expect(program).context("the oracle cannot judge the program")?;
        let numbers = |line: &str| line.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>();
        let mut calls = String::from_utf8(output.stdout)?.lines().map(numbers).collect::<Result<Vec<_>, _>>()?;
        let methods = Method::for_seed(program.seed).repeat(2);
        let probe_lines =
            if program.probe.is_some() { calls.split_off(methods.len().min(calls.len())) } else { Vec::new() };
        let is_whole = calls.len() == methods.len() && calls.iter().all(|call| call.len() >= 2 * LENGTH);
        ensure!(is_whole, "the harness printed {calls:?}");
        let failure = methods.into_iter().zip(&calls).find_map(|(method, call)| {
            let compare = |kind, found: &[f64], wanted: &[f64], tolerance: f64| {
                let agree = found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= tolerance);
                (!agree)
                    .then(|| Failure { kind, detail: format!("{method:?}\n   found {found:?}\nexpected {wanted:?}") })
            };
            let (answer, scratch, value) = (&call[..LENGTH], &call[LENGTH..2 * LENGTH], &call[2 * LENGTH..]);
            let Answer { fault, wanted, tolerance } = method.answer(&expected, &calls[0][..LENGTH], answer);
            compare("the value is wrong", value, &[expected.value], expected.tolerance)
                .or_else(|| compare("the scratch memory is wrong", scratch, &expected.scratch, expected.tolerance))
                .or_else(|| compare(fault, answer, &wanted, tolerance))
        });
        Ok(failure.or_else(|| program.probe.as_ref()?.failure(&probe_lines)))
    }
}
