//! Compiles the C++ side against LLVM 22's headers. The plugin links no LLVM: the program that loads it has one.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

fn include_folder() -> Option<PathBuf> {
    let named = env::var_os("LLVM_CONFIG").map(|program| vec![program]);
    let programs = named.unwrap_or_else(|| ["llvm-config-22", "llvm-config"].map(OsString::from).to_vec());
    programs.into_iter().find_map(|program| {
        let output = Command::new(program).args(["--version", "--includedir"]).output().ok()?;
        let text = String::from_utf8(output.stdout).ok()?;
        let (version, folder) = text.trim_end().split_once('\n')?;
        let folder = PathBuf::from(folder);
        (version.starts_with("22.") && folder.join("llvm/Plugins/PassPlugin.h").exists()).then_some(folder)
    })
}

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rustc-check-cfg=cfg(has_llvm_headers)");
    let Some(folder) = include_folder() else {
        // Commands on the whole workspace, such as an editor's check, must work without LLVM.
        println!(
            "cargo::warning=LLVM 22's headers were not found, so this plugin will refuse to load: \
             install llvm-22-dev, or set LLVM_CONFIG, and build again"
        );
        // A file that never exists makes cargo ask again at each build.
        return println!("cargo::rerun-if-changed=llvm-22-dev");
    };
    println!("cargo::rustc-cfg=has_llvm_headers");
    let mut build = cc::Build::new();
    build
        .cpp(true)
        .std("c++17")
        .flags(["-fno-rtti", "-fno-exceptions", "-fvisibility=hidden", "-isystem"])
        .flag(folder);
    build.define("NDEBUG", None).debug(false).files(["src/host.cpp", "src/attributes.cpp"]).compile("host");
}
