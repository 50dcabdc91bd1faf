//! Puts our own rules into a package's sources.

use super::attributes::{RuleFile, refusal};
use super::copy::{Changes, Package};
use super::items::{Fields, functions};
use crate::commands::wrapper::tokens::tokens;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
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

pub struct Library {
    pub rules: &'static Sources,
    /// It is an error if a rule is for none of the package's functions.
    pub needs_every_rule: bool,
}

impl Library {
    /// Adds to `changes`, which are for a copy in `to`. Returns false if no rule is for any of the package's functions.
    pub fn add(&self, package: &Package, trust: Trust, to: &Path, changes: &mut Changes) -> Result<bool> {
        let name = |path: &'static str| path.rsplit('/').next().unwrap_or(path);
        let files = self.rules.files.iter().map(|&(path, text)| RuleFile::parse(name(path), text));
        let files = files.collect::<Result<Vec<_>>>()?;
        let (shared, mut has_rules) = (package.root.with_file_name(SHARED), false);
        let mut unused: BTreeSet<&str> = files.iter().flat_map(|file| &file.rules).map(|rule| &*rule.of).collect();
        for (path, original) in &package.sources {
            let source = changes.get(path).unwrap_or(original);
            if let Some(text) = with_rules(path, source, &files, &to.join(&shared), trust, &mut unused)? {
                changes.insert(path.clone(), text);
                has_rules = true;
            }
        }
        ensure!(
            unused.is_empty() || !self.needs_every_rule,
            "a bug in Zymase: it has none of the functions {unused:?}"
        );
        if !has_rules {
            return Ok(false);
        }
        let root = changes.entry(package.root.clone()).or_insert_with(|| package.sources[&package.root].clone());
        write!(root, "\n#[allow(dead_code)]\n#[path = {:?}]\nmod {SHARED};\n", to.join(&shared).join("mod.rs"))?;

        let mut index = format!("const IS_TESTED: bool = {};\n", trust == Trust::Tested);
        for (file, &(path, _)) in files.into_iter().zip(self.rules.files) {
            if file.has_attributes() {
                changes.insert(shared.join(&file.module).with_extension("rs"), file.text);
            } else if trust != Trust::Refused || name(path) == "attach" {
                changes.insert(shared.join(name(path)).with_extension("rs"), file.text);
                writeln!(index, "pub mod {};", name(path))?;
            }
        }
        changes.insert(shared.join("mod.rs"), index);
        Ok(true)
    }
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
