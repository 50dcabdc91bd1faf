//! How the programs start, end and hand over to others.

use super::settings::Settings;
use anyhow::{Context, Result, anyhow, ensure};
use std::cell::Cell;
use std::env;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};

/// Analyses recurse as deeply as the user's code nests. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 1 << 30;

thread_local! {
    static PANIC_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs a program's `main`, and turns an error or a panic into a short message and a failing exit code.
pub fn run_main(main: impl FnOnce() -> Result<ExitCode>) -> ExitCode {
    // Whoever asks for dumps is debugging Zymase and wants the usual report, with its backtrace.
    if !Settings::from_env().is_ok_and(|settings| settings.dump.is_some()) {
        panic::set_hook(Box::new(|info| PANIC_PLACE.set(info.location().map(ToString::to_string))));
    }
    catch_panic(main).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

pub fn catch_panic<T>(action: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        let place = PANIC_PLACE.take().map(|place| format!(" ({place})")).unwrap_or_default();
        Err(anyhow!("a bug in Zymase: {}{place}", text.unwrap_or("it panicked")))
    })
}

/// Runs `work` where rayon's parallel calls have a thread for each core.
pub fn in_parallel<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build()?.install(work)
}

/// Becomes `command`, so that signals and the exit status are its own. Returns only if it cannot start.
pub fn replace_with(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| cannot_run(command))
}

/// What `command` prints. If it fails, the error is its own message.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| cannot_run(command))?;
    let message = String::from_utf8_lossy(&output.stderr);
    let (program, message) = (command.get_program().display(), message.trim().trim_start_matches("error: "));
    ensure!(output.status.success(), "`{program}` failed: {message}");
    Ok(String::from_utf8(output.stdout)?.trim_end_matches('\n').to_owned())
}

pub fn program_on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

pub fn cannot_run(command: &Command) -> String {
    format!("cannot run `{}`", command.get_program().display())
}

/// The code that a shell would report.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
