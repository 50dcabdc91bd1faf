//! Tells cargo that a program with derivatives depends on this tool and its settings.

use crate::system::cache::write_atomically;
use crate::system::settings::TRACKED;
use anyhow::{Context, Result};
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

/// Cargo takes the files from the first rule of rustc's dependency file, and the variables from its comments.
pub fn add_tool_and_settings(path: &Path) -> Result<()> {
    let original = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let tool = env::current_exe()?.to_string_lossy().replace(' ', "\\ ");
    let mut text = original.replacen('\n', &format!(" {tool}\n"), 1);
    for name in TRACKED {
        let value = env::var(name).map(|value| format!("={}", value.replace('\\', "\\\\").replace('\n', "\\n")));
        writeln!(text, "# env-dep:{name}{}", value.unwrap_or_default())?;
    }
    write_atomically(path, text.as_bytes())
}
