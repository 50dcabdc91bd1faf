//! From the bitcode of a program's parts to one module for each derivative.

use crate::without_panic;
use inkwell::context::Context;
use inkwell::module::Module;
use std::path::PathBuf;
use std::{env, fs, thread};
use zymase_pass::diagnostic::Severity;
use zymase_pass::enzyme::optimized;
use zymase_pass::llvm::{LlvmError, ModuleExt};
use zymase_pass::program::{self, Derivative, Derived, Request, Symbols, Unit};
use zymase_pass::{CLEAN_UP, Outcome, Tuning};

/// Analyses recurse as deeply as the user's code nests. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 1 << 30;

pub fn dump_folder() -> Option<PathBuf> {
    env::var_os("ZYMASE_DUMP").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

fn is_on(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}

pub fn of<'a>(parts: impl Iterator<Item = &'a Vec<u8>> + Send) -> Result<Derived<Derivative>, LlvmError> {
    let mut derived = thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_SIZE);
        let worker = worker.spawn_scoped(scope, || without_panic(|| derive_all(parts)));
        worker.map_err(|error| LlvmError(format!("cannot start a thread: {error}")))?.join().expect("it does not panic")
    })?;
    derived.diagnostics.retain(|diagnostic| diagnostic.severity != Severity::Remark || is_on("ZYMASE_EXPLAIN"));
    Ok(derived)
}

fn derive_all<'a>(parts: impl Iterator<Item = &'a Vec<u8>>) -> Result<Derived<Derivative>, LlvmError> {
    let unit = |bitcode: &'a Vec<u8>| Ok(Unit { bitcode, symbols: Symbols::read(bitcode, false)?, prebuilt: false });
    let units = parts.map(unit).collect::<Result<Vec<_>, LlvmError>>()?;
    program::derive_all(
        |wanted| program::isolate(&units, wanted),
        |isolated| {
            let attempt = |request| {
                without_panic(|| derive(&isolated.bitcode, request))
                    .unwrap_or_else(|error| (request.failure(error.to_string()).into(), None))
            };
            Ok(isolated.requests.iter().map(attempt).collect())
        },
    )
}

fn derive(isolated: &[u8], request: &Request) -> Result<(Outcome, Option<Derivative>), LlvmError> {
    let context = Context::create();
    let module = program::extract(&context, isolated, &[&request.entry])?;
    dump(&module, request, "before")?;
    let options = request.options(is_on("ZYMASE_FORCE_FALLBACK"), Tuning::from_env().map_err(LlvmError)?);
    let findings = optimized::findings(&module);
    let mut outcome = zymase_pass::differentiate(&module, &options);
    outcome.diagnostics.splice(..0, findings);
    dump(&module, request, "after")?;
    if !outcome.has_derivative() {
        return Ok((outcome, None));
    }
    module.check().map_err(|fault| LlvmError(format!("a bug in Zymase: the derivative is not valid: {fault}")))?;
    module.transform(CLEAN_UP)?;
    Ok((outcome, Some(Derivative { entry: request.entry.clone(), bitcode: module.bitcode() })))
}

fn dump(module: &Module<'_>, request: &Request, stage: &str) -> Result<(), LlvmError> {
    let Some(folder) = dump_folder() else { return Ok(()) };
    let path = folder.join(format!("{}.{stage}.ll", request.file_stem()));
    let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, module.print_to_string().to_bytes()));
    written.map_err(|error| LlvmError(format!("cannot write {}: {error}", path.display())))
}
