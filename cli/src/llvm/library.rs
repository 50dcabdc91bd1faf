//! Loads the active toolchain's LLVM behind the stubs that the build script wrote.

use super::locate::library_in;
use crate::toolchain::{SUPPORTED_RUST, check_llvm};
use anyhow::{Context, Result};
use inkwell::targets::{InitializationConfig, Target};
use libloading::Library;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

const NAMES: &[&str] = &include!(concat!(env!("OUT_DIR"), "/names.rs"));

/// Where each stub jumps to.
static SLOTS: [AtomicPtr<()>; NAMES.len()] = [const { AtomicPtr::new(ptr::null_mut()) }; NAMES.len()];

std::arch::global_asm!(include_str!(concat!(env!("OUT_DIR"), "/stubs.s")), slots = sym SLOTS);

extern "C" fn missing_function() -> ! {
    eprintln!("error: this toolchain's LLVM lacks a function that Zymase needs; rustup's {SUPPORTED_RUST} have it");
    std::process::exit(1)
}

/// Must come before any other use of LLVM. Returns the library's path.
pub fn load(sysroot: &Path) -> Result<PathBuf> {
    let path = library_in(sysroot).with_context(|| {
        format!("the rustc in {} has no shared LLVM library\n  help: rustup's {SUPPORTED_RUST} work", sysroot.display())
    })?;
    // SAFETY: it is the library that rustc itself runs on. It is never unloaded.
    let library = unsafe { Library::new(&path) }.with_context(|| format!("cannot load {}", path.display()))?;
    for (name, slot) in NAMES.iter().zip(&SLOTS) {
        // SAFETY: the symbol is read as a bare address.
        let address = unsafe { library.get::<*mut ()>(name.as_bytes()) }.map(|symbol| *symbol);
        slot.store(address.unwrap_or(missing_function as *mut ()), Ordering::Release);
    }
    std::mem::forget(library);

    check_llvm(&version())?;
    Target::initialize_x86(&InitializationConfig::default());
    Target::initialize_nvptx(&InitializationConfig::default());
    Ok(path)
}

pub fn version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}
