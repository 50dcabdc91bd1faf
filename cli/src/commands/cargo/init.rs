//! `cargo ad init`: makes plain cargo build as `cargo ad` does.

use crate::commands::roles::{ROLES, Role, is_this_tool, tool_path};
use crate::system::cache::write_atomically;
use crate::system::process::program_on_path;
use crate::system::toolchain;
use anyhow::{Context, Result, bail};
use std::path::Path;
use std::process::ExitCode;
use std::{fs, io};
use toml_edit::{DocumentMut, Item, TableLike, table, value};

pub fn run() -> Result<ExitCode> {
    let folder = toolchain::workspace_manifest()?.with_file_name(".cargo");
    // Cargo reads only the older name when both exist.
    let path = Some(folder.join("config")).filter(|path| path.is_file()).unwrap_or(folder.join("config.toml"));
    let original = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let merged =
        merge(&original, &portable_tool_name()?).with_context(|| format!("cannot update {}", path.display()))?;
    if merged == original {
        eprintln!("{} is already set up", path.display());
    } else {
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        write_atomically(&path, merged.as_bytes())?;
        eprintln!("Wrote {}: plain cargo now fills in derivatives here", path.display());
    }
    Ok(ExitCode::SUCCESS)
}

/// The bare name if that finds this very program, so that the file can be committed.
fn portable_tool_name() -> Result<String> {
    let (tool, found) = (tool_path()?, program_on_path("cargo-ad").and_then(|path| path.canonicalize().ok()));
    Ok(if found.is_some_and(|found| found == Path::new(&tool)) { "cargo-ad".into() } else { tool })
}

/// Keeps all else in the file, comments and layout included. A program that is displaced still runs, behind the tool.
fn merge(config: &str, tool: &str) -> Result<String> {
    let mut document: DocumentMut = config.parse()?;
    for Role { key, inner, .. } in ROLES {
        let build = section(&mut document, "build")?;
        let entry = build.entry(key).or_insert(value(tool));
        let Some(previous) = entry.as_str().map(String::from) else { bail!("`build.{key}` is not a string") };
        let decor = entry.as_value().map(|old| old.decor().clone()).unwrap_or_default();
        *entry = value(tool);
        if let Some(new) = entry.as_value_mut() {
            *new.decor_mut() = decor;
        }
        if !previous.is_empty() && !is_this_tool(&previous) && previous != tool {
            section(&mut document, "env")?.insert(inner, as_variable(&previous));
        }
    }
    Ok(document.to_string())
}

fn section<'a>(document: &'a mut DocumentMut, name: &str) -> Result<&'a mut dyn TableLike> {
    document.entry(name).or_insert(table()).as_table_like_mut().with_context(|| format!("`{name}` is not a table"))
}

/// A relative path stays relative to the file.
fn as_variable(program: &str) -> Item {
    if program.contains('/') && !program.starts_with('/') {
        value(toml_edit::InlineTable::from_iter([
            ("value", toml_edit::Value::from(program)),
            ("relative", true.into()),
        ]))
    } else {
        value(program)
    }
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn keeps_what_was_there_and_is_idempotent() {
        let original =
            "# mine\n[build]\njobs = 3 # few\nrustc-wrapper = \"sccache\" # fast\n\n[alias]\nx = \"check\"\n";
        let merged = merge(original, "cargo-ad").unwrap();
        for kept in ["# mine", "jobs = 3 # few", "\"cargo-ad\" # fast", "x = \"check\"", "WRAPPER = \"sccache\""] {
            assert!(merged.contains(kept), "{kept} is missing from:\n{merged}");
        }
        assert_eq!(merge(&merged, "cargo-ad").unwrap(), merged);
    }

    #[test]
    fn a_path_stays_text() {
        let tool = "/a b/it's \"here\"\\/cargo-ad";
        let merged: toml_edit::DocumentMut = merge("build.jobs = 1", tool).unwrap().parse().unwrap();
        assert_eq!(merged["build"]["rustc-wrapper"].as_str(), Some(tool));
    }

    #[test]
    fn refuses_what_it_cannot_keep() {
        assert!(merge("build = 3", "cargo-ad").is_err());
        assert!(merge("[build", "cargo-ad").is_err());
    }
}
