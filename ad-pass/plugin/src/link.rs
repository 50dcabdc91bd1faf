//! Derivatives across translation units, under full link-time optimisation.
//!
//! The linker gets optimised code, which has lost derivatives, so each unit also carries its unoptimised bitcode.

use crate::{derivatives, host, resolve};
use inkwell::context::Context;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use zymase_pass::diagnostic::Diagnostic;
use zymase_pass::llvm::{Emitter, LlvmError, ModuleExt, Value, open_lazily};
use zymase_pass::{enzyme, program};

/// A symbol that nothing defines, so that the linker prints it.
const ADVICE: &str = "Zymase needs the plugin in the linker too: -Wl,--load-pass-plugin=libzymase_plugin.so";

/// Also defines each derivative as well as the unit alone allows, for a linker that does not load the plugin.
pub fn prepare(module: &Module<'_>) -> Result<Vec<Diagnostic>, LlvmError> {
    let errors = enzyme::translate(module);
    if !errors.is_empty() {
        return Ok(errors);
    }
    let (source, tag) = (module.get_source_file_name().to_string_lossy().into_owned(), fingerprint(module));
    // Shared local symbols are named after their file, which may be compiled more than once.
    module.set_source_file_name(&format!("{source}.{tag:x}"));
    let bitcode = module.bitcode();
    let local = if program::has_requests(module) { derivatives::of([&bitcode].into_iter())?.products } else { vec![] };
    program::detach(module);
    module.set_source_file_name(&source);
    let is_named = |symbol: &Value<'_>| !symbol.is_local() && !symbol.name().starts_with("llvm.");
    let needed = module.symbols().into_iter().filter(|it| is_named(it) && (it.is_used() || !it.is_declaration()));
    let needed: Vec<_> = needed.map(Value::name).collect();
    enzyme::clean_up(module);
    host::embed(module, &bitcode, &needed.iter().filter_map(|name| module.symbol(name)).collect::<Vec<_>>());

    local.iter().try_for_each(|derivative| derivative.link_into(module))?;
    let e = Emitter::new(module);
    for entry in program::entries(module) {
        if entry.is_declaration() {
            e.move_to(e.add_block(entry));
            e.call_named(ADVICE, &[], e.result_type(&[]), None);
            e.ret(None);
        }
        // LLVM neither inlines a weak function nor draws conclusions from its code.
        entry.set_linkage(LLVMWeakAnyLinkage);
    }
    Ok(Vec::new())
}

fn fingerprint(module: &Module<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    module.bitcode().hash(&mut hasher);
    hasher.finish()
}

pub fn finish(module: &Module<'_>) -> Result<Vec<Diagnostic>, LlvmError> {
    let sources = host::take_embedded(module);
    let entries = program::entries(module);
    if entries.is_empty() {
        return resolve(module, &[]);
    }
    for entry in entries {
        entry.replace_by_declaration();
        entry.erase();
    }

    // The linker has made local whatever only this module uses, but the sources know those symbols by name.
    let mut names = HashSet::new();
    for source in &sources {
        let context = Context::create();
        names.extend(open_lazily(&context, source)?.symbols().into_iter().filter(|it| !it.is_local()).map(Value::name));
    }
    let is_shared = |name: String| names.contains(&name) || program::is_promoted(&name);
    let shared: Vec<_> = module.symbols().into_iter().filter(|it| it.is_local() && is_shared(it.name())).collect();
    shared.iter().for_each(|symbol| symbol.export_to_program());
    let names: Vec<_> = shared.into_iter().map(Value::name).collect();
    let diagnostics = resolve(module, &sources)?;
    names.iter().filter_map(|name| module.symbol(name)).for_each(|symbol| symbol.set_linkage(LLVMInternalLinkage));
    Ok(diagnostics)
}
