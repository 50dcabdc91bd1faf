//! The cargo project of the self-test, in a temporary folder. Its sources are in `canaries/`.

use crate::system::process::cannot_run;
use crate::system::settings::{INNER_WRAPPER, TRACKED};
use crate::system::toolchain::{self, Rustc};
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

/// The profiles have names of their own and spell out their settings, so that the user's config does not change them.
const MANIFEST: &str = "
package = { name = 'canary', edition = '2024' }
lib.path = 'lib.rs'
bin = [{ name = 'canaries', path = 'main.rs' }]
[workspace]
[profile]
unoptimized = { inherits = 'dev', opt-level = 0, debug = false, strip = 'none', panic = 'unwind' }
optimized = { inherits = 'release', opt-level = 3, incremental = false, panic = 'unwind' }
";

/// rustc inlines before we see the code only in the second.
pub const PROFILES: [&str; 2] = ["unoptimized", "optimized"];

pub struct Project<'a> {
    rustc: &'a Rustc,
    folder: TempDir,
}

/// What cargo says that it has built.
#[derive(Default)]
pub struct Build {
    /// The library's `.rmeta`. Unlike the `.rlib` beside it, cargo reports it where rustc wrote it.
    pub metadata: PathBuf,
    pub program: PathBuf,
    pub is_fresh: bool,
    pub warnings: Vec<String>,
}

/// The parts that we read of a line of `--message-format=json`.
#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    filenames: Vec<PathBuf>,
    executable: Option<PathBuf>,
    #[serde(default)]
    fresh: bool,
    message: Option<Diagnostic>,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    rendered: Option<String>,
    children: Vec<Diagnostic>,
}

impl Diagnostic {
    /// Of a failed link, rustc gives the command line first and the linker's own words last.
    fn cause(&self) -> &str {
        let of_linker = self.children.last().filter(|_| self.message.starts_with("linking with"));
        of_linker.unwrap_or(self).message.trim()
    }
}

impl<'a> Project<'a> {
    pub fn create(rustc: &'a Rustc) -> Result<Self> {
        let project = Self { rustc, folder: tempfile::tempdir().context("cannot create a temporary folder")? };
        project.write("Cargo.toml", MANIFEST)?;
        project.write("lib.rs", include_str!("../../canaries/lib.rs"))?;
        project.write("losses.rs", include_str!("../../canaries/losses.rs"))?;
        Ok(project)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder().join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Makes a program that runs whichever of these functions its argument names.
    pub fn select<'n>(&self, names: impl Iterator<Item = &'n str>) -> Result<()> {
        let arms: String = names.map(|name| format!("Some({name:?}) => losses::{name}(), ")).collect();
        let main = format!("fn main() {{ match std::env::args().nth(1).as_deref() {{ {arms}_ => panic!() }} }}");
        self.write("main.rs", &format!("#[allow(dead_code)] mod losses;\n{main}"))
    }

    /// It runs in the user's folder, which may be what selects the toolchain and names the linker.
    pub fn plain_cargo(&self, profile: &str) -> Command {
        // Cargo locks a target folder, and the profiles are built at the same time.
        let (mut cargo, target) = (toolchain::cargo(), self.folder().join(profile));
        cargo.args(["build", "--offline", "--message-format=json", "--profile", profile]);
        cargo.arg("--manifest-path").arg(self.folder().join("Cargo.toml"));
        cargo.args(self.rustc.field("host").map(|host| format!("--target={host}")));
        cargo.envs(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, &target)));
        cargo.envs(["CARGO_ENCODED_RUSTFLAGS", "RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER"].map(|name| (name, "")));
        // Under a build's own job server, we would wait for the jobs that wait for us.
        for name in TRACKED.into_iter().chain([INNER_WRAPPER, "CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"]) {
            cargo.env_remove(name);
        }
        cargo.env("RUSTC", &self.rustc.program);
        cargo
    }

    pub fn cargo_ad(&self, profile: &str) -> Result<Command> {
        let mut cargo = self.plain_cargo(profile);
        cargo.env("RUSTC_WRAPPER", env::current_exe()?);
        Ok(cargo)
    }
}

/// On failure, the error is the first that the compiler reported, or else cargo's own.
pub fn build(cargo: &mut Command) -> Result<Build> {
    let (output, mut build) = (cargo.output().with_context(|| cannot_run(cargo))?, Build::default());
    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Message>() {
        let Message { filenames, executable, fresh, message } = message.context("cannot read cargo's messages")?;
        match (message, executable, filenames.into_iter().find(|file| file.extension().is_some_and(|it| it == "rmeta")))
        {
            (Some(diagnostic), ..) if diagnostic.level == "error" => bail!("{}", diagnostic.cause()),
            (Some(diagnostic), ..) => build.warnings.extend(diagnostic.rendered),
            (_, Some(program), _) => (build.program, build.is_fresh) = (program, fresh),
            (_, _, Some(metadata)) => build.metadata = metadata,
            _ => {}
        }
    }
    if !output.status.success() {
        bail!("{}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(build)
}
