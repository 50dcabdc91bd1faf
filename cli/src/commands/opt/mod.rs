//! `ad-opt`: resolves the derivative requests in one module, with the habits of LLVM's `opt`.

mod older;

use crate::derivative::Deriver;
use crate::llvm::backend::Backend;
use crate::llvm::{library, ptx};
use crate::messages::{Format, Report};
use crate::self_test;
use crate::system::cache::write_atomically;
use crate::system::problem::Problem;
use crate::system::process::in_parallel;
use crate::system::profile::Profile;
use crate::system::settings::{LLVM, Settings};
use crate::system::timings::Timings;
use crate::system::toolchain::{Rustc, TESTED_LLVM};
use anyhow::{Context as _, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, ValueEnum};
use inkwell::context::Context;
use inkwell::module::Module;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};
use zymase_core::options::Processor;
use zymase_core::pipeline::Pass;
use zymase_pass::extract::enzyme::{self, Activity, optimized};
use zymase_pass::extract::program::{self, Symbols, Unit};
use zymase_pass::llvm::{ModuleExt, major_version, parse};
use zymase_pass::pipeline::derivatives::attach;

/// Resolves the derivative requests in an LLVM module.
#[derive(Parser)]
#[command(name = "ad-opt", version)]
struct Cli {
    /// A .ll or .bc file, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, default_value = "-")]
    output: PathBuf,
    /// Write text; short for --emit=ir
    #[arg(short = 'S', conflicts_with = "emit")]
    text: bool,
    /// What to write
    #[arg(long, value_enum, default_value = "bc")]
    emit: Emit,
    /// NVIDIA's libdevice.10.bc, for --emit=ptx to use in place of its own special functions
    #[arg(long, value_name = "FILE")]
    libdevice: Option<PathBuf>,
    /// Write binary output even to a terminal
    #[arg(short)]
    force: bool,
    /// LLVM passes to run on the whole module afterwards, such as 'default<O2>'
    #[arg(long, short, value_name = "PIPELINE")]
    passes: Option<String>,
    /// Add this function's derivative, as FUNCTION_reverse or FUNCTION_forward, with no marker call
    #[arg(long)]
    function: Option<String>,
    /// The kind of derivative that --function adds
    #[arg(long, requires = "function", value_enum)]
    mode: Option<Mode>,
    /// One for each parameter of --function [default: const for integers, out for floats in reverse, otherwise dup]
    #[arg(long, requires = "function", value_delimiter = ',', value_parser = activity_parser())]
    activity: Option<Vec<Activity>>,
    /// Track all memory by handles: slow, and the oracle for the fast path
    #[arg(long)]
    force_fallback: bool,
    /// Print each instruction that a derivative reaches, and whether it is active
    #[arg(long)]
    print_activity: bool,
    /// Print Zymase's own IR after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_parser())]
    print_after: Vec<Pass>,
    /// Describe each derivative and its slow paths
    #[arg(long)]
    explain: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// LLVM IR as text
    Ir,
    /// LLVM bitcode
    Bc,
    /// An object file
    Obj,
    /// Device functions for NVIDIA's GPUs
    Ptx,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    Reverse,
    Forward,
}

struct Input {
    bytes: Vec<u8>,
    /// What messages call it.
    name: String,
}

fn activity_parser() -> impl TypedValueParser<Value = Activity> {
    PossibleValuesParser::new(["const", "out", "dup", "dupnoneed"]).map(|name| match name.as_str() {
        "const" => Activity::Const,
        "out" => Activity::Out,
        _ => Activity::Dup,
    })
}

fn pass_parser() -> impl TypedValueParser<Value = Pass> {
    let named = |name: String| Pass::ALL.into_iter().find(|pass| pass.name() == name).expect("it is a possible value");
    PossibleValuesParser::new(Pass::ALL.map(Pass::name)).map(named)
}

