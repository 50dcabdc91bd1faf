//! `cargo ad doctor`: looks at each thing that a build or a run needs, and says how to mend it.

mod gpu;
mod mpi;

use crate::commands::roles::{Setting, take_roles};
use crate::llvm::library;
use crate::self_test;
use crate::system::process::{output_of, program_on_path};
use crate::system::toolchain::{self, Rustc};
use crate::system::version;
use anyhow::{Context, Result, anyhow, ensure};
use std::io::Write;
use std::process::{Command, ExitCode};
use std::{fs, io};
use zymase_pass::llvm::major_version;

struct Check {
    subject: &'static str,
    /// The feature that needs it, if only one does.
    feature: Option<&'static str>,
    check: fn() -> Result<String>,
}

const CHECKS: [Check; 8] = [
    Check { subject: "toolchain", feature: None, check: rust },
    Check { subject: "LLVM", feature: None, check: llvm },
    Check { subject: "linker", feature: None, check: linker },
    Check { subject: "self-test", feature: None, check: canaries },
    Check { subject: "project", feature: None, check: project },
    Check { subject: "MPI", feature: Some("mpi"), check: mpi::check },
    Check { subject: "GPU", feature: Some("cuda"), check: gpu::check_driver },
    Check { subject: "cuBLAS", feature: Some("cuda"), check: gpu::check_libraries },
];

pub fn run() -> ExitCode {
    // The exit code still counts if nothing reads the report.
    let print = |line: String| _ = writeln!(io::stdout(), "{line}");
    print(format!("cargo-ad {}", version::TOOL));
    let mut code = ExitCode::SUCCESS;
    for Check { subject, feature, check } in CHECKS {
        let (verdict, text) = match (check(), feature) {
            (Ok(text), _) => ("ok", text),
            (Err(error), Some(feature)) => ("absent", format!("{error:#}\nnote: only the feature `{feature}` uses it")),
            (Err(error), None) => {
                code = ExitCode::FAILURE;
                ("error", format!("{error:#}"))
            }
        };
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        print(format!("{verdict:7}{subject:11}{}", lines.join(&format!("\n{:18}", ""))));
    }
    code
}

fn rust() -> Result<String> {
    let rustc = Rustc::active().map_err(|error| match error.is::<io::Error>() {
        true => anyhow!("{error:#}\nhelp: install Rust with rustup, and put it on PATH"),
        false => error,
    })?;
    Ok(format!("{} in {}", rustc.name(), rustc.folder("sysroot")?.display()))
}

fn llvm() -> Result<String> {
    let path = library::load_for(&Rustc::active()?)?;
    Ok(format!("{} in {}", library::version(), path.display()))
}

/// Builds from the current folder, so that the user's own linker and flags take part.
fn linker() -> Result<String> {
    let rustc = Rustc::active()?;
    library::load_for(&rustc)?;
    let lld = toolchain::lld_folder(&rustc.folder("target-libdir")?, major_version())?.join("ld.lld");
    let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
    let manifest = folder.path().join("Cargo.toml");
    let package = "package = { name = 'trial', edition = '2024' }\nbin = [{ name = 'trial', path = 'main.rs' }]\n";
    fs::write(&manifest, format!("{package}[workspace]\n"))?;
    fs::write(folder.path().join("main.rs"), "fn main() { print!(\"linked\") }")?;

    let mut build = toolchain::cargo();
    take_roles(build.arg("run"), Setting::Flag)?;
    build.args(["--quiet", "--offline", "--color=never", "--manifest-path"]).arg(manifest);
    let output = build.arg("--target-dir").arg(folder.path().join("target")).output()?;
    // rustc repeats the linker's command line, which fills several screens.
    let messages = String::from_utf8_lossy(&output.stderr);
    let messages: Vec<_> = messages.lines().filter(|line| (4..300).contains(&line.trim().len())).take(8).collect();
    let help = match program_on_path("cc") {
        Some(_) => "`linker` in cargo's config must be gcc or clang, and `rustflags` must suit lld",
        None => "install a C compiler: `apt install gcc`, or `conda install c-compiler`",
    };
    ensure!(output.stdout == b"linked", "a trial program does not build\n{}\nhelp: {help}", messages.join("\n"));
    let version = output_of(Command::new(&lld).arg("--version")).unwrap_or("lld".into());
    Ok(format!("{} in {} links a trial program", version.split(" (").next().unwrap_or_default(), lld.display()))
}

fn canaries() -> Result<String> {
    let outcome = self_test::run(&Rustc::active()?)?;
    let failures = outcome.failures.iter().map(|failure| format!("\n{failure}")).collect::<String>();
    let text = format!("{} of {} canaries pass{failures}", outcome.count - outcome.failures.len(), outcome.count);
    ensure!(outcome.is_usable(), "{text}\nhelp: {}", self_test::help());
    Ok(text)
}

fn project() -> Result<String> {
    let Ok(manifest) = toolchain::workspace_manifest() else { return Ok("this folder is in no workspace".into()) };
    let path = manifest.with_file_name("Cargo.lock");
    let Ok(lock) = fs::read_to_string(&path) else { return Ok("it has no Cargo.lock yet".into()) };
    let lock: toml_edit::DocumentMut = lock.parse().with_context(|| format!("cannot read {}", path.display()))?;
    let packages = lock.get("package").and_then(|it| it.as_array_of_tables()).into_iter().flatten();
    let ours = packages.filter(|package| package.get("name").and_then(|it| it.as_str()) == Some("zymase"));
    let versions: Vec<_> = ours.filter_map(|package| package.get("version")?.as_str()).collect();
    versions.iter().try_for_each(|it| version::check_crate(it))?;
    Ok(versions.first().map_or("it does not use zymase".into(), |it| format!("it uses zymase {it}")))
}
