//! Tells cargo what else a crate depends on. Cargo takes the files from the first rule of rustc's dependency file, and
//! the variables from its comments.

use crate::system::cache::write_atomically;
use crate::system::settings::TRACKED;
use anyhow::{Context, Result};
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn escaped(path: &Path) -> String {
    path.to_string_lossy().replace(' ', "\\ ")
}

fn read_with_tool(path: &Path) -> Result<String> {
    let original = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(original.replacen('\n', &format!(" {}\n", escaped(&env::current_exe()?)), 1))
}

/// For a program with derivatives.
pub fn add_tool_and_settings(path: &Path) -> Result<()> {
    let mut text = read_with_tool(path)?;
    for name in TRACKED {
        let value = env::var(name).map(|value| format!("={}", value.replace('\\', "\\\\").replace('\n', "\\n")));
        writeln!(text, "# env-dep:{name}{}", value.unwrap_or_default())?;
    }
    write_atomically(path, text.as_bytes())
}

/// For a crate that was compiled from a `copy` with rules. The tool stands for the files that the `original` lacks.
pub fn name_originals(path: &Path, copy: &Path, original: &Path) -> Result<()> {
    let [copy, original] = [copy, original].map(|folder| escaped(&folder.join("")));
    let ours = regex_lite::Regex::new(&format!(r" ?{}\S*/zymase_rules/\w+\.rs(:$)?", regex_lite::escape(&copy)))?;
    let lines: Vec<String> =
        read_with_tool(path)?.lines().map(|line| ours.replace_all(line, "").replace(&copy, &original)).collect();
    write_atomically(path, (lines.join("\n") + "\n").as_bytes())
}
