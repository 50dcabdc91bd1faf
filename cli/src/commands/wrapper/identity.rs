//! Makes `rustc -vV` describe a compiler of our own.
//!
//! Cargo hashes that text into every file name. So our bitcode stays apart from what plain cargo built in the same
//! folder, and neither is taken for the other or replaces it.

use crate::system::process::output_of;
use crate::system::version;
use anyhow::Result;
use std::fs;
use std::io::{self, Write};
use std::os::unix::process::parent_id;
use std::process::{Command, ExitCode};
use xxhash_rust::xxh3::xxh3_64;
use zymase_pass::libraries::ALL;

pub fn print(rustc: &mut Command) -> Result<ExitCode> {
    let description = output_of(rustc)?;
    // Build scripts ask too, and some fail on a channel that they don't know.
    let description = if is_asked_by_cargo() { with_own_channel(&description) } else { description };
    // A crate that was built before it had rules has nothing else to say that it is stale.
    let files = ALL.iter().flat_map(|library| library.sources).flat_map(|sources| sources.files);
    let rules = xxh3_64(String::from_iter(files.map(|file| file.1)).as_bytes());
    writeln!(io::stdout(), "{description}\nzymase: {} {rules:016x}", version::TOOL)?;
    Ok(ExitCode::SUCCESS)
}

/// Older cargos set no variable that would tell, and a distribution may add to the program's name.
pub fn is_asked_by_cargo() -> bool {
    let parent = fs::read_link(format!("/proc/{}/exe", parent_id())).unwrap_or_default();
    parent.file_name().is_some_and(|name| name.to_string_lossy().contains("cargo"))
}

/// Of a nightly or a beta, cargo hashes only the channel and the host.
fn with_own_channel(description: &str) -> String {
    let rename =
        |line: &str| if line.starts_with("release: ") { line.replacen('-', "-zymase-", 1) } else { line.to_owned() };
    description.lines().map(rename).collect::<Vec<_>>().join("\n")
}
