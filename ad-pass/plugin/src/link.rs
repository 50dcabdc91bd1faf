//! Derivatives across translation units, under full link-time optimisation.
//!
//! The linker gets optimised code, which has lost derivatives, so each unit also carries its unoptimised bitcode.

use crate::{derivatives, host, resolve};
use inkwell::context::Context;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use zymase_core::options::Processor;
use zymase_core::report::diagnostic::Diagnostic;
use zymase_pass::extract::enzyme::{optimized, weak};
use zymase_pass::extract::{enzyme, program};
use zymase_pass::llvm::{Emitter, LlvmError, ModuleExt, Value, open_lazily, parse};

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
    weak::sign(module, &format!("{tag:x}"));
    let copy = module.duplicate();
    optimized::mark(&copy);
    let bitcode = copy.bitcode();
    let alone = program::has_requests(module).then(|| enzyme::source(module, Processor::Cpu).bitcode());
    let local = if alone.is_some() { derivatives::of(alone.iter(), None)?.products } else { vec![] };
    program::detach(module);
    module.set_source_file_name(&source);
    let is_named = |symbol: &Value<'_>| !symbol.is_local() && !symbol.name().starts_with("llvm.");
    let needed = module.symbols().into_iter().filter(|it| is_named(it) && (it.is_used() || !it.is_declaration()));
    let needed: Vec<_> = needed.map(Value::name).collect();
    enzyme::clean_up(module);
    host::embed(module, &bitcode, &needed.iter().filter_map(|name| module.symbol(name)).collect::<Vec<_>>());

    local.iter().try_for_each(|derivative| derivative.link_into(module))?;
    weak::connect(module);
    optimized::seal(module);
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

/// The unoptimised code of the units that were compiled with the plugin.
pub struct Sources {
    pub bitcode: Vec<Vec<u8>>,
    /// The symbols that they name, and those of them that they define.
    named: HashSet<String>,
    defined: Vec<String>,
}

impl Sources {
    fn take(linked: &Module<'_>) -> Result<Self, LlvmError> {
        let (mut bitcode, mut named, mut defined) = (host::take_embedded(linked), HashSet::new(), Vec::new());
        for source in &mut bitcode {
            let context = Context::create();
            let unit = open_lazily(&context, source)?;
            let losers = weak::losers(&unit, linked);
            for symbol in unit.symbols().into_iter().filter(|it| !it.is_local()) {
                let has_code = !symbol.is_declaration() && symbol.linkage() != LLVMAvailableExternallyLinkage;
                defined.extend(Some(symbol.name()).filter(|name| has_code && !losers.contains(name)));
                named.insert(symbol.name());
            }
            drop(unit);
            if !losers.is_empty() {
                let unit = parse(&context, source, "source")?;
                weak::withdraw(&unit, &losers);
                *source = unit.bitcode();
            }
        }
        Ok(Sources { bitcode, named, defined })
    }

    /// The linked module for the derivatives to read, with a warning if it has parts that come with no source.
    pub fn rest_of<'ctx>(&self, linked: &Module<'ctx>) -> (Module<'ctx>, Option<Diagnostic>) {
        let (copy, warning) = (linked.duplicate(), optimized::unsealed_units(linked));
        if warning.is_some() {
            optimized::mark(&copy);
            weak::withdraw(&copy, &self.defined);
        }
        (copy, warning)
    }
}

pub fn finish(module: &Module<'_>) -> Result<Vec<Diagnostic>, LlvmError> {
    let entries = program::entries(module);
    if entries.is_empty() && !enzyme::has_calls(module) && !program::has_requests(module) {
        host::take_embedded(module);
        return resolve(module, None);
    }
    let sources = Sources::take(module)?;
    for entry in entries {
        entry.replace_by_declaration();
        entry.erase();
    }

    // The linker has made local whatever only this module uses, but the sources know those symbols by name.
    let is_shared = |name: String| sources.named.contains(&name) || program::is_promoted(&name);
    let shared: Vec<_> = module.symbols().into_iter().filter(|it| it.is_local() && is_shared(it.name())).collect();
    shared.iter().for_each(|symbol| symbol.export_to_program());
    let names: Vec<_> = shared.into_iter().map(Value::name).collect();
    let diagnostics = resolve(module, Some(&sources))?;
    names.iter().filter_map(|name| module.symbol(name)).for_each(|symbol| symbol.set_linkage(LLVMInternalLinkage));
    Ok(diagnostics)
}
