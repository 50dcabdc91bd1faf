//! Checks each plan for loops against the plan that saves everything, and against dual numbers
//! (`docs/internals/testing.md`).

mod extremes;
mod loops;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use extremes::ExtremeSum;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

/// Programs in one crate.
const BATCH: usize = 100;
/// The first is the oracle.
const PLANS: [&str; 3] = ["plain", "tuned", "eager"];
/// What `cargo ad explain` says of the plans that are counted.
const REMARKS: [&str; 3] = ["reversed at once", "reversed in strips", "for one checkpoint"];
const TOLERANCE: f64 = 1e-10;
/// For `f32` parameters.
const NARROW_TOLERANCE: f64 = 1e-4;

/// Differentiates random loops with and without planning, and compares the results.
#[derive(Parser)]
struct Arguments {
    /// The seed of the first program. The others count up from it.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many programs to check.
    #[arg(long, default_value_t = 24)]
    count: u64,
    /// Build in the dev profile, not in release.
    #[arg(long)]
    dev: bool,
    /// Also check forward mode, a batch and a second derivative.
    #[arg(long)]
    modes: bool,
}

/// One of cargo's.
#[derive(Clone, Copy)]
struct Profile {
    name: &'static str,
    folder: &'static str,
}

const DEV: Profile = Profile { name: "dev", folder: "debug" };
const RELEASE: Profile = Profile { name: "release", folder: "release" };

/// One loss of the crate that is built.
struct Module {
    name: String,
    source: String,
    /// The expression that prints its gradients.
    check: String,
    is_narrow: bool,
}

impl Module {
    fn tolerance(&self) -> f64 {
        if self.is_narrow { NARROW_TOLERANCE } else { TOLERANCE }
    }
}

fn modules(seed: u64) -> impl Iterator<Item = Module> {
    let (name, check) = (format!("p{seed}"), format!("check!(p{seed}::loss)"));
    let extreme = extremes::sum(seed).map(|ExtremeSum { source, is_narrow }| Module {
        name: format!("e{seed}"),
        source,
        check: format!("e{seed}::check()"),
        is_narrow,
    });
    std::iter::once(Module { name, source: loops::loss(seed), check, is_narrow: false }).chain(extreme)
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).context("no checkout")?;
    let folder = checkout.join("target/random-loops");
    let profile = if arguments.dev { DEV } else { RELEASE };
    let (mut failures, mut planned) = (0, BTreeMap::<&str, usize>::new());
    for first in (0..arguments.count).step_by(BATCH) {
        let seeds: Vec<u64> =
            (first..arguments.count).take(BATCH).map(|offset| arguments.seed.wrapping_add(offset)).collect();
        write_project(checkout, &folder, &seeds, arguments.modes)?;
        let mut oracle = BTreeMap::new();
        for plan in PLANS {
            let remarks = build(checkout, &folder, plan, profile)?;
            for &seed in &seeds {
                let is_ours = |text: &&str| text.contains(&format!("src/p{seed}.rs"));
                for remark in REMARKS
                    .into_iter()
                    .filter(|remark| remarks.split("\n\n").filter(is_ours).any(|text| text.contains(remark)))
                {
                    *planned.entry(remark).or_default() += usize::from(plan == "tuned");
                }
                for module in modules(seed) {
                    let verdict = run(checkout, &module.name, module.tolerance(), profile).and_then(|found| {
                        agree(&found, oracle.entry(module.name.clone()).or_insert(found.clone()), module.tolerance())
                    });
                    if let Err(fault) = verdict {
                        println!("FAILED seed {seed}, plan {plan}: {fault:#}\n{}", module.source);
                        failures += 1;
                    }
                }
            }
        }
        eprintln!("{} programs, {failures} failures; programs with a loop {planned:?}", first as usize + seeds.len());
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn write_project(checkout: &Path, folder: &Path, seeds: &[u64], all_modes: bool) -> Result<()> {
    fs::create_dir_all(folder.join("src"))?;
    fs::write(
        folder.join("Cargo.toml"),
        include_str!("../../harness/manifest.toml").replace("random-programs", "random-loops"),
    )?;
    fs::copy(checkout.join("Cargo.lock"), folder.join("Cargo.lock"))?;
    fs::write(folder.join("src/extremes.rs"), include_str!("../../harness/extremes.rs"))?;
    let (mut main, mut cases) = (include_str!("../../harness/plans.rs").to_owned(), String::new());
    for Module { name, source, check, .. } in seeds.iter().copied().flat_map(modules) {
        fs::write(folder.join(format!("src/{name}.rs")), source)?;
        main += &format!("mod {name};\n");
        cases += &format!("Some(\"{name}\") => {check},\n");
    }
    main += &format!("const ALL_MODES: bool = {all_modes};\n");
    main += &format!("fn main() {{ match std::env::args().nth(1).as_deref() {{\n{cases}_ => {{}} }} }}\n");
    Ok(fs::write(folder.join("src/main.rs"), main)?)
}

/// Shared with the other random programs, whose dependencies are the same.
const TARGET: &str = "target/random-programs/target";

/// Returns the remarks.
fn build(checkout: &Path, folder: &Path, plan: &str, profile: Profile) -> Result<String> {
    let output = Command::new(env!("CARGO"))
        .args(["ad", "explain", "--quiet", "--color=never", "--profile", profile.name])
        .args(["--target-dir", TARGET, "--manifest-path"])
        .arg(folder.join("Cargo.toml"))
        .current_dir(checkout)
        .env("ZYMASE_PLAN", plan)
        .output()
        .context("cannot run cargo")?;
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "the build failed:\n{messages}");
    Ok(messages)
}

/// Returns the gradients, once they agree with those of dual numbers.
fn run(checkout: &Path, module: &str, tolerance: f64, profile: Profile) -> Result<Vec<f64>> {
    let program = checkout.join(TARGET).join(profile.folder).join("random-loops");
    let output = Command::new("timeout").arg("30").arg(program).arg(module).output()?;
    ensure!(output.status.success(), "{}\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim());
    let numbers =
        String::from_utf8(output.stdout)?.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let (found, expected): (Vec<f64>, Vec<f64>) = numbers.chunks_exact(2).map(|pair| (pair[0], pair[1])).unzip();
    agree(&found, &expected, tolerance).context("against dual numbers")?;
    Ok(found)
}

fn agree(found: &[f64], expected: &[f64], tolerance: f64) -> Result<()> {
    let scale = expected.iter().fold(1.0, |scale: f64, entry| scale.max(entry.abs()));
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * scale);
    ensure!(is_close && !found.is_empty(), "the gradient is wrong\n   found {found:?}\nexpected {expected:?}");
    Ok(())
}
