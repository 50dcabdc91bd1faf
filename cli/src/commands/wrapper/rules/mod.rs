//! Compiles a crate that has rules from a copy of its sources. The originals are not touched.
//!
//! Our own rules are attached to the copy's functions, since only rustc can instantiate a generic rule, and only before
//! it inlines the function. A user's rule is compiled with the user's crate, and its function only gets a mark.

mod attributes;
mod copy;
mod items;
mod marks;
mod patch;

use super::compiler::{Attempt, Compiler};
use super::declared::Names;
use super::dep_info;
use crate::system::settings::Settings;
use anyhow::{Context, Result};
use copy::Package;
use marks::Reach;
use patch::{Library, Trust};
use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use zymase_pass::libraries::source_rules;

/// `command` makes rustc's command line from the arguments. Returns `None` if the originals are to be compiled.
pub fn compile(compiler: &Compiler<'_>, command: impl Fn(&[OsString]) -> Command) -> Result<Option<ExitCode>> {
    let (arguments, verifies) = (compiler.arguments, Settings::from_env()?.tuning.verify_each);
    let [name, version, folder] =
        ["CARGO_PKG_NAME", "CARGO_PKG_VERSION", "CARGO_MANIFEST_DIR"].map(|it| env::var(it).unwrap_or_default());
    let is_library = arguments.makes_rlib() || arguments.compiles(&name.replace('-', "_"));
    let own_rules = source_rules(&name).filter(|_| is_library);
    let marked = match arguments.output_file("lib", "rlib").filter(|_| arguments.makes_rlib()) {
        Some(rlib) => compiler.declared.take_for(&rlib)?,
        None => Names::new(),
    };
    let Some(root) = arguments.source_file().filter(|_| own_rules.is_some() || !marked.is_empty()) else {
        return Ok(None);
    };
    let (folder, absolute_root) = (PathBuf::from(folder), path::absolute(root)?);
    let Ok(inner_root) = absolute_root.strip_prefix(&folder) else { return Ok(None) };
    let package = Package::read(&folder, inner_root)?;
    // The folder as rustc would have known it, which is relative in a workspace.
    let known_as = Path::new(root).ancestors().nth(inner_root.components().count()).unwrap_or(&folder);

    let tested = own_rules.map_or(&[][..], |it| it.1);
    let library =
        own_rules.map(|(rules, _)| Library { rules, needs_every_rule: verifies && tested.last() == Some(&&*version) });
    let first = if tested.contains(&version.as_str()) { Trust::Tested } else { Trust::Checked };
    // A function that gets no mark is an error at the link, if a rule is for it.
    let mut markings = Vec::from(
        [Reach::Everywhere, Reach::NotIntoInvocations, Reach::Nowhere].map(|it| marks::changes(&package, &marked, it)),
    );
    markings.dedup();

    for trust in [first, Trust::Refused] {
        for marking in &markings {
            let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
            let (copy, mut changes) = (package.place_in(scratch.path()), marking.clone());
            let failure = || format!("cannot add rules to {}", folder.display());
            let added = library.as_ref().map(|library| library.add(&package, trust, &copy, &mut changes));
            let has_own_rules = added.transpose().with_context(failure)? == Some(true);
            if changes.is_empty() {
                return Ok(None);
            }
            package.copy(scratch.path(), &changes).with_context(failure)?;

            let mut command = command(&arguments.replacing(root, &copy.join(inner_root)));
            command.arg(format!("--remap-path-prefix={}={}", copy.display(), arguments.remapped(known_as).display()));
            if arguments.values("--cap-lints").next().is_none() {
                // The crate may forbid unsafe code, which a mark is.
                command.arg(if has_own_rules { "--cap-lints=allow" } else { "--cap-lints=warn" });
            }
            let is_last = marking.is_empty() && (trust == Trust::Refused || (trust == Trust::Tested && verifies));
            if let Some(code) = compiler.run(&mut command, if is_last { Attempt::Last } else { Attempt::Tentative })? {
                if let Some(path) = arguments.output_file("", "d").filter(|path| path.exists()) {
                    dep_info::name_originals(&path, &copy, known_as)?;
                }
                return Ok(Some(code));
            }
        }
    }
    Ok(None)
}
