//! The functions of other crates that a build's sources have rules for, with `#[rule(of = PATH)]`.
//!
//! Those crates are compiled before the rules are, so the rules are looked for in the text. That can only be a guess,
//! and nothing here fails: the linker refuses each rule whose function has been missed.

mod packages;
mod paths;

use super::identity::is_asked_by_cargo;
use crate::system::cache::write_atomically;
use anyhow::Result;
use packages::{Cargo, Workspace};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use zymase_core::report::diagnostic::Frame;

pub type Names = BTreeSet<String>;

/// The extension of the file beside an rlib that lists the functions which were marked in it.
const RECORD: &str = "zymase-marks";

#[derive(Default, Serialize, Deserialize)]
pub struct Declared {
    /// By the name of their crate.
    functions: BTreeMap<String, Names>,
    /// The libraries that have such rules, each with the place of one.
    libraries: BTreeMap<String, Frame>,
}

/// Makes cargo, which is about to run with these arguments, compile again each crate that has got a new rule.
pub fn forget_crates_without_their_rules(arguments: &[OsString]) {
    let Some(workspace) = Workspace::of(&Cargo { folder: ".".into(), arguments: arguments.to_vec() }) else { return };
    let declared = Declared::of(&workspace);
    if !declared.functions.is_empty() {
        // With `--target`, the profiles are one level down.
        for folder in folders_in(workspace.build_folder()) {
            folders_in(&folder).chain([folder.clone()]).for_each(|profile| drop(declared.forget_stale(&profile)));
        }
    }
}

impl Declared {
    /// For a wrapper. The first that each run of cargo starts leaves its answer in the profile's folder.
    pub fn for_this_build(profile_folder: &Path) -> Self {
        let process = PathBuf::from(format!("/proc/{}", parent_id()));
        let Some(run) = start_of(&process).filter(|_| is_asked_by_cargo()) else { return Self::default() };
        let memo = profile_folder.join("zymase-rules.json");
        let known = fs::read(&memo).ok().and_then(|json| serde_json::from_slice::<(String, Self)>(&json).ok());
        if let Some((_, declared)) = known.filter(|known| known.0 == run) {
            return declared;
        }
        let words = fs::read(process.join("cmdline")).unwrap_or_default();
        let arguments = words.split(|&byte| byte == 0).map(|word| OsStr::from_bytes(word).to_owned()).collect();
        let workspace = Workspace::of(&Cargo { folder: process.join("cwd"), arguments });
        let declared = workspace.as_ref().map(Self::of).unwrap_or_default();
        _ = serde_json::to_vec(&(run, &declared)).map(|json| write_atomically(&memo, &json));
        declared
    }

    fn of(workspace: &Workspace) -> Self {
        let mut declared = Self::default();
        for package in workspace.users() {
            for rule in paths::find(&package.sources(), &package.crates()) {
                declared.functions.entry(rule.of_crate).or_default().insert(rule.function);
                if let Some(library) = package.library_with(Path::new(&rule.place.file)) {
                    declared.libraries.entry(library).or_insert(rule.place);
                }
            }
        }
        declared
    }

    /// The functions to mark in the crate that is about to be compiled to `rlib`. They are recorded beside it.
    pub fn take_for(&self, rlib: &Path) -> Result<Names> {
        let names = crate_of(rlib).and_then(|name| self.functions.get(name)).cloned().unwrap_or_default();
        let record = rlib.with_extension(RECORD);
        if !names.is_empty() || record.exists() {
            write_atomically(&record, &serde_json::to_vec(&names)?)?;
        }
        Ok(names)
    }

    /// The place of a rule that this library has.
    pub fn rule_in(&self, rlib: &Path) -> Option<&Frame> {
        self.libraries.get(crate_of(rlib)?)
    }

    /// Deletes each of our rlibs that lacks a mark, and returns their crates' names. Cargo takes the sources of a
    /// registry's crate never to change, but it does compile a crate whose output is missing.
    pub fn forget_stale(&self, profile_folder: &Path) -> Names {
        let own_folders = folders_in(&profile_folder.join("build")).flat_map(|package| folders_in(&package));
        let folders = own_folders.map(|it| it.join("out")).chain([profile_folder.join("deps")]);
        let files = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let forget = |rlib: PathBuf| {
            let (name, wanted) = self.functions.get_key_value(crate_of(&rlib)?)?;
            let record = fs::read(rlib.with_extension(RECORD)).unwrap_or_default();
            let marked: Names = serde_json::from_slice(&record).unwrap_or_default();
            (!wanted.is_subset(&marked) && fs::remove_file(rlib).is_ok()).then(|| name.clone())
        };
        // Plain cargo's rlibs have no profile beside them.
        let profiles = files.filter(|file| file.extension().is_some_and(|it| it == "zymase"));
        profiles.map(|profile| profile.with_extension("rlib")).filter_map(forget).collect()
    }
}

fn crate_of(rlib: &Path) -> Option<&str> {
    rlib.file_stem()?.to_str()?.strip_prefix("lib")?.split('-').next()
}

fn folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|it| !it.is_file())).map(|entry| entry.path())
}

/// What tells a process from all others: its number, when it started, and in which boot.
fn start_of(process: &Path) -> Option<String> {
    let (status, boot) =
        (fs::read_to_string(process.join("stat")).ok()?, fs::read_to_string("/proc/sys/kernel/random/boot_id"));
    let ticks = status.rsplit_once(')')?.1.split_whitespace().nth(19)?;
    Some(format!("{} {ticks} {}", process.display(), boot.unwrap_or_default().trim()))
}
