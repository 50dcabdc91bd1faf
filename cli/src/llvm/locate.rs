//! Where a Rust toolchain keeps its LLVM. The build script uses this too.

use std::path::{Path, PathBuf};

/// The largest `libLLVM*` file, as the others are links and linker scripts.
pub fn library_in(sysroot: &Path) -> Option<PathBuf> {
    let entries = std::fs::read_dir(sysroot.join("lib")).ok()?.flatten();
    let libraries = entries.filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.starts_with("libLLVM") && name.contains(".so")
    });
    libraries.map(|entry| entry.path()).max_by_key(|path| path.metadata().map_or(0, |metadata| metadata.len()))
}
