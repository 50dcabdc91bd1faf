//! Copies everything that the entries reach into one module.

use super::pointees::is_pointed_to;
use super::sharing::{has_identity, is_opaque};
use super::sources::Sources;
use super::{exposure, inlining, replacements};
use crate::libraries::formatting::{self, Depth};
use crate::libraries::{give_runner, is_fork, may_be_namesake};
use crate::llvm::{LlvmError, ModuleExt, Value};
use crate::spelling::marks::Flag;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use rustc_hash::FxHashSet;
use zymase_core::report::diagnostic::Diagnostic;

pub struct Root<'ctx> {
    pub unit: usize,
    pub entry: Value<'ctx>,
    pub body: Value<'ctx>,
}

/// A module that exports the entries alone. What is wrong with the program's replacements is added to `refused`.
pub fn import<'ctx>(
    sources: Sources<'ctx>,
    roots: &[Root<'ctx>],
    formatting: Depth,
    refused: &mut Vec<Diagnostic>,
) -> Result<Module<'ctx>, LlvmError> {
    let entries: FxHashSet<String> = roots.iter().map(|root| root.entry.name()).collect();
    let mut walk = Walk {
        sources,
        formatting,
        unread: FxHashSet::default(),
        exposed: FxHashSet::default(),
        bodies: roots.iter().map(|root| root.body.name()).collect(),
        visited: FxHashSet::default(),
        settled_names: FxHashSet::default(),
        exported: FxHashSet::default(),
        declared: Vec::new(),
    };
    let mut pending = if roots.is_empty() { Vec::new() } else { walk.sources.replacements()? };
    pending.extend(roots.iter().map(|root| (root.unit, root.entry)));
    while let Some((unit, symbol)) = pending.pop() {
        if let Some((unit, definition)) = walk.visit(unit, symbol)? {
            pending.extend(definition.references().into_iter().map(|reference| (unit, reference)));
        }
    }

    let shared: FxHashSet<String> =
        walk.exported.iter().filter(|symbol| !symbol.is_local()).map(|symbol| symbol.name()).collect();
    if let Some(runner) = walk.sources.runner() {
        let forks = walk.exported.iter().filter(|symbol| symbol.is_function() && is_fork(&symbol.name()));
        forks.for_each(|&fork| give_runner(fork, &runner));
    }
    let (unread, exposed) = (std::mem::take(&mut walk.unread), std::mem::take(&mut walk.exposed));
    let module = walk.link()?;
    refused.extend(replacements::apply(&module));
    inlining::restore(&module);
    exposed.iter().filter_map(|name| module.symbol(name)).for_each(exposure::expose);
    let unread = unread.iter().filter_map(|name| module.symbol(name));
    unread.filter(|it| it.is_function() && it.is_declaration()).for_each(|it| Flag::Unread.set(it));
    for symbol in module.symbols().into_iter().filter(|symbol| !symbol.is_declaration()) {
        if let Some(aliasee) = symbol.operands().next().filter(|_| symbol.is_alias()) {
            symbol.replace_uses(aliasee);
        }
        if has_identity(symbol)
            || ((is_pointed_to(symbol) || is_fork(&symbol.name())) && shared.contains(&symbol.name()))
        {
            // The pass may read the constant or the code, but its address is the program's.
            symbol.set_linkage(LLVMAvailableExternallyLinkage);
        } else if symbol.is_variable() {
            // Clashing names get a number that depends on all other requests, which would defeat caching.
            symbol.set_linkage(LLVMPrivateLinkage);
            symbol.rename("");
        } else if !entries.contains(&symbol.name()) {
            symbol.set_linkage(LLVMInternalLinkage);
        }
    }
    Ok(module)
}

struct Walk<'ctx> {
    sources: Sources<'ctx>,
    formatting: Depth,
    /// The parts of formatting that are left out, though the program compiles them.
    unread: FxHashSet<String>,
    /// The statics that foreign code may get at.
    exposed: FxHashSet<String>,
    /// Imported whatever their attributes and rules say: a loss may always panic.
    bodies: FxHashSet<String>,
    visited: FxHashSet<Value<'ctx>>,
    /// Program-wide names that are already imported, or known to stay declarations.
    settled_names: FxHashSet<String>,
    /// Imported definitions that other modules may refer to by name.
    exported: FxHashSet<Value<'ctx>>,
    /// Definitions that imported code refers to, but that are not imported themselves.
    declared: Vec<Value<'ctx>>,
}

