//! One program in four roles: cargo's subcommand, and the rustc wrapper, rustdoc and linker of the builds it starts.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use zymase_cli::{cargo, linker, run_main, wrapper};

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    run_main(|| match (linker::Invocation::recognize(&arguments)?, arguments.split_first()) {
        (Some(link), _) => link.run(),
        (_, Some((first, rest))) if first == "ad" => cargo::main(rest),
        (_, Some((first, rest))) if is_compiler(first) => wrapper::rustc(first, rest),
        _ if is_for_rustdoc(&arguments) => wrapper::rustdoc(&arguments),
        _ => cargo::main(&arguments),
    })
}

fn is_compiler(argument: &OsString) -> bool {
    let text = argument.to_string_lossy();
    !text.starts_with(['-', '@']) && (text.starts_with("rustc") || Path::new(argument).components().count() > 1)
}

fn is_for_rustdoc(arguments: &[OsString]) -> bool {
    let first = arguments.first().map(|first| first.to_string_lossy()).unwrap_or_default();
    first.starts_with(['-', '@']) && !["-h", "--help", "-V", "--version"].contains(&&*first)
}
