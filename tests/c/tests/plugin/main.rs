//! The plugin as its users run it, in clang, opt and lld. `scripts/install-packages` installs those.

#[path = "../../../../cli/tests/common/conda.rs"]
mod conda;
mod errors;
mod linking;
mod openmp;
mod other_hosts;
mod programs;
mod yardsticks;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use tempfile::TempDir;

fn package() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folder of the plugin and `ad-opt`, both up to date.
static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let build = "build --quiet --profile tool --package zymase-plugin --package zymase-cli";
    succeed(Command::new(env!("CARGO")).args(build.split(' ')).current_dir(package()));
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tool")
});

fn plugin() -> String {
    TOOLS.join("libzymase_plugin.so").display().to_string()
}

fn attempt(command: &mut Command) -> Output {
    command.output().unwrap_or_else(|error| panic!("{command:?} cannot start ({error}); run scripts/install-packages"))
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// Returns what it printed.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = attempt(command);
    assert!(output.status.success(), "{command:?} ended with {}:\n{}", output.status, printed(&output));
    printed(&output)
}

/// An empty folder to run commands in.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Scratch(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// The compiler of this release for one of `programs/`, or for any absolute path.
    fn plain_clang(&self, release: u32, source: impl AsRef<Path>, flags: &str) -> Command {
        let is_cxx = source.as_ref().extension().is_some_and(|extension| extension == "cpp");
        let mut command = self.command(format!("clang{}-{release}", if is_cxx { "++" } else { "" }), "");
        command.args(is_cxx.then_some(["-std=c++17", "-isystem/usr/include/eigen3"]).into_iter().flatten());
        command.arg(package().join("programs").join(source)).args(flags.split_whitespace());
        command
    }

    fn clang(&self, source: impl AsRef<Path>, flags: &str) -> Command {
        let mut command = self.plain_clang(22, source, flags);
        command.arg(format!("-fpass-plugin={}", plugin()));
        command
    }

    /// Runs `a.out`, which uses `check.h`.
    #[track_caller]
    fn check(&self) {
        let text = succeed(&mut self.command(self.path("a.out"), ""));
        assert!(text.ends_with(" checks, 0 failures\n"), "{text}");
    }
}