pub fn main() -> Result<ExitCode> {
    // `opt` takes its long options with one dash too.
    let respell = |word: std::ffi::OsString| match word.to_str() {
        Some(text) if text == "-passes" || text.starts_with("-passes=") => format!("-{text}").into(),
        _ => word,
    };
    let cli = Cli::parse_from(env::args_os().map(respell));
    let emit = if cli.text { Emit::Ir } else { cli.emit };
    let to_stdout = cli.output == Path::new("-");
    ensure!(
        matches!(emit, Emit::Ir | Emit::Ptx) || cli.force || !to_stdout || !io::stdout().is_terminal(),
        Problem::new("refusing to write binary output to a terminal", "use -S for text, -o FILE, or -f to insist")
    );
    let input = read_input(&cli.input)?;
    load_llvm()?;

    let Some(output) = in_parallel(|| transform(&cli, &input, emit))? else { return Ok(ExitCode::FAILURE) };
    if to_stdout {
        match io::stdout().write_all(&output).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            written => written.context("cannot write to standard output")?,
        }
    } else {
        write_atomically(&cli.output, &output)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn load_llvm() -> Result<()> {
    let loaded = match env::var_os(LLVM).filter(|file| !file.is_empty()) {
        // A bare name is a file here, not one for the loader to search for.
        Some(file) => library::load(&std::path::absolute(file)?).with_context(|| format!("cannot use {LLVM}")),
        None => Rustc::active().and_then(|rustc| library::load_for(&rustc)).map(drop),
    };
    let help = format!("ad-opt loads the libLLVM.so that {LLVM} names, or rustc's if that is not set");
    loaded.map_err(|error| Problem::new(format!("{error:#}"), help))?;
    if TESTED_LLVM.contains(&major_version()) { Ok(()) } else { self_test::check_llvm() }
}

/// A pipeline that was written for `opt` names the pass, which has run by then.
fn without_our_pass(pipeline: &str) -> String {
    pipeline.split(',').filter(|pass| !matches!(*pass, "zymase" | "enzyme")).collect::<Vec<_>>().join(",")
}

fn read_input(path: &Path) -> Result<Input> {
    if path == Path::new("-") {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        return Ok(Input { bytes, name: "<stdin>".into() });
    }
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Input { bytes, name: path.display().to_string() })
}

/// `None` if errors were reported.
fn transform(cli: &Cli, Input { bytes, name }: &Input, emit: Emit) -> Result<Option<Vec<u8>>> {
    let mut settings = Settings::from_env()?;
    settings.force_fallback |= cli.force_fallback;
    settings.explain |= cli.explain;
    settings.print_activity = cli.print_activity;
    settings.print_after = cli.print_after.clone();
    let (context, timings, mut report) = (Context::create(), Timings::start(), Report::default());
    let module = parse(&context, &older::update_text(bytes), name).map_err(|error| {
        let help = format!("if a later LLVM than {} wrote it, set {LLVM} to that one's library", major_version());
        Problem::new(format!("{name} is not LLVM IR: {error}"), help)
    })?;
    module.check().with_context(|| format!("{name} is not valid LLVM IR"))?;
    Backend::default_to_host(&module)?;
    older::remove_idle_casts(&module);

    let deriver = Deriver {
        profile: Profile { opt_level: 3, debug_info: true },
        settings: &settings,
        timings: &timings,
        for_device: emit == Emit::Ptx,
    };
    report.diagnostics = enzyme::translate(&module);
    if let Some(function) = &cli.function {
        let add = if cli.mode == Some(Mode::Forward) { enzyme::add_forward } else { enzyme::add_reverse };
        report.diagnostics.extend(add(&module, function, cli.activity.as_deref()).err());
    }
    if !report.has_errors() {
        resolve_requests(&module, &deriver, &mut report)?;
    }
    report.print(&Format::default());
    if report.has_errors() {
        return Ok(None);
    }
    module.check().context("a bug in Zymase: the output is not valid LLVM IR")?;
    if let Some(pipeline) = cli.passes.as_deref().map(without_our_pass).filter(|rest| !rest.is_empty()) {
        let backend = Backend::new(&module, 3)?;
        timings.time("--passes", || backend.run(&module, &pipeline)).context("cannot run --passes")?;
    }
    let output = match emit {
        Emit::Ir => module.print_to_string().to_bytes().to_vec(),
        Emit::Bc => module.bitcode(),
        Emit::Ptx => ptx::emit(&module, cli.libdevice.as_deref())?,
        Emit::Obj => {
            let backend = Backend::new(&module, 3)?;
            // No library has a copy of such a function, and a front end may have left its calls for the optimiser.
            backend.run(&module, "always-inline")?;
            backend.object(&module)?
        }
    };
    if settings.timings {
        eprintln!("note: ad-opt took {timings}");
    }
    Ok(Some(output))
}

/// Treats the module as a whole program, and links the derivatives back into it.
fn resolve_requests(module: &Module<'_>, deriver: &Deriver<'_>, report: &mut Report) -> Result<()> {
    let source = enzyme::source(module, if deriver.for_device { Processor::Gpu } else { Processor::Cpu });
    if program::has_requests(module) {
        report.diagnostics.extend(optimized::dropped_registrations(module));
        let findings = optimized::findings(&source);
        report.diagnostics.extend(findings.warning.into_iter().chain(findings.errors));
    }
    let bitcode = source.bitcode();
    let unit = Unit { bitcode: &bitcode, symbols: Symbols::read(&bitcode)?, prebuilt: false };
    let derivatives = deriver.modules(&[unit], report)?;
    if !derivatives.is_empty() && !report.has_errors() {
        attach(module, &derivatives)?;
    }
    enzyme::clean_up(module);
    Ok(())
}
