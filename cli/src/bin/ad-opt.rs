//! Resolves the derivative requests in one LLVM module.

fn main() -> std::process::ExitCode {
    zymase_cli::run_main(zymase_cli::opt::main)
}
