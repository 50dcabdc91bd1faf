//! Compiles a crate that we have rules for from a copy of its sources, with the rules attached to its functions.
//!
//! Only rustc can instantiate a generic rule, and only before it inlines the function. The originals are not touched.

mod attributes;
mod items;
mod patch;

use super::arguments::Arguments;
use super::dep_info;
use crate::system::process::{cannot_run, exit_code};
use crate::system::settings::Settings;
use anyhow::{Context, Result};
use patch::{Package, Trust};
use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use zymase_pass::libraries::source_rules;

/// `command` makes rustc's command line from the arguments. Returns `None` if the crate has no rules.
pub fn compile(arguments: &Arguments, command: impl Fn(&[OsString]) -> Command) -> Result<Option<ExitCode>> {
    let [name, version, folder] = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION", "CARGO_MANIFEST_DIR"].map(env::var);
    let (Some((rules, tested)), Some(root)) = (source_rules(&name.unwrap_or_default()), arguments.source_file()) else {
        return Ok(None);
    };
    let (folder, absolute_root) = (PathBuf::from(folder?), path::absolute(root)?);
    let Ok(inner_root) = absolute_root.strip_prefix(&folder) else { return Ok(None) };
    let (version, verifies) = (version?, Settings::from_env()?.tuning.verify_each);
    let needs_every_rule = verifies && tested.last() == Some(&&*version);
    let package = Package { folder: &folder, root: inner_root, rules, needs_every_rule };
    // The folder as rustc would have known it, which is relative in a workspace.
    let known_as = Path::new(root).ancestors().nth(inner_root.components().count()).unwrap_or(&folder);

    let first = if tested.contains(&version.as_str()) { Trust::Tested } else { Trust::Checked };
    for trust in [first, Trust::Refused] {
        let copy = tempfile::tempdir().context("cannot create a temporary folder")?;
        if !package.copy(copy.path(), trust).with_context(|| format!("cannot add rules to {}", folder.display()))? {
            break;
        }
        let mut command = command(&arguments.replacing(root, &copy.path().join(inner_root)));
        command.arg(format!(
            "--remap-path-prefix={}={}",
            copy.path().display(),
            arguments.remapped(known_as).display()
        ));
        if arguments.values("--cap-lints").next().is_none() {
            command.arg("--cap-lints=allow");
        }
        if let Some(code) = run(&mut command, trust == Trust::Refused || (trust == Trust::Tested && verifies))? {
            if let Some(path) = arguments.output_file("", "d").filter(|path| path.exists()) {
                dep_info::name_originals(&path, copy.path(), known_as)?;
            }
            return Ok(Some(code));
        }
    }
    Ok(None)
}

/// Returns `None`, and prints nothing, if rustc rejects the code and this was not the last try.
fn run(command: &mut Command, is_last: bool) -> Result<Option<ExitCode>> {
    let mut child = command.stderr(Stdio::piped()).spawn().with_context(|| cannot_run(command))?;
    let (mut held, mut is_final) = (Vec::new(), is_last);
    for line in BufReader::new(child.stderr.take().context("rustc has no standard error")?).split(b'\n') {
        let line = line?;
        // Cargo starts on the crate's dependents when it hears of the metadata, which rustc writes after its checks.
        is_final |= line.ends_with(br#""emit":"metadata"}"#);
        held.extend(line.into_iter().chain([b'\n']));
        if is_final {
            io::stderr().write_all(&std::mem::take(&mut held))?;
        }
    }
    let status = child.wait()?;
    if status.code() == Some(1) && !is_final {
        return Ok(None);
    }
    io::stderr().write_all(&held)?;
    Ok(Some(exit_code(status)))
}
