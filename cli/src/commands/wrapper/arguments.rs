//! Questions about a command line of rustc or rustdoc.

use crate::messages::Format;
use crate::system::profile::Profile;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

pub struct Arguments(Vec<String>);

impl Arguments {
    pub fn new(original: &[OsString]) -> Result<Self> {
        let mut words = Vec::new();
        for word in original.iter().map(|word| word.to_string_lossy()) {
            if let Some(path) = word.strip_prefix('@') {
                let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
                words.extend(text.lines().map(String::from));
            } else {
                words.push(word.into_owned());
            }
        }
        Ok(Self(words))
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    /// The values of `--flag value`, `--flag=value`, `-F value` or `-Fvalue`, in order.
    pub fn values<'a>(&'a self, flag: &'static str) -> impl Iterator<Item = &'a str> {
        self.0.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(flag)? {
            "" => self.0.get(index + 1).map(String::as_str),
            rest if flag.starts_with("--") => rest.strip_prefix('='),
            rest => Some(rest),
        })
    }

    fn lists(&self, flag: &'static str) -> impl Iterator<Item = &str> {
        self.values(flag).flat_map(|list| list.split(','))
    }

    pub fn codegen_option(&self, name: &str) -> Option<&str> {
        let options = self.values("-C").chain(self.values("--codegen")).filter_map(|option| option.split_once('='));
        options.filter(|(key, _)| key.replace('_', "-") == name).map(|(_, value)| value).last()
    }

    pub fn profile(&self) -> Profile {
        let opt_level = match self.codegen_option("opt-level") {
            Some(level) => level.parse().unwrap_or(2),
            None if self.has("-O") => 3,
            None => 0,
        };
        let debug_info = self.codegen_option("debuginfo").map_or(self.has("-g"), |it| !["0", "none"].contains(&it));
        Profile { opt_level, debug_info }
    }

    pub fn message_format(&self) -> Format {
        let asks_for = |option| self.lists("--json").any(|it| it == option);
        let format = self.values("--error-format").last();
        Format {
            json: format == Some("json"),
            color: asks_for("diagnostic-rendered-ansi"),
            short: asks_for("diagnostic-short") || format == Some("short"),
            width: self.values("--diagnostic-width").last().and_then(|width| width.parse().ok()),
        }
    }

    pub fn compiles(&self, crate_name: &str) -> bool {
        self.values("--crate-name").any(|name| name == crate_name)
    }

    /// The crate's root.
    pub fn source_file(&self) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|word| word.ends_with(".rs") && !word.starts_with('-'))
    }

    pub fn replacing(&self, old: &str, new: &Path) -> Vec<OsString> {
        self.0.iter().map(|word| if word == old { new.into() } else { word.into() }).collect()
    }

    /// What the user's `--remap-path-prefix` makes of a path.
    pub fn remapped(&self, path: &Path) -> PathBuf {
        let mappings = self.values("--remap-path-prefix").filter_map(|mapping| mapping.rsplit_once('='));
        let mapped = mappings.filter_map(|(from, to)| Some(Path::new(to).join(path.strip_prefix(from).ok()?)));
        mapped.last().unwrap_or(path.to_owned())
    }

    /// False for `cargo check`, for cargo's questions, and for the probes of build scripts.
    pub fn generates_code(&self) -> bool {
        self.lists("--emit").any(|kind| kind == "link")
            && self.values("--print").all(|it| it.contains("link") || it.contains("libs"))
    }

    pub fn targets_this_machine(&self) -> bool {
        self.values("--target").all(|target| target.starts_with("x86_64-") && target.contains("-linux-"))
    }

    pub fn makes_rlib(&self) -> bool {
        self.lists("--crate-type").any(is_rlib)
    }

    pub fn makes_static_library(&self) -> bool {
        self.lists("--crate-type").any(|kind| kind == "staticlib")
    }

    pub fn links(&self) -> bool {
        self.has("--test") || !self.makes_rlib() || !self.lists("--crate-type").all(is_rlib)
    }

    pub fn output_file(&self, prefix: &str, extension: &str) -> Option<PathBuf> {
        let (folder, name) = (self.values("--out-dir").last()?, self.values("--crate-name").last()?);
        let suffix = self.codegen_option("extra-filename").unwrap_or_default();
        Some(Path::new(folder).join(format!("{prefix}{name}{suffix}.{extension}")))
    }

    /// Such as `target/release`.
    pub fn profile_folder(&self) -> &Path {
        let dependencies = self.values("-L").filter_map(|path| path.strip_prefix("dependency="));
        let output = self.values("--out-dir").last();
        let found = output.into_iter().chain(dependencies).find_map(|folder| profile_folder_of(Path::new(folder)));
        found.or(output.map(Path::new)).unwrap_or(Path::new("."))
    }
}

/// Until cargo 1.100, crates share `PROFILE/deps`. From then on, each has its own `PROFILE/build/PACKAGE/HASH/out`.
fn profile_folder_of(crates: &Path) -> Option<&Path> {
    let build = crates.ancestors().nth(3).filter(|build| build.ends_with("build") && crates.ends_with("out"));
    build.or(crates.ends_with("deps").then_some(crates))?.parent()
}

fn is_rlib(crate_type: &str) -> bool {
    crate_type == "lib" || crate_type == "rlib"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::new(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn the_last_codegen_option_wins_in_any_spelling() {
        let profile = parse("-C opt-level=3 -C debuginfo=2 -Copt_level=s -Cdebuginfo=none").profile();
        assert_eq!((profile.opt_level, profile.debug_info), (2, false));
    }

    #[test]
    fn only_real_builds_generate_code() {
        assert!(parse("--emit=dep-info,metadata,link").generates_code());
        assert!(!parse("--emit=dep-info,metadata").generates_code());
        assert!(!parse("- --print=file-names --crate-type bin").generates_code());
    }

    #[test]
    fn the_profile_folder_is_found_in_both_of_cargos_layouts() {
        for line in [
            "--out-dir /build/t/debug/deps -L dependency=/build/t/debug/deps",
            "--out-dir /build/t/debug/build/a-1f -L dependency=/build/t/debug/deps",
            "--out-dir /build/t/debug/examples -L dependency=/build/t/debug/deps -L dependency=/host/debug/deps",
            "--out-dir /build/t/debug/build/a/1f/out",
            "--out-dir /build/t/debug/build/deps/1f/out -L dependency=/host/debug/build/macros/2e/out",
            "--test src/lib.rs -L dependency=/build/t/debug/build/a/1f/out -L dependency=/build/t/debug/build/b/2e/out",
        ] {
            assert_eq!(parse(line).profile_folder(), Path::new("/build/t/debug"), "{line}");
        }
    }

    #[test]
    fn all_but_plain_libraries_link() {
        assert!(!parse("--crate-type lib").links());
        assert!(parse("--crate-type rlib --crate-type cdylib").links());
        assert!(parse("--test").links());
    }
}
