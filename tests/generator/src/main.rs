//! Checks the pass on random programs (`docs/internals/testing.md`).

// The layers, lowest first. Each may use only those above it in this list.

/// What went wrong with one program.
mod failure;

/// The language of the random programs.
mod language;

/// The right answers, from dual numbers.
mod oracle;

/// From a seed to a program.
mod generate;

/// Prints, builds, judges and shrinks programs.
mod harness;

use anyhow::Result;
use clap::Parser;
use harness::shrink::{Failed, shrink};
use harness::{Harness, Tracking, print};
use std::process::ExitCode;

/// Programs in one crate: enough to hide the fixed cost of a build.
const BATCH: usize = 100;

/// Differentiates random programs, and compares the results with those of dual numbers.
#[derive(Parser)]
struct Arguments {
    /// The seed of the first program. The others count up from it.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many programs to check.
    #[arg(long, default_value_t = 40)]
    count: u64,
    /// How the pass is to track memory.
    #[arg(long, value_delimiter = ',', default_value = "fast,fallback")]
    paths: Vec<Tracking>,
    /// Build in the dev profile, not in release.
    #[arg(long)]
    dev: bool,
    /// Remove statements from each failing program for as long as it fails.
    #[arg(long)]
    shrink: bool,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let harness = Harness::new(if arguments.dev { "dev" } else { "release" })?;
    let (mut checked, mut slow, mut failures) = (0, 0, 0);
    for first in (0..arguments.count).step_by(BATCH) {
        let seeds = (first..arguments.count).take(BATCH).map(|offset| arguments.seed.wrapping_add(offset));
        let programs: Vec<_> = seeds.map(generate::program).collect();
        for &path in &arguments.paths {
            for (program, verdict) in programs.iter().zip(harness.judge(&programs, path)?) {
                slow += usize::from(verdict.has_slow_path && path == Tracking::Fast);
                let Some(mut failure) = verdict.failure else { continue };
                let mut program = program.clone();
                if arguments.shrink {
                    Failed { program, failure } = shrink(&harness, Failed { program, failure }, path)?;
                }
                println!("FAILED seed {}, path {path:?}: {}\n{}\n", program.seed, failure.kind, failure.detail);
                println!("{}", print::module(&program));
                failures += 1;
            }
        }
        checked += programs.len();
        eprintln!("{checked} programs, {slow} with a slow path, {failures} failures");
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