impl<'ctx> Walk<'ctx> {
    /// Decides what becomes of a symbol that imported code mentions. Returns the definition to import, if any.
    fn visit(&mut self, unit: usize, symbol: Value<'ctx>) -> Result<Option<(usize, Value<'ctx>)>, LlvmError> {
        if !self.visited.insert(symbol) {
            return Ok(None);
        }
        let name = symbol.name();
        if symbol.is_variable() && !symbol.is_constant_variable() && self.sources.is_exposed(unit, symbol)? {
            self.exposed.insert(name.clone());
        }
        if symbol.is_local() && !self.is_repeated_instance(unit, symbol, &name) {
            return Ok(Some((unit, symbol)));
        }

        let is_own_formatting = formatting::can_be_read(&name)
            && ((!symbol.is_declaration() && !self.sources.units[unit].prebuilt)
                || self.sources.is_compiled_here(&name));
        if is_own_formatting && self.formatting == Depth::Nothing {
            self.unread.insert(name.clone());
        } else if is_own_formatting || (self.formatting == Depth::Drivers && formatting::drives(&name)) {
            self.bodies.insert(name.clone());
        }

        let mut definition = None;
        if self.settled_names.insert(name.clone())
            && (self.bodies.contains(&name) || !is_opaque(symbol) || may_be_namesake(&name) || is_fork(&name))
        {
            definition = if symbol.is_declaration() { self.sources.definition(&name)? } else { Some((unit, symbol)) };
            definition = definition.filter(|&(unit, definition)| self.can_import(unit, definition));
        }
        if let Some((_, definition)) = definition {
            self.visited.insert(definition);
            self.exported.insert(definition);
        } else if !symbol.is_declaration() {
            self.declared.push(symbol);
        }
        Ok(definition)
    }

    /// rustc repeats an inline function in each module that uses it, and one copy serves for all. Not so after
    /// optimisation, which fits a local function to its callers.
    fn is_repeated_instance(&self, unit: usize, symbol: Value<'ctx>, name: &str) -> bool {
        symbol.is_function() && !self.sources.units[unit].prebuilt && rustc_demangle::try_demangle(name).is_ok()
    }

    fn can_import(&self, unit: usize, definition: Value<'ctx>) -> bool {
        let is_wanted = if definition.is_variable() {
            definition.is_constant_variable() && definition.linkage() != LLVMWeakAnyLinkage
        } else {
            let is_own = !self.sources.units[unit].prebuilt && definition.linkage() != LLVMAvailableExternallyLinkage;
            let is_namesake =
                is_own && may_be_namesake(&definition.name()) && !definition.has_function_attribute("noreturn");
            let has_model = !self.sources.units[unit].prebuilt && is_fork(&definition.name());
            !is_opaque(definition) || is_namesake || has_model || self.bodies.contains(&definition.name())
        };
        is_wanted && !(self.sources.units[unit].prebuilt && reaches_local_state(definition))
    }

    /// The linker takes a module's external definitions and the local ones that they use, so linkage selects.
    fn link(self) -> Result<Module<'ctx>, LlvmError> {
        let (context, mut parts) = (self.sources.context, Vec::new());
        self.declared.into_iter().for_each(Value::replace_by_declaration);
        for source in self.sources.opened.into_values() {
            let mut is_needed = false;
            for symbol in source.symbols().into_iter().filter(|symbol| !symbol.is_declaration()) {
                if symbol.linkage() == LLVMAppendingLinkage {
                    symbol.erase();
                } else if self.exported.contains(&symbol) {
                    symbol.set_linkage(LLVMExternalLinkage);
                    is_needed = true;
                } else if is_personality(symbol) {
                    symbol.replace_by_declaration();
                } else {
                    symbol.set_linkage(LLVMInternalLinkage);
                }
            }
            if is_needed {
                source.set_inline_assembly("");
                let part = context.create_module("derivatives");
                part.absorb(source)?;
                part.transform(c"strip-nonlinetable-debuginfo")?;
                parts.push(part);
            }
        }
        Ok(merge(parts)?.unwrap_or_else(|| context.create_module("derivatives")))
    }
}

/// Each link scans its whole destination, so adding hundreds of parts to one module would take quadratic time.
fn merge<'ctx>(mut parts: Vec<Module<'ctx>>) -> Result<Option<Module<'ctx>>, LlvmError> {
    if parts.len() <= 1 {
        return Ok(parts.pop());
    }
    let second_half = merge(parts.split_off(parts.len() / 2))?;
    let first_half = merge(parts)?;
    if let (Some(first), Some(second)) = (&first_half, second_half) {
        first.absorb(second)?;
    }
    Ok(first_half)
}

/// The unwinder's callback is used by the functions of the module that defines it, without being a reference.
fn is_personality(symbol: Value<'_>) -> bool {
    !symbol.is_local() && symbol.name().ends_with("eh_personality")
}

/// Whether a copy of `definition` would need a variable that no other module can name.
fn reaches_local_state(definition: Value<'_>) -> bool {
    let (mut pending, mut seen) = (vec![definition], FxHashSet::default());
    while let Some(symbol) = pending.pop() {
        for reference in symbol.references().into_iter().filter(|&it| it.is_local() && seen.insert(it)) {
            if has_identity(reference) {
                return true;
            }
            pending.push(reference);
        }
    }
    false
}
