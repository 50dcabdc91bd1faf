//! Compiles `support/` to the bitcode that the pass links into the code it generates.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=support");
    let variable = |name: &str| env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"));
    let out = PathBuf::from(variable("OUT_DIR"));
    let libraries = [
        ("support/lib.rs", "support"),
        ("support/device/lib.rs", "device"),
        ("support/models/lib.rs", "models"),
        ("support/openmp.rs", "openmp"),
        ("support/substitutes/lib.rs", "substitutes"),
    ];
    for (source, name) in libraries {
        let status = Command::new(variable("RUSTC"))
            .args(["--edition=2024", "--crate-type=lib", "--emit=llvm-bc", "--crate-name"])
            .arg(format!("zymase_{name}"))
            .args(["-Copt-level=2", "-Ccodegen-units=1", "-Cno-vectorize-loops", "-Cno-vectorize-slp"])
            // Level 2 would merge the stand-ins that are alike.
            .args((name == "openmp").then_some("-Copt-level=1"))
            // Otherwise a module flag would change how the program that gets the library makes its calls.
            .arg("-Crelro-level=partial")
            // A model is differentiated, so it must arrive as unoptimised as the user's code. And rustc's passes would
            // not know which of the device's calls a warp must make together.
            .args((!["support", "openmp"].contains(&name)).then_some("-Cno-prepopulate-passes"))
            .args(["substitutes", "openmp", "device"].contains(&name).then_some("-Cpanic=abort"))
            .arg("--target")
            .arg(variable("TARGET"))
            .arg("-o")
            .arg(out.join(format!("{name}.bc")))
            .arg(source)
            .status()
            .expect("rustc runs");
        assert!(status.success(), "{source} did not compile");
    }
}
