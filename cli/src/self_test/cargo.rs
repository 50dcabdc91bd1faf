//! The canaries that look at what cargo and rustc have made of the self-test's project.

use super::Outcome;
use super::project::{Build, PROFILES, Project, build};
use crate::system::profile::Profile;
use crate::system::settings::TOOL;
use anyhow::{Result, ensure};
use object::{Object, ObjectSymbol};
use std::fs;
use zymase_core::report::diagnostic::Severity::{Error, Warning};

/// `builds` has one for each of [`PROFILES`].
pub fn try_all(project: &Project<'_>, builds: &[Build], outcome: &mut Outcome) {
    let (unoptimized, optimized) = (&builds[0], &builds[1]);
    outcome.add(
        "drop_glue",
        "rustc's drop functions have the names that Zymase knows",
        Warning,
        drop_glue(unoptimized),
    );
    outcome.add("messages", "the link's messages come through cargo, with their lines", Warning, messages(optimized));
    outcome.add("profiles", "cargo tells rustc a profile in the way that Zymase reads", Warning, profiles(optimized));
    outcome.add("cache_folder", "all links of a profile share one cache", Warning, cache_folder(unoptimized));
    outcome.add("rebuilds", "cargo links again when Zymase or its settings change", Error, rebuilds(project));
    outcome.add("plain_builds", "cargo keeps plain builds apart from Zymase's", Error, plain_builds(project));
}

fn drop_glue(build: &Build) -> Result<()> {
    let program = fs::read(&build.program)?;
    let file = object::File::parse(&*program)?;
    ensure!(
        file.symbols().any(|it| it.name().is_ok_and(zymase_pass::llvm::names::is_drop_glue)),
        "the program has none of them"
    );
    Ok(())
}

fn messages(build: &Build) -> Result<()> {
    ensure!(build.warnings.iter().any(|text| text.contains("--> lib.rs:")), "a constant loss got no such warning");
    Ok(())
}

fn profiles(build: &Build) -> Result<()> {
    let level = Profile::read_beside(&build.metadata).map(|profile| profile.opt_level);
    ensure!(level == Some(3), "a library that was to be optimised was not");
    Ok(())
}

fn cache_folder(build: &Build) -> Result<()> {
    ensure!(build.program.with_file_name("zymase").is_dir(), "there is none beside the program");
    Ok(())
}

fn rebuilds(project: &Project<'_>) -> Result<()> {
    let rebuilt = build(project.cargo_ad(PROFILES[0])?.env(TOOL, "another"))?;
    ensure!(!rebuilt.is_fresh, "it kept the old program");
    Ok(())
}

fn plain_builds(project: &Project<'_>) -> Result<()> {
    let ours = build(project.cargo_ad(PROFILES[0])?.arg("--lib"))?;
    let plain = build(project.plain_cargo(PROFILES[0]).arg("--lib"))?;
    ensure!(ours.metadata != plain.metadata, "both wrote {}", ours.metadata.display());
    Ok(())
}
