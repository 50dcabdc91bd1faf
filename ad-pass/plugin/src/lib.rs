//! Zymase as a pass plugin for clang, opt and lld.
//!
//! It runs before any optimisation, so the derivatives are the same at every level, and leaves optimising them to the
//! passes that follow.
#![cfg(has_llvm_headers)]

mod derivatives;
mod host;
mod link;

use inkwell::module::Module;
use std::panic::{self, AssertUnwindSafe};
use zymase_core::options::Processor;
use zymase_core::report::diagnostic::Diagnostic;
use zymase_pass::extract::{enzyme, program};
use zymase_pass::llvm::{LlvmError, ModuleExt};
use zymase_pass::pipeline::derivatives::attach;

/// Where in a build the pass runs.
#[repr(C)]
#[derive(Clone, Copy)]
#[expect(dead_code, reason = "the C++ side makes them")]
enum Stage {
    /// On all the code that it will ever see.
    Alone,
    /// On one translation unit of a full link-time optimisation.
    BeforeLink,
    Link,
}

fn run(module: &Module<'_>, stage: Stage) -> Vec<Diagnostic> {
    let outcome = without_panic(|| match stage {
        Stage::Alone => resolve(module, None),
        Stage::BeforeLink => link::prepare(module),
        Stage::Link => link::finish(module),
    });
    outcome.unwrap_or_else(|error| vec![Diagnostic::error(error.to_string(), "", Vec::new())])
}

/// Fills in the module's derivatives. After a link, `sources` are the unoptimised forms of some of its parts.
fn resolve(module: &Module<'_>, sources: Option<&link::Sources>) -> Result<Vec<Diagnostic>, LlvmError> {
    let mut diagnostics = enzyme::translate(module);
    if diagnostics.is_empty() && (program::has_requests(module) || sources.is_some()) {
        let (own, warning) =
            sources.map_or_else(|| (enzyme::source(module, Processor::Cpu), None), |it| it.rest_of(module));
        let own = own.bitcode();
        let derived = derivatives::of(sources.into_iter().flat_map(|it| &it.bitcode).chain([&own]), warning.as_ref())?;
        if !derived.has_errors() {
            attach(module, &derived.products)?;
        }
        diagnostics.extend(warning);
        diagnostics.extend(enzyme::optimized::dropped_registrations(module));
        diagnostics.extend(derived.diagnostics);
    }
    enzyme::clean_up(module);
    Ok(diagnostics)
}

/// A panic must not unwind into the host.
fn without_panic<T>(action: impl FnOnce() -> Result<T, LlvmError>) -> Result<T, LlvmError> {
    // The plugin has a standard library of its own, so this silences nothing of the host's.
    if derivatives::dump_folder().is_none() {
        panic::set_hook(Box::new(|_| {}));
    }
    panic::catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        Err(LlvmError(format!("a bug in Zymase: {}", text.unwrap_or("it panicked"))))
    })
}
