//! The canaries that take a derivative. Each is the function of its name in `canaries/losses.rs`.

use super::Outcome;
use super::project::{Build, PROFILES, Project, build};
use crate::system::process::cannot_run;
use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;
use std::process::Command;
use zymase_core::report::diagnostic::Severity;

/// The exit code of a canary whose derivative was refused.
const REFUSED: i32 = 3;

/// What it means if a derivative is refused. A wrong one always rules out the toolchain.
#[derive(Clone, Copy, PartialEq)]
enum Refusal {
    /// Hardly any loss would work.
    IsFatal,
    /// The losses that need this get their own error, and the others work.
    LosesFeature,
    IsExpected,
}

struct Canary {
    name: &'static str,
    assumption: &'static str,
    refusal: Refusal,
}

const fn canary(name: &'static str, refusal: Refusal, assumption: &'static str) -> Canary {
    Canary { name, assumption, refusal }
}

const CANARIES: [Canary; 17] = {
    use Refusal::*;
    [
        canary("control_flow", IsFatal, "a program with branches and loops links, with its derivative"),
        canary("unoptimized_code", IsFatal, "rustc hands over code that it has not optimised"),
        canary("dependencies", IsFatal, "the code of a dependency arrives unoptimised too"),
        canary("allocator", IsFatal, "Rust's allocator has the names that Zymase knows"),
        canary("filled_vec", LosesFeature, "`vec![x; n]` keeps the slope of a zero"),
        canary("float_methods", LosesFeature, "the methods of `f32` and `f64` have their slopes"),
        canary("sums_over_samples", LosesFeature, "LLVM compiles Zymase's code for vector lanes"),
        canary("collections", LosesFeature, "std carries its bitcode, and its collections can be followed"),
        canary("shared_state", LosesFeature, "std's cells and locks have the names that Zymase knows"),
        canary("printing", LosesFeature, "std's formatting has the names that Zymase knows"),
        canary("unwinding", LosesFeature, "a panic passes through a derivative"),
        canary("scoped_threads", LosesFeature, "std starts a thread in the way that Zymase knows"),
        canary("parsing", IsExpected, "a slope is not lost on its way through a `String`"),
        canary("parsing_of_written_text", IsExpected, "a slope is not lost on its way through `io::Write`"),
        canary("files", IsExpected, "a slope is not lost on its way through a file"),
        canary("channels", IsExpected, "a slope is not lost on its way through a channel"),
        canary("constant_loss", LosesFeature, "a loss may ignore its argument"),
    ]
};

enum Verdict {
    Right,
    Refused(anyhow::Error),
    Wrong(anyhow::Error),
}

/// Returns a build in each profile, with all the canaries that can be built, unless the toolchain is ruled out.
pub fn try_all(project: &Project<'_>, outcome: &mut Outcome) -> Result<Option<Vec<Build>>> {
    let mut canaries: Vec<&Canary> = CANARIES.iter().collect();
    let mut builds = build_all(project, &canaries)?;
    if builds.is_err() {
        // Only building them one at a time says which is at fault.
        canaries.clear();
        for canary in &CANARIES {
            match build_all(project, &[canary])? {
                Ok(_) => canaries.push(canary),
                Err(error) => judge(canary, Verdict::Refused(error), outcome),
            }
            if !outcome.is_usable() {
                return Ok(None);
            }
        }
        builds = build_all(project, &canaries)?;
    }
    let builds = builds.context("the self-test does not build")?;
    for canary in canaries {
        let verdicts = builds.iter().map(|build| run(project, build, canary)).collect::<Result<Vec<_>>>()?;
        let worst = verdicts.into_iter().max_by_key(|verdict| match verdict {
            Verdict::Right => 0,
            Verdict::Refused(_) => 1,
            Verdict::Wrong(_) => 2,
        });
        judge(canary, worst.unwrap_or(Verdict::Right), outcome);
    }
    Ok(outcome.is_usable().then_some(builds))
}

/// The inner error is the build's.
fn build_all(project: &Project<'_>, canaries: &[&Canary]) -> Result<Result<Vec<Build>>> {
    project.select(canaries.iter().map(|canary| canary.name))?;
    Ok(PROFILES.par_iter().map(|profile| build(&mut project.cargo_ad(profile)?)).collect())
}

fn run(project: &Project<'_>, build: &Build, canary: &Canary) -> Result<Verdict> {
    let mut program = Command::new(&build.program);
    program.arg(canary.name).current_dir(project.folder()).env("RUST_BACKTRACE", "0");
    let output = program.output().with_context(|| cannot_run(&program))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    let mut causes = messages.lines().filter(|line| !line.is_empty() && !line.starts_with("note: "));
    Ok(match output.status.code() {
        Some(0) => Verdict::Right,
        Some(REFUSED) => Verdict::Refused(anyhow!("{}", causes.next().unwrap_or_default())),
        Some(_) => Verdict::Wrong(anyhow!("{}", causes.next_back().unwrap_or_default())),
        None => Verdict::Wrong(anyhow!("it ended with {}", output.status)),
    })
}

fn judge(canary: &Canary, verdict: Verdict, outcome: &mut Outcome) {
    let (severity, result) = match (verdict, canary.refusal) {
        (Verdict::Right, _) | (Verdict::Refused(_), Refusal::IsExpected) => (Severity::Error, Ok(())),
        (Verdict::Refused(error), Refusal::LosesFeature) => (Severity::Warning, Err(error)),
        (Verdict::Refused(error), Refusal::IsFatal) | (Verdict::Wrong(error), _) => (Severity::Error, Err(error)),
    };
    outcome.add(canary.name, canary.assumption, severity, result);
}
