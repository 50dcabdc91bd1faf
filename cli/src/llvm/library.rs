//! Loads the active toolchain's LLVM behind the stubs that the build script wrote.

use super::locate::library_in;
use anyhow::{Context, Result, bail, ensure};
use inkwell::targets::{InitializationConfig, Target};
use libloading::Library;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{env, ptr};

/// The C API changes between major versions.
const SUPPORTED_MAJOR: &str = "22";
const SUPPORTED_RUST: &str = "Rust 1.95 to 1.97";

const NAMES: &[&str] = &include!(concat!(env!("OUT_DIR"), "/names.rs"));

/// Where each stub jumps to.
static SLOTS: [AtomicPtr<()>; NAMES.len()] = [const { AtomicPtr::new(ptr::null_mut()) }; NAMES.len()];

std::arch::global_asm!(include_str!(concat!(env!("OUT_DIR"), "/stubs.s")), slots = sym SLOTS);

extern "C" fn missing_function() -> ! {
    eprintln!("error: this toolchain's LLVM lacks a function that Zymase needs; rustup's {SUPPORTED_RUST} have it");
    std::process::exit(1)
}

fn check_version(version: &str) -> Result<()> {
    ensure!(
        version.split('.').next() == Some(SUPPORTED_MAJOR),
        "the active Rust toolchain uses LLVM {version}, and this version of Zymase reads only LLVM {SUPPORTED_MAJOR}\n  \
         help: {SUPPORTED_RUST} work; `rustup override set 1.95` selects one for this folder"
    );
    Ok(())
}

fn ask_rustc(question: &str) -> Result<String> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let output = rustc.arg(question).output().with_context(|| crate::process::cannot_run(&rustc))?;
    ensure!(output.status.success(), "`rustc {question}` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// Fails before a build starts if its link would.
pub fn check_active_rustc() -> Result<()> {
    match ask_rustc("-vV")?.lines().find_map(|line| line.strip_prefix("LLVM version: ")) {
        Some(version) => check_version(version),
        None => bail!("the active rustc does not use LLVM\n  help: rustup's {SUPPORTED_RUST} work"),
    }
}

pub fn active_sysroot() -> Result<PathBuf> {
    ask_rustc("--print=sysroot").map(PathBuf::from)
}

/// Must come before any other use of LLVM. Returns the library's path, which names its exact version.
pub fn load(sysroot: &Path) -> Result<PathBuf> {
    let path = library_in(sysroot).with_context(|| {
        format!("no LLVM library is in {}\n  help: rustup's {SUPPORTED_RUST} work", sysroot.join("lib").display())
    })?;
    // SAFETY: it is the library that rustc itself runs on. It is never unloaded.
    let library = unsafe { Library::new(&path) }.with_context(|| format!("cannot load {}", path.display()))?;
    for (name, slot) in NAMES.iter().zip(&SLOTS) {
        // SAFETY: the symbol is read as a bare address.
        let address = unsafe { library.get::<*mut ()>(name.as_bytes()) }.map(|symbol| *symbol);
        slot.store(address.unwrap_or(missing_function as *mut ()), Ordering::Release);
    }
    std::mem::forget(library);

    let (major, minor, patch) = inkwell::support::get_llvm_version();
    check_version(&format!("{major}.{minor}.{patch}"))?;
    Target::initialize_x86(&InitializationConfig::default());
    Target::initialize_nvptx(&InitializationConfig::default());
    Ok(path)
}
