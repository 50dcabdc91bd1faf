//! The packages of a build that depend on `zymase`, and their sources.

use crate::commands::wrapper::arguments::Arguments;
use crate::system::process::output_of;
use crate::system::toolchain;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// A run of cargo.
pub struct Cargo {
    pub folder: PathBuf,
    pub arguments: Vec<OsString>,
}

/// A part of what `cargo metadata` prints.
#[derive(Deserialize)]
pub struct Workspace {
    packages: Vec<Package>,
    workspace_root: PathBuf,
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct Package {
    name: String,
    dependencies: Vec<Dependency>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    rename: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

impl Workspace {
    /// `None` if cargo cannot read it, as the build itself will report.
    pub fn of(cargo: &Cargo) -> Option<Self> {
        let own = cargo.arguments.split(|word| word == "--").next()?;
        let arguments = Arguments::new(own).ok()?;
        let installed = arguments.values("--path").last().map(|folder| Path::new(folder).join("Cargo.toml"));
        let manifest = arguments.values("--manifest-path").last().map(PathBuf::from).or(installed);
        let ask = |flags: &[&str]| {
            let mut command = toolchain::cargo();
            command.current_dir(&cargo.folder).args(["metadata", "--format-version=1"]).args(flags);
            command.args(manifest.iter().flat_map(|path| [Path::new("--manifest-path"), path]));
            command.args(arguments.values("--config").flat_map(|setting| ["--config", setting]));
            command.envs(arguments.values("--target-dir").map(|folder| ("CARGO_TARGET_DIR", folder)));
            serde_json::from_str::<Self>(&output_of(&mut command).ok()?).ok()
        };
        let members = ask(&["--no-deps", "--offline"])?;
        if !members.has_other_users() {
            return Some(members);
        }
        // The whole graph takes longer, and needs packages that the build itself may not have downloaded.
        let graph = |more: &[&str]| ask(&[&["--locked", "--filter-platform=x86_64-unknown-linux-gnu"], more].concat());
        let may_download = !arguments.has("--offline") && !arguments.has("--frozen");
        let all =
            graph(&["--offline", "--all-features"]).or_else(|| may_download.then(|| graph(&["--all-features"]))?);
        all.or_else(|| graph(&["--offline"])).or(Some(members))
    }

    /// Whether the lock file has a package that depends on `zymase` and is no member.
    fn has_other_users(&self) -> bool {
        let lock = fs::read_to_string(self.workspace_root.join("Cargo.lock")).unwrap_or_default();
        let is_user = |entry: &&str| entry.contains("\n \"zymase\",") || entry.contains("\n \"zymase ");
        let is_member =
            |entry: &str| self.packages.iter().any(|it| entry.contains(&format!("\nname = \"{}\"", it.name)));
        !lock.split("[[package]]").filter(is_user).all(is_member)
    }

    pub fn build_folder(&self) -> &Path {
        self.build_directory.as_ref().unwrap_or(&self.target_directory)
    }

    pub fn users(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| package.dependencies.iter().any(|it| it.name == "zymase"))
    }
}

impl Package {
    /// The crates that its code can name, by those names.
    pub fn crates(&self) -> BTreeMap<String, String> {
        let dependencies = self.dependencies.iter().map(|it| (it.rename.as_ref().unwrap_or(&it.name), &it.name));
        let all = dependencies.chain(self.library().map(|it| (&it.name, &it.name)));
        all.map(|(known_as, name)| (known_as.replace('-', "_"), name.replace('-', "_"))).collect()
    }

    fn library(&self) -> Option<&Target> {
        self.targets.iter().find(|target| target.kind.iter().any(|kind| kind == "lib" || kind == "rlib"))
    }

    /// The name of its library, if this file may be part of that.
    pub fn library_with(&self, file: &Path) -> Option<String> {
        let library = self.library()?;
        file.starts_with(library.src_path.parent()?).then(|| library.name.replace('-', "_"))
    }

    /// The Rust files beside and below the roots of its targets, with their texts.
    pub fn sources(&self) -> Vec<(PathBuf, String)> {
        let targets = self.targets.iter().filter(|target| target.kind != ["custom-build"]);
        let folders: BTreeSet<_> = targets.filter_map(|target| target.src_path.parent()).collect();
        let is_other = |entry: &DirEntry| {
            let has = |name| entry.path().join(name).exists();
            entry.depth() > 0 && entry.file_type().is_dir() && (has("CACHEDIR.TAG") || has("Cargo.toml") || has("HEAD"))
        };
        let walk = |folder| WalkDir::new(folder).follow_links(true).into_iter().filter_entry(|it| !is_other(it));
        let files: BTreeSet<_> = folders.into_iter().flat_map(walk).flatten().map(DirEntry::into_path).collect();
        let files = files.into_iter().filter(|path| path.extension().is_some_and(|it| it == "rs"));
        files.filter_map(|path| fs::read_to_string(&path).ok().map(|text| (path, text))).collect()
    }
}
