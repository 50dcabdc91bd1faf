//! Writes one jump stub for each function of LLVM's C API.
//!
//! The programs link no LLVM: at run time `llvm::library` points the stubs at the library of whichever rustc is
//! active. So they start without LLVM, and keep working when the toolchain is updated or switched.

#[path = "src/llvm/locate.rs"]
mod locate;

use object::{Object, ObjectSymbol, ReadCache};
use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The pass calls each only in the releases that have it, and the LLVM of the rustc that builds us may be another.
const NOT_IN_EVERY_RELEASE: [&str; 3] = ["LLVMGetSwitchCaseValue", "LLVMParseIRInContext", "LLVMParseIRInContext2"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_ARCH")? != "x86_64" || env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        println!("cargo::error=Zymase's tools run on x86-64 Linux only");
        return Ok(());
    }
    let sysroot = String::from_utf8(Command::new(env::var("RUSTC")?).arg("--print=sysroot").output()?.stdout)?;
    let library = locate::library_in(Path::new(sysroot.trim_end())).ok_or("this rustc has no shared LLVM library")?;
    let data = ReadCache::new(fs::File::open(library)?);
    let file = object::File::parse(&data)?;
    let functions = file.dynamic_symbols().filter(|it| it.is_definition() && it.kind() == object::SymbolKind::Text);
    let names = functions.filter_map(|it| it.name().ok()).filter(|name| name.starts_with("LLVM"));
    let names = Vec::from_iter(names.chain(NOT_IN_EVERY_RELEASE).collect::<BTreeSet<_>>());

    let mut assembly = String::from(".pushsection .text.zymase_llvm_stubs,\"ax\",@progbits\n");
    for (index, name) in names.iter().enumerate() {
        writeln!(assembly, ".globl {name}\n.hidden {name}\n.type {name},@function")?;
        // No call passes anything in r11, so it can say which function is missing.
        writeln!(assembly, "{name}: mov r11d, {index}\njmp qword ptr [rip + {{slots}} + {}]", 8 * index)?;
    }
    assembly.push_str(".popsection\n");

    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("stubs.s"), assembly)?;
    fs::write(out.join("names.rs"), format!("{names:?}"))?;
    Ok(())
}
