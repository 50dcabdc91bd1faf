//! A scratch project outside the checkout, in a folder with an awkward name.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};
use tempfile::TempDir;

pub const TOOL: &str = env!("CARGO_BIN_EXE_cargo-ad");

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A search path that starts with `folder`.
pub fn path_from(folder: &Path) -> OsString {
    let rest = env::var_os("PATH").unwrap();
    env::join_paths([folder.to_owned()].into_iter().chain(env::split_paths(&rest))).unwrap()
}

pub struct Project {
    folder: TempDir,
    pub target: PathBuf,
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn empty() -> Self {
        let folder = tempfile::Builder::new().prefix("it's a \"test\", ").tempdir().unwrap();
        Self { target: folder.path().join("target"), folder }
    }

    pub fn new(name: &str, manifest_tail: &str) -> Self {
        let project = Self::empty();
        let package = format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n");
        project.write("Cargo.toml", &format!("{package}[workspace]\n{manifest_tail}"));
        project
    }

    /// Such projects share a target folder, so that the dependencies are built once.
    pub fn with_zymase(name: &str) -> Self {
        Self::with_features(name, &[])
    }

    pub fn with_features(name: &str, features: &[&str]) -> Self {
        let runtime = toml_edit::Value::from(checkout().join("runtime").to_str().unwrap());
        let project = Self::new(
            name,
            &format!(
                "[dependencies]\nzymase = {{ path = {runtime}, default-features = false, features = {features:?} }}\n"
            ),
        );
        fs::copy(checkout().join("Cargo.lock"), project.path("Cargo.lock")).unwrap();
        Self { target: Path::new(env!("CARGO_TARGET_TMPDIR")).join("cargo-ad"), ..project }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "`{old}` is missing from:\n{text}");
        self.write(name, &text.replace(old, new));
    }

    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        self.write(name, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self.path(name)
    }

    /// The active rustc under another release's name. `before` is shell code that may change its arguments.
    pub fn rustc_of_release(&self, release: &str, before: &str) -> PathBuf {
        let version = format!("rustc -vV | sed -E 's/^(rustc|release:) [^ ]+/\\1 {release}/'");
        self.script(
            &format!("rustc-{release}"),
            &format!("[ \"$*\" != -vV ] || {{ {version}; exit; }}\n{before}\nexec rustc \"$@\""),
        )
    }

    pub fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments.split_whitespace()).current_dir(self.folder.path());
        command.env("CARGO_TARGET_DIR", &self.target).env("CARGO_TERM_COLOR", "never");
        // The self-test remembers toolchains there.
        command.env("XDG_CACHE_HOME", self.path("user-cache"));
        command.env_remove("RUSTFLAGS").env_remove("ZYMASE_FORCE_FALLBACK");
        command
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.command("sh", "-ec");
        command.arg(script);
        command
    }

    pub fn ad(&self, arguments: &str) -> Command {
        self.command(TOOL, &format!("ad {arguments}"))
    }

    pub fn cargo(&self, arguments: &str) -> Command {
        self.command(env!("CARGO"), arguments)
    }
}

pub trait Finish {
    fn finish(&mut self) -> Run;

    #[track_caller]
    fn succeed(&mut self) -> Run {
        let run = self.finish();
        assert_eq!(run.code, Some(0), "{}{}", run.stdout, run.stderr);
        run
    }

    #[track_caller]
    fn fail_with(&mut self, expected: &str) -> Run {
        let run = self.finish();
        assert!(run.code != Some(0) && run.stderr.contains(expected), "expected `{expected}` in:\n{}", run.stderr);
        run
    }
}

impl Finish for Command {
    fn finish(&mut self) -> Run {
        let Output { status, stdout, stderr } = self.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }
}
