//! Puts the stand-in in the driver's place, and reads its counters.

use std::ffi::{CString, c_char, c_int, c_void};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs, mem};

use zymase::gpu::Device;

const CHOICE: &str = "ZYMASE_TEST_GPU";
/// As CUDA 13's wheels have them, with no name that lacks a number.
const LIBRARIES: [&str; 3] = ["libcuda.so.1", "libcublas.so.13", "libcusolver.so.12"];

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// The loader reads its path only when a program starts.
#[used]
#[unsafe(link_section = ".init_array")]
static RESTART: extern "C" fn() = restart_with_stand_in;

extern "C" fn restart_with_stand_in() {
    if env::var_os(CHOICE).is_none() {
        let error = on_stand_in(Command::new(env::current_exe().unwrap()).args(env::args_os().skip(1)), 3).exec();
        panic!("cannot restart: {error}");
    }
}

/// Has the command find the stand-in under the first few of its names.
pub fn on_stand_in(command: &mut Command, libraries: usize) -> &mut Command {
    let beside = |name: &str| env::current_exe().unwrap().with_file_name(name);
    let folder: PathBuf = beside(&format!("stand-in-with-{libraries}"));
    fs::create_dir_all(&folder).unwrap();
    // cudarc would find a real driver under its other name.
    for name in LIBRARIES[..libraries].iter().chain((libraries == 3).then_some(&"libcuda.so")) {
        _ = std::os::unix::fs::symlink("../libzymase_stand_in.so", folder.join(name));
    }
    command.env("LD_LIBRARY_PATH", folder).env(CHOICE, "stand-in")
}

pub fn is_real() -> bool {
    env::var(CHOICE).is_ok_and(|choice| choice == "real")
}

/// How many terms fill a card, or the stand-in, a few times over.
pub fn plenty() -> usize {
    if is_real() { 700_001 } else { 5_001 }
}

pub fn gpu() -> Device {
    Device::numbered(0).unwrap()
}

/// A kernel's panic reaches whichever thread waits first, so tests take turns.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The stand-in's counters for `work`, or `None` on a real card.
pub fn counts<const N: usize>(names: [&str; N], work: impl FnOnce()) -> Option<[u64; N]> {
    if is_real() {
        work();
        return None;
    }
    type Count = extern "C" fn(*const c_char) -> u64;
    let (reset, count) = unsafe {
        let library = dlopen(c"libcuda.so.1".as_ptr(), 2);
        let [reset, count] = [c"zymase_stand_in_reset", c"zymase_stand_in_count"].map(|it| dlsym(library, it.as_ptr()));
        (mem::transmute::<*mut c_void, extern "C" fn()>(reset), mem::transmute::<*mut c_void, Count>(count))
    };
    reset();
    work();
    Some(names.map(|name| count(CString::new(name).unwrap().as_ptr())))
}
