//! What the pass knows about functions without reading them: one file or folder for each library.
//!
//! The other layers ask here, and name no library. To support another, describe it in a [`Library`] and list that.

mod blas;
mod common;
mod crossbeam;
mod diffsol;
mod eigen;
mod faer;
mod float_next_after;
mod glam;
mod half;
mod libc;
mod libm;
mod libstdcxx;
mod lock_api;
mod log;
mod matrixmultiply;
mod nalgebra;
mod ndarray;
mod num_complex;
mod nvvm;
mod ode_solvers;
mod openmp;
mod rand;
mod rand_distr;
mod rayon;
mod runtime;
mod rust_libm;
mod rust_std;
mod sprs;
mod statrs;
mod unread;

pub(crate) use common::forks::{give_runner, pair};
pub(crate) use common::library::Expansion;
pub use common::library::{Canary, Library, Tested};
pub(crate) use common::property::Property;
pub use common::rule::{Front, NamedFront, Rule};
pub use common::sources::Sources;
pub(crate) use libm::has_function as is_in_libm;
pub(crate) use nvvm::{LIBDEVICE_PREFIX, is_from_libdevice};
pub(crate) use runtime::{is_accepting_frame, is_runtime_frame, runtime_folder, verdict_of_rule};
pub use rust_std::formatting;
pub(crate) use rust_std::{is_in_once, is_in_std, panic_cause, summary_without_code};

use crate::llvm::methods::Method;
use crate::llvm::names::{plain_path, without_arguments, without_copy_suffix};
use crate::llvm::{Emitter, LlvmError, Ty, Value};
use crate::spelling::marks::{Made, Signal};
use common::forks::{self, ForkModel, ForkSite, Forks};
use common::rule::{Rules, Verdict};
use inkwell::module::Module;
use zymase_core::ir::{Effect, Frame, FunctionKind, ThreadUse};
use zymase_core::options::Processor;

/// Hooks run in this order, and the first answer wins. So rayon's forks come before std's rule for every `fmt`.
pub const ALL: &[&Library] = &[
    &runtime::LIBRARY,
    &unread::LIBRARY,
    &openmp::LIBRARY,
    &rayon::LIBRARY,
    &rust_std::LIBRARY,
    &log::LIBRARY,
    &lock_api::LIBRARY,
    &crossbeam::LIBRARY,
    &rand::LIBRARY,
    &rust_libm::LIBRARY,
    &float_next_after::LIBRARY,
    &matrixmultiply::LIBRARY,
    &ndarray::LIBRARY,
    &nalgebra::LIBRARY,
    &glam::LIBRARY,
    &half::LIBRARY,
    &num_complex::LIBRARY,
    &statrs::LIBRARY,
    &rand_distr::LIBRARY,
    &sprs::LIBRARY,
    &diffsol::LIBRARY,
    &ode_solvers::LIBRARY,
    &eigen::LIBRARY,
    &faer::LIBRARY,
    &blas::LIBRARY,
    &libc::LIBRARY,
    &libm::LIBRARY,
    &libstdcxx::LIBRARY,
    &nvvm::LIBRARY,
];

