//! `cargo ad doctor`: looks at each thing that a build or a run needs, and says how to mend it.

mod gpu;
mod mpi;

use crate::llvm::library;
use crate::process::{output_of, program_on_path};
use crate::{toolchain, version};
use anyhow::{Context, Result, anyhow, ensure};
use std::process::{Command, ExitCode};
use std::{env, fs};

/// What is looked at, the feature that needs it if only one does, and how.
type Check = (&'static str, Option<&'static str>, fn() -> Result<String>);

const CHECKS: [Check; 7] = [
    ("toolchain", None, rust),
    ("LLVM", None, llvm),
    ("linker", None, linker),
    ("project", None, project),
    ("MPI", Some("mpi"), mpi::check),
    ("GPU", Some("cuda"), gpu::check_driver),
    ("cuBLAS", Some("cuda"), gpu::check_libraries),
];

pub fn run() -> ExitCode {
    println!("cargo-ad {}", version::TOOL);
    let mut code = ExitCode::SUCCESS;
    for (subject, feature, check) in CHECKS {
        let (verdict, text) = match (check(), feature) {
            (Ok(text), _) => ("ok", text),
            (Err(error), Some(feature)) => ("absent", format!("{error:#}\nnote: only the feature `{feature}` uses it")),
            (Err(error), None) => {
                code = ExitCode::FAILURE;
                ("error", format!("{error:#}"))
            }
        };
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        println!("{verdict:7}{subject:11}{}", lines.join(&format!("\n{:18}", "")));
    }
    code
}

fn rust() -> Result<String> {
    let name = toolchain::ask_rustc("--version");
    let name = name.map_err(|error| anyhow!("{error:#}\nhelp: install Rust with rustup, and put it on PATH"))?;
    toolchain::check()?;
    Ok(format!("{name} in {}", toolchain::sysroot()?.display()))
}

fn llvm() -> Result<String> {
    let path = library::load(&toolchain::sysroot()?)?;
    Ok(format!("{} in {}", library::version(), path.display()))
}

/// Builds from the current folder, so that the user's own linker and flags take part.
fn linker() -> Result<String> {
    let lld = toolchain::lld_folder(toolchain::ask_rustc("--print=target-libdir")?.as_ref())?.join("ld.lld");
    let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
    let manifest = folder.path().join("Cargo.toml");
    let package = "package = { name = 'trial', edition = '2024' }\nbin = [{ name = 'trial', path = 'main.rs' }]\n";
    fs::write(&manifest, format!("{package}[workspace]\n"))?;
    fs::write(folder.path().join("main.rs"), "fn main() { print!(\"linked\") }")?;

    let mut build = Command::new(env::current_exe()?);
    build.args(["ad", "run", "--quiet", "--offline", "--color=never", "--manifest-path"]).arg(manifest);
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
