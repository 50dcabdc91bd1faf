//! From the bitcode of a program's parts to one module for each derivative.

use crate::without_panic;
use inkwell::context::Context;
use inkwell::module::Module;
use std::cell::Cell;
use std::path::PathBuf;
use std::{env, fs, thread};
use zymase_core::report::diagnostic::{Diagnostic, Severity};
use zymase_pass::extract::enzyme::optimized;
use zymase_pass::extract::program::{self, Request, Symbols, Unit};
use zymase_pass::llvm::pipelines::CLEAN_UP;
use zymase_pass::llvm::{LlvmError, ModuleExt};
use zymase_pass::pipeline::derivatives::{self, Derivative, Derived};
use zymase_pass::pipeline::differentiate;
use zymase_pass::pipeline::options::{Options, Outcome};
use zymase_pass::pipeline::tuning;

/// Analyses recurse as deeply as the user's code nests. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 1 << 30;

pub fn dump_folder() -> Option<PathBuf> {
    env::var_os("ZYMASE_DUMP").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

fn is_on(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}

/// There is at most one warning about optimised input, and none if the caller has one `given` already.
pub fn of<'a>(
    parts: impl Iterator<Item = &'a Vec<u8>> + Send,
    given: Option<&Diagnostic>,
) -> Result<Derived<Derivative>, LlvmError> {
    let mut derived = thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_SIZE);
        let worker = worker.spawn_scoped(scope, || without_panic(|| derive_all(parts, given)));
        worker.map_err(|error| LlvmError(format!("cannot start a thread: {error}")))?.join().expect("it does not panic")
    })?;
    derived.diagnostics.retain(|diagnostic| diagnostic.severity != Severity::Remark || is_on("ZYMASE_EXPLAIN"));
    Ok(derived)
}

fn derive_all<'a>(
    parts: impl Iterator<Item = &'a Vec<u8>>,
    given: Option<&Diagnostic>,
) -> Result<Derived<Derivative>, LlvmError> {
    let unit = |bitcode: &'a Vec<u8>| Ok(Unit { bitcode, symbols: Symbols::read(bitcode)?, prebuilt: false });
    let units = parts.map(unit).collect::<Result<Vec<_>, LlvmError>>()?;
    let has_warned = Cell::new(given.is_some());
    derivatives::derive_all(
        |wanted| program::isolate(&units, wanted),
        |isolated| {
            let attempt = |request| {
                match without_panic(|| derive(&isolated.bitcode, request)) {
                    Ok(Attempt { mut outcome, derivative, warning }) => {
                        // A request that wants more code is tried again, and its diagnostics are dropped.
                        let warning = warning.filter(|_| outcome.wanted.is_empty() && !has_warned.replace(true));
                        outcome.diagnostics.splice(..0, warning);
                        (outcome, derivative)
                    }
                    Err(error) => (request.failure(error.to_string()).into(), None),
                }
            };
            Ok(isolated.requests.iter().map(attempt).collect())
        },
    )
}

struct Attempt {
    outcome: Outcome,
    derivative: Option<Derivative>,
    /// About optimised input.
    warning: Option<Diagnostic>,
}

fn derive(isolated: &[u8], request: &Request) -> Result<Attempt, LlvmError> {
    let context = Context::create();
    let module = program::extract(&context, isolated, &[&request.entry])?;
    dump(&module, request, "before")?;
    let (force_fallback, tuning) = (is_on("ZYMASE_FORCE_FALLBACK"), tuning::from_env().map_err(LlvmError)?);
    let options = Options { force_fallback, tuning, ..Options::default() }.for_request(request);
    let optimized::Findings { warning, errors } = optimized::findings(&module);
    let mut outcome = differentiate(&module, &options);
    outcome.diagnostics.splice(..0, errors);
    dump(&module, request, "after")?;
    if !outcome.has_derivative() {
        return Ok(Attempt { outcome, derivative: None, warning });
    }
    module.check().map_err(|fault| LlvmError(format!("a bug in Zymase: the derivative is not valid: {fault}")))?;
    module.transform(CLEAN_UP)?;
    let derivative = Some(Derivative { entry: request.entry.clone(), bitcode: module.bitcode() });
    Ok(Attempt { outcome, derivative, warning })
}

fn dump(module: &Module<'_>, request: &Request, stage: &str) -> Result<(), LlvmError> {
    let Some(folder) = dump_folder() else { return Ok(()) };
    let path = folder.join(format!("{}.{stage}.ll", request.file_stem()));
    let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, module.print_to_string().to_bytes()));
    written.map_err(|error| LlvmError(format!("cannot write {}: {error}", path.display())))
}
