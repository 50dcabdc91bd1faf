//! A copy of a package with some files changed. Whatever does not change is a link to the original.

use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use walkdir::WalkDir;

/// The new texts of files, by their paths in the package.
pub type Changes = BTreeMap<PathBuf, String>;

pub struct Package {
    pub folder: PathBuf,
    /// Such as `src/lib.rs`.
    pub root: PathBuf,
    /// The Rust files beside and below the root.
    pub sources: BTreeMap<PathBuf, String>,
}

impl Package {
    pub fn read(folder: &Path, root: &Path) -> Result<Self> {
        let root_file = folder.join(root);
        let text = fs::read_to_string(&root_file).with_context(|| format!("cannot read {}", root_file.display()))?;
        let mut sources = BTreeMap::from([(root.to_owned(), text)]);
        let walk = WalkDir::new(root_file.parent().unwrap_or(folder)).follow_links(true).into_iter();
        // If a file that cannot be read is part of the crate, rustc says so.
        for entry in walk.filter_entry(|entry| !entry.path().join("CACHEDIR.TAG").exists()).flatten() {
            let path = Some(entry.path()).filter(|path| path.extension().is_some_and(|it| it == "rs"));
            if let Some(text) = path.and_then(|path| fs::read_to_string(path).ok()) {
                sources.insert(entry.path().strip_prefix(folder)?.to_owned(), text);
            }
        }
        Ok(Self { folder: folder.to_owned(), root: root.to_owned(), sources })
    }

    /// The copy's place under `scratch`. The folders above it are there too, for paths such as `../../README.md`.
    pub fn place_in(&self, scratch: &Path) -> PathBuf {
        scratch.join(self.relative_folder())
    }

    fn relative_folder(&self) -> PathBuf {
        self.folder.components().filter(|&part| part != Component::RootDir).collect()
    }

    /// `scratch` is an empty folder.
    pub fn copy(&self, scratch: &Path, changes: &Changes) -> Result<()> {
        let files: Vec<_> = changes.keys().map(|path| self.relative_folder().join(path)).collect();
        for (file, text) in files.iter().map(|file| scratch.join(file)).zip(changes.values()) {
            fs::create_dir_all(file.parent().unwrap_or(scratch))?;
            fs::write(file, text)?;
        }
        let mut folders: Vec<_> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
        folders.sort();
        folders.dedup();
        for folder in folders {
            // Ours has no original, and one above the package may be closed to us.
            for entry in fs::read_dir(Path::new("/").join(folder)).into_iter().flatten().flatten() {
                let link = scratch.join(folder).join(entry.file_name());
                if !link.exists() {
                    symlink(entry.path(), link)?;
                }
            }
        }
        Ok(())
    }
}
