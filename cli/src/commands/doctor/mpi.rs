//! What the `mpi` crate needs to build, and a job to start.

use crate::system::process::{output_of, program_on_path};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub fn check() -> Result<String> {
    let compiler = env::var("MPICC").unwrap_or("mpicc".into());
    output_of(Command::new(&compiler).arg("-show")).ok().with_context(|| {
        format!("`{compiler}` does not run\nhelp: `apt install libopenmpi-dev openmpi-bin`, or load your site's module")
    })?;
    ensure!(has_libclang(), "libclang was not found\nhelp: `apt install libclang-dev`, or set LIBCLANG_PATH");
    let launcher = ["mpirun", "mpiexec", "srun"].into_iter().find_map(program_on_path);
    let launcher = launcher.context("no mpirun, mpiexec or srun is on PATH\nhelp: `apt install openmpi-bin`")?;
    let version = output_of(Command::new(&launcher).arg("--version")).unwrap_or_default();
    Ok(format!("{} in {}", version.lines().next().unwrap_or("a launcher"), launcher.display()))
}

/// Looks where bindgen, which reads MPI's headers, usually finds it.
fn has_libclang() -> bool {
    if let Some(path) = env::var_os("LIBCLANG_PATH").map(PathBuf::from) {
        return path.is_file() || holds_libclang(&path);
    }
    let configured = output_of(Command::new("llvm-config").arg("--libdir")).map(PathBuf::from);
    let search_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let system = ["/usr/lib", "/usr/lib64", "/usr/local/lib"].map(PathBuf::from);
    let below = system.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let below = below.flat_map(|folder| [folder.join("lib"), folder]);
    let mut folders = configured.into_iter().chain(env::split_paths(&search_path)).chain(system.clone()).chain(below);
    folders.any(|folder| holds_libclang(&folder))
}

fn holds_libclang(folder: &Path) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.starts_with("libclang") && name.contains(".so") && !name.starts_with("libclang-cpp")
    })
}
