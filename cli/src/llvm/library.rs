//! Loads an LLVM behind the stubs that the build script wrote.

use super::locate::library_in;
use crate::system::problem::Problem;
use crate::system::toolchain::{ADVICE, OLDEST_LLVM, Rustc, check_llvm};
use anyhow::{Context, Result, ensure};
use inkwell::targets::{InitializationConfig, Target};
use libloading::Library;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use zymase_pass::llvm::allow_native_atomics;

const NAMES: &[&str] = &include!(concat!(env!("OUT_DIR"), "/names.rs"));

/// Where each stub jumps to.
static SLOTS: [AtomicPtr<()>; NAMES.len()] = [const { AtomicPtr::new(ptr::null_mut()) }; NAMES.len()];

std::arch::global_asm!(include_str!(concat!(env!("OUT_DIR"), "/stubs.s")), slots = sym SLOTS);

/// Where the stub of a function that the library lacks jumps to.
#[unsafe(naked)]
extern "C" fn missing_function() -> ! {
    extern "C" fn report(index: usize) -> ! {
        eprintln!("error: LLVM {} lacks `{}`, which Zymase needs\n  help: {ADVICE}", version(), NAMES[index]);
        std::process::exit(1)
    }
    std::arch::naked_asm!("mov edi, r11d", "jmp {}", sym report)
}

/// The library that the rustc in `sysroot` runs on.
pub fn of_toolchain(sysroot: &Path) -> Result<PathBuf> {
    let missing = || Problem::new(format!("the rustc in {} has no shared LLVM library", sysroot.display()), ADVICE);
    Ok(library_in(sysroot).ok_or_else(missing)?)
}

/// Loads the library that `rustc` runs on, and returns its path.
pub fn load_for(rustc: &Rustc) -> Result<PathBuf> {
    let path = of_toolchain(&rustc.folder("sysroot")?)?;
    load(&path).map(|()| path)
}

/// Must come before any other use of LLVM.
pub fn load(path: &Path) -> Result<()> {
    // SAFETY: it is the library that rustc itself runs on, or one that the user has named. It is never unloaded.
    let library = unsafe { Library::new(path) }.with_context(|| format!("cannot load {}", path.display()))?;
    // SAFETY: the symbol is read as a bare address.
    let find = |name: &str| unsafe { library.get::<*mut ()>(name.as_bytes()) }.ok().map(|symbol| *symbol);
    ensure!(find("LLVMGetVersion").is_some(), "{} is not a library of LLVM {OLDEST_LLVM} or later", path.display());
    for (name, slot) in NAMES.iter().zip(&SLOTS) {
        slot.store(find(name).unwrap_or(missing_function as *mut ()), Ordering::Release);
    }
    std::mem::forget(library);

    check_llvm(&path.display().to_string(), &version())?;
    Target::initialize_x86(&InitializationConfig::default());
    Target::initialize_nvptx(&InitializationConfig::default());
    allow_native_atomics();
    Ok(())
}

pub fn version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}
