//! Input that the optimiser saw first, and what can still be told of the harm that it did.

use super::registrations::{self, place_of};
use crate::extract::program::{self, declarations};
use crate::libraries::is_from_libdevice;
use crate::llvm::{self, ModuleExt, Value};
use crate::spelling::marks::Made;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::*;
use rustc_hash::FxHashSet;
use zymase_core::report::diagnostic::{Diagnostic, Frame, Severity};

const MARK: &str = "zymase-optimized";
/// Ends the name of the compiler in each unit that met the plugin before it went to the linker.
const SEAL: &str = " with Zymase";
const COMPILERS: &str = "llvm.ident";

const CAUSE: &str = "the derivative may be wrong, because its code was optimised before Zymase saw it";
const HELP: &str = "compile with -fpass-plugin=libzymase_plugin.so, also under -flto, or write the IR with \
                    `-O2 -Xclang -disable-llvm-passes`";

/// Whether it has what the first of LLVM's passes would have removed, or is shielded from them.
fn is_untouched(function: Value<'_>) -> bool {
    let is_plain_local = |local: Value<'_>| {
        let is_access = |user: Value<'_>| matches!(user.opcode(), Some(LLVMLoad | LLVMStore));
        let only_accesses =
            |user: Value<'_>| is_access(user) && !user.is_ordered() && user.operands().last() == Some(local);
        local.opcode() == Some(LLVMAlloca) && local.is_used() && local.users().all(only_accesses)
    };
    function.has_function_attribute("optnone") || function.entry_block().instructions().any(is_plain_local)
}

/// Whether it has what LLVM's passes infer, and front ends do not write.
fn is_touched(function: Value<'_>) -> bool {
    ["nosync", "nofree"].into_iter().any(|attribute| function.has_function_attribute(attribute))
        || function.has_inferred_unnamed_address()
        || function.instructions().any(Value::is_marked_tail)
}

/// clang stores each parameter first. We undo that ourselves, but only around Enzyme's calls.
fn computes_on_parameters(function: Value<'_>) -> bool {
    let computes = |user: Value<'_>| !matches!(user.opcode(), Some(LLVMStore | LLVMFPTrunc | LLVMBitCast));
    function.params().into_iter().filter(|param| param.ty().is_float()).flat_map(Value::users).any(computes)
        && !function.instructions().filter_map(Value::callee).any(|it| Made::of(it) == Some(Made::ForEnzyme))
}

/// Marks the optimised functions, in a copy that derivatives are made from.
pub fn mark(copy: &Module<'_>) {
    let is_suspect =
        |it: &Value<'_>| !it.is_declaration() && Made::of(*it) != Some(Made::ForEnzyme) && !is_untouched(*it);
    let suspects: Vec<_> =
        copy.functions().into_iter().filter(is_suspect).filter(|it| !is_from_libdevice(&it.name())).collect();
    // Not every function shows it, but clang optimises whole files.
    let is_clangs = |it: Value<'_>| it.text_attribute("stack-protector-buffer-size").is_some();
    let has_clang_optimized =
        suspects.iter().any(|&it| is_clangs(it) && (is_touched(it) || computes_on_parameters(it)));
    let optimized = suspects.into_iter().filter(|&it| is_touched(it) || (has_clang_optimized && is_clangs(it)));
    optimized.for_each(|function| function.set_text_attribute(MARK, ""));
}

#[derive(Default)]
pub struct Findings {
    /// If a request reaches marked code. One such warning is enough for a whole program.
    pub warning: Option<Diagnostic>,
    /// One for each place where that code has swallowed a registered function.
    pub errors: Vec<Diagnostic>,
}

pub fn findings(module: &Module<'_>) -> Findings {
    if !module.functions().into_iter().any(|function| function.text_attribute(MARK).is_some()) {
        return Findings::default();
    }
    let subjects = declarations::subjects(module);
    let bodies = program::request_calls(module).into_iter().filter_map(|call| call.arguments().first().copied());
    let mut pending: Vec<_> = bodies.chain(program::entries(module)).filter(|it| it.is_symbol()).collect();
    let (mut seen, mut reached) = (FxHashSet::default(), Vec::new());
    while let Some(symbol) = pending.pop() {
        if seen.insert(symbol) && Made::of(symbol) != Some(Made::Declarations) {
            reached.extend(Some(symbol).filter(|it| it.is_function() && it.text_attribute(MARK).is_some()));
            pending.extend(if subjects.contains(&symbol) { Vec::new() } else { symbol.references() });
        }
    }
    let warning = reached.first().map(|&first| warning(CAUSE, place_of(first).into_iter().collect()));
    let registered: Vec<_> = subjects.iter().filter_map(|&subject| place_of(subject)).collect();
    let callers = reached.into_iter().filter(|it| !registered.is_empty() && !subjects.contains(it));
    Findings { warning, errors: callers.filter_map(|caller| inlined_registration(caller, &registered)).collect() }
}

fn warning(cause: &str, chain: Vec<Frame>) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..Diagnostic::error(cause, HELP, chain) }
}

fn inlined_registration(caller: Value<'_>, registered: &[Frame]) -> Option<Diagnostic> {
    let is_registered =
        |frame: &Frame| registered.iter().any(|it| it.function == frame.function && it.file == frame.file);
    caller.instructions().filter(|instruction| instruction.ty().is_floating()).find_map(|instruction| {
        let frames = instruction.frames();
        let depth = frames[..frames.len() - 1].iter().rposition(is_registered)?;
        let cause = format!("the optimiser has inlined `{}`, so its registration cannot apply", frames[depth].function);
        Some(Diagnostic::error(cause, HELP, frames[depth + 1..].to_vec()))
    })
}

/// An error for each registration that the debug information knows of, but that never reached the translation.
pub fn dropped_registrations(module: &Module<'_>) -> Vec<Diagnostic> {
    let translated = llvm::texts_in_list(module, registrations::TRANSLATED);
    let is_dropped =
        |it: &Frame| super::is_enzymes(&it.function) && !translated.iter().any(|name| name.contains(&it.function));
    let report = |place: Frame| {
        let cause = format!("the registration `{}` was dropped before Zymase saw it", place.function);
        let help = "compile its file with -fpass-plugin=libzymase_plugin.so, or mark it `__attribute__((used))`";
        Diagnostic::error(cause, help, vec![place])
    };
    llvm::globals_in_source(module).into_iter().filter(is_dropped).map(report).collect()
}

/// Notes in a translation unit that the plugin has seen it.
pub fn seal(unit: &Module<'_>) {
    for node in llvm::metadata_list(unit, COMPILERS) {
        let name = node.member_of_node(0).and_then(Value::metadata_string).filter(|name| !name.ends_with(SEAL));
        name.into_iter().for_each(|name| node.set_text_of_node(0, &(name + SEAL)));
    }
}

/// A warning if a unit without a seal is part of the link. It may have held registrations, and nothing else.
pub fn unsealed_units(linked: &Module<'_>) -> Option<Diagnostic> {
    let cause = "the derivatives may be wrong, because an object was compiled without the plugin, \
                 and so optimised before Zymase saw it";
    llvm::texts_in_list(linked, COMPILERS).iter().any(|name| !name.ends_with(SEAL)).then(|| warning(cause, Vec::new()))
}