/// The rules to compile with a package, and the versions of it that they are tested with.
pub fn source_rules(package: &str) -> Option<(&'static Sources, &'static [&'static str])> {
    let sources = ALL.iter().flat_map(|library| library.sources).find(|it| it.package == package)?;
    ALL.iter().flat_map(|library| library.about.tested).find_map(|tested| match *tested {
        Tested::Crate(name, versions) if name == package => Some((sources, versions)),
        _ => None,
    })
}

pub fn rule_for(symbol: &str) -> Option<Rule> {
    let symbol = without_copy_suffix(symbol);
    let Ok(demangled) = rustc_demangle::try_demangle(symbol) else { return look_up(symbol, |it| &it.symbols) };
    let path = format!("{demangled:#}");
    let method = Method::parse(&path);
    // Its path starts as those of its type's library do, but its code may be the user's.
    if let Some(path) = method.as_ref().filter(|method| method.may_be_foreign()).map(Method::path) {
        return ALL.iter().find_map(|library| library.paths.for_whole_name(&path));
    }
    match ALL.iter().find_map(|library| (library.overrides)(&path)) {
        Some(Verdict::Rule(rule)) => Some(rule),
        Some(Verdict::ReadCode) => None,
        None => look_up(without_arguments(&path), |it| &it.paths).or_else(|| {
            let path = method?.path();
            ALL.iter().find_map(|library| library.paths.in_rows(&path))
        }),
    }
}

/// Any library's rows come before any library's computed rules.
fn look_up(name: &str, rules: fn(&Library) -> &Rules) -> Option<Rule> {
    let all = || ALL.iter().map(|library| rules(library));
    all().find_map(|rules| rules.in_rows(name)).or_else(|| all().find_map(|rules| (rules.computed)(name)))
}

pub(crate) fn is_math(symbol: &str) -> bool {
    matches!(rule_for(symbol), Some(Rule::Math(_)))
}

/// Whether the rule is for a name of C's library, which a program may also give to a function of its own.
pub(crate) fn may_be_namesake(symbol: &str) -> bool {
    let allocates =
        |effect| matches!(effect, Effect::Allocate { .. } | Effect::Reallocate { .. } | Effect::Free { .. });
    !symbol.starts_with('_')
        && !symbol.starts_with("zymase")
        && rule_for(symbol).is_some_and(|rule| match rule {
            Rule::Effect(effect) => !allocates(effect),
            other => matches!(other, Rule::Math(_)),
        })
}

pub(crate) fn has_property(name: &str, property: Property) -> bool {
    ALL.iter().any(|library| (library.has)(name, property))
}

/// What a function of this name is to the core.
pub(crate) fn kind_of(symbol: &str) -> FunctionKind {
    match Made::named(symbol) {
        Some(Made::ForkModel(fork)) => FunctionKind::Fork(fork),
        Some(Made::Model) => FunctionKind::Model,
        Some(Made::Leaves) => FunctionKind::Leaves,
        _ if has_property(symbol, Property::Splits) => FunctionKind::Splitter,
        _ => FunctionKind::Plain,
    }
}

/// How a call depends on the thread that makes it, or on others. The names are readable ones.
pub(crate) fn thread_use(callee: &str, effect: Effect, first_operand: impl FnOnce() -> String) -> Option<ThreadUse> {
    if Signal::named(callee) == Some(Signal::SharedBarrier) {
        return Some(ThreadUse::OuterBarrier);
    }
    if callee.starts_with("llvm.threadlocal.") {
        return (!has_property(&first_operand(), Property::IsSameOnAnyThread)).then_some(ThreadUse::Local);
    }
    let summary = Rule::Effect(effect).summary();
    ALL.iter().find_map(|library| (library.thread_use)(callee, summary)).or_else(|| {
        let ends_alone = || callee.contains(".pause") || has_property(callee, Property::EndsAlone);
        (summary?.waits && !ends_alone()).then_some(ThreadUse::Waits)
    })
}

pub(crate) fn is_in_dependency(frame: &Frame) -> bool {
    let tools = ["/registry/src/", "/git/checkouts/", "/lib/clang/"];
    let mut folders = tools.iter().chain(ALL.iter().flat_map(|library| library.folders));
    frame.file.starts_with("/usr/include/") || folders.any(|folder| frame.file.contains(folder))
}

/// The function that Enzyme's `function_like` means by this name, or else the name that has none of this type.
pub(crate) fn function_like<'a, 'ctx>(e: &Emitter<'ctx>, name: &'a str, ty: Ty<'ctx>) -> Result<Value<'ctx>, &'a str> {
    libm::function_like(e, name, ty, rule_for)
}

fn all_forks() -> impl Iterator<Item = &'static Forks> {
    ALL.iter().filter_map(|library| library.forks.as_ref())
}

/// Whether the pass needs this function's code for a model, although calls of it stay calls of the program's own.
pub(crate) fn is_fork(symbol: &str) -> bool {
    all_forks().any(|forks| symbol.contains(forks.in_symbols) && (forks.at)(&plain_path(symbol)).is_some())
}

/// Makes a model from the code of the fork with this symbol, unless that has a shape that we do not know.
pub(crate) fn make_fork_model<'ctx>(module: &Module<'ctx>, symbol: &str, body: Value<'ctx>) -> Option<ForkModel<'ctx>> {
    let path = &plain_path(symbol);
    let (forks, fork) = all_forks().find_map(|forks| Some((forks, (forks.at)(path)?)))?;
    let is_glue = |path: &str| all_forks().any(|forks| (forks.is_glue)(path));
    (forks.make_model)(ForkSite { module, path, fork, body, is_glue })
}

/// The model of the fork that this call calls.
pub(crate) fn model_for<'ctx>(module: &Module<'ctx>, call: Value<'ctx>) -> Option<Value<'ctx>> {
    forks::model_for(module, call, |fork, call| all_forks().any(|forks| (forks.is_detached)(fork, call)))
}

// Each of the rest runs the hook of its name in every library.

pub(crate) fn rewrite(module: &Module<'_>) {
    ALL.iter().for_each(|library| (library.rewrite)(module));
}

pub(crate) fn expand(mut expansion: Expansion<'_, '_>) {
    ALL.iter().for_each(|library| (library.expand)(&mut expansion));
}

pub(crate) fn add_loop_models<'ctx>(module: &Module<'ctx>) -> Result<Vec<Value<'ctx>>, LlvmError> {
    let kept: Result<Vec<_>, _> = ALL.iter().map(|library| (library.add_loop_models)(module)).collect();
    Ok(kept?.concat())
}

pub(crate) fn finish(module: &Module<'_>, processor: Processor) {
    ALL.iter().for_each(|library| (library.finish)(module, processor));
}
