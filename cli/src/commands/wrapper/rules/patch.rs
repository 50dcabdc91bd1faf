//! Makes a copy of a package's sources that has our rules in it. Whatever does not change is a link to the original.

use super::attributes::{RuleFile, refusal};
use super::items::{Fields, functions, tokens};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;
use zymase_pass::libraries::Sources;

/// The folder and the module of the files that rules share.
const SHARED: &str = "zymase_rules";

#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Tested,
    /// Each formula's value is compared with the crate's.
    Checked,
    /// The functions that need a rule refuse active values.
    Refused,
}

pub struct Package<'a> {
    pub folder: &'a Path,
    /// Such as `src/lib.rs`.
    pub root: &'a Path,
    pub rules: &'a Sources,
    /// It is an error if a rule is for none of its functions.
    pub needs_every_rule: bool,
}

impl Package<'_> {
    /// Writes the copy into the empty folder `to`. Returns false if no rule is for any of its functions.
    pub fn copy(&self, to: &Path, trust: Trust) -> Result<bool> {
        let name = |path: &'static str| path.rsplit('/').next().unwrap_or(path);
        let files = self.rules.files.iter().map(|&(path, text)| RuleFile::parse(name(path), text));
        let files = files.collect::<Result<Vec<_>>>()?;
        let (sources, mut changed) = (self.root.parent().unwrap_or(Path::new("")), BTreeMap::new());
        let shared = to.join(sources).join(SHARED);
        let mut unused: BTreeSet<&str> = files.iter().flat_map(|file| &file.rules).map(|rule| &*rule.of).collect();
        for entry in WalkDir::new(self.folder.join(sources)).follow_links(true) {
            let path = entry?.into_path();
            if path.extension().is_some_and(|it| it == "rs") {
                let text = with_rules(&path, &read(&path)?, &files, &shared, trust, &mut unused)?;
                changed.extend(text.and_then(|text| Some((path.strip_prefix(self.folder).ok()?.to_owned(), text))));
            }
        }
        ensure!(
            unused.is_empty() || !self.needs_every_rule,
            "a bug in Zymase: it has none of the functions {unused:?}"
        );
        if changed.is_empty() {
            return Ok(false);
        }
        let mut root = changed.remove(self.root).map_or_else(|| read(&self.folder.join(self.root)), Ok)?;
        write!(root, "\n#[allow(dead_code)]\n#[path = {:?}]\nmod {SHARED};\n", shared.join("mod.rs"))?;
        changed.insert(self.root.to_owned(), root);
        mirror(self.folder, to, Path::new(""), &changed)?;

        fs::create_dir(&shared)?;
        let mut index = format!("const IS_TESTED: bool = {};\n", trust == Trust::Tested);
        for (file, &(path, _)) in files.iter().zip(self.rules.files) {
            if file.has_attributes() {
                fs::write(shared.join(&file.module).with_extension("rs"), &file.text)?;
            } else if trust != Trust::Refused || name(path) == "attach" {
                fs::write(shared.join(name(path)).with_extension("rs"), &file.text)?;
                writeln!(index, "pub mod {};", name(path))?;
            }
        }
        fs::write(shared.join("mod.rs"), index)?;
        Ok(true)
    }
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// `None` if no rule is for this file. Each file of rules becomes a module of the files that it is for, so it sees what
/// is private to them.
fn with_rules(
    path: &Path,
    source: &str,
    files: &[RuleFile],
    shared: &Path,
    trust: Trust,
    unused: &mut BTreeSet<&str>,
) -> Result<Option<String>> {
    let module = if path.ends_with("mod.rs") { path.parent().and_then(Path::file_name) } else { path.file_stem() };
    let module = module.unwrap_or_default().to_string_lossy();
    let may_have = |of: &str| of.split("::").all(|word| word == module || source.contains(word));
    if !files.iter().flat_map(|file| file.rules.iter().chain(&file.fields)).any(|it| may_have(&it.of)) {
        return Ok(None);
    }
    // rustc will say what is wrong with it, if it is part of the crate.
    let Ok(all) = source.parse().map(tokens) else { return Ok(None) };
    let (functions, mut insertions) = (functions(&all, &module), Vec::new());
    for file in files {
        let before = insertions.len();
        for rule in &file.rules {
            for function in functions.iter().filter(|function| function.path == rule.of) {
                unused.remove(&*rule.of);
                let [start, end] =
                    if trust == Trust::Refused { refusal(function) } else { rule.around(&file.module, function) };
                // Of two rules for one function, the first goes around the second.
                insertions.push((function.body.start, start));
                insertions.insert(0, (function.body.end, end));
            }
        }
        if trust == Trust::Refused {
            continue;
        }
        for field in &file.fields {
            let (mut places, name) = (Fields::default(), format!("zymase_{}", field.item.to_lowercase()));
            places.add(&all, &field.of);
            // In another file, the name is that of something else, such as an enum's variant.
            if places.definitions.is_empty() {
                continue;
            }
            insertions
                .extend(places.definitions.iter().map(|&at| (at, format!("{name}: {}::{},", file.module, field.item))));
            insertions.extend(places.expressions.iter().map(|&at| (at, format!("{name}: Default::default(),"))));
        }
        if insertions.len() > before {
            let mount = format!(
                "\n#[allow(dead_code)]\n#[path = {:?}]\npub(crate) mod {};\n",
                shared.join(&file.module).with_extension("rs"),
                file.module
            );
            insertions.push((source.len(), mount));
        }
    }
    insertions.sort_by_key(|insertion| insertion.0);
    let mut text = source.to_owned();
    insertions.iter().rev().for_each(|(at, insertion)| text.insert_str(*at, insertion));
    Ok((!insertions.is_empty()).then_some(text))
}

fn mirror(from: &Path, to: &Path, folder: &Path, changed: &BTreeMap<PathBuf, String>) -> Result<()> {
    for entry in fs::read_dir(from.join(folder))? {
        let path = folder.join(entry?.file_name());
        if let Some(text) = changed.get(&path) {
            fs::write(to.join(path), text)?;
        } else if changed.keys().any(|file| file.starts_with(&path)) {
            fs::create_dir(to.join(&path))?;
            mirror(from, to, &path, changed)?;
        } else {
            symlink(from.join(&path), to.join(&path))?;
        }
    }
    Ok(())
}
