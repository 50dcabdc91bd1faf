//! Where a Rust toolchain keeps its LLVM. The build script uses this too.

use std::path::{Path, PathBuf};
use std::process::Command;

pub fn library_in(sysroot: &Path) -> Option<PathBuf> {
    loaded_by(&sysroot.join("bin/rustc")).or_else(|| largest_in(&sysroot.join("lib")))?.canonicalize().ok()
}

/// A distribution's rustc may use the system's LLVM, and a conda environment may hold several.
fn loaded_by(rustc: &Path) -> Option<PathBuf> {
    let listing = Command::new(rustc).env("LD_TRACE_LOADED_OBJECTS", "1").output().ok()?.stdout;
    let line = str::from_utf8(&listing).ok()?.lines().find(|line| line.trim_start().starts_with("libLLVM"))?;
    Some(line.split_once(" => ")?.1.rsplit_once(" (0x")?.0.into())
}

/// The smaller `libLLVM*` files are links and linker scripts.
fn largest_in(folder: &Path) -> Option<PathBuf> {
    let libraries = std::fs::read_dir(folder).ok()?.flatten().filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.starts_with("libLLVM") && name.contains(".so")
    });
    libraries.map(|entry| entry.path()).max_by_key(|path| path.metadata().map_or(0, |metadata| metadata.len()))
}
