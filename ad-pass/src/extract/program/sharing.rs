//! Which symbols a derivative shares with the program instead of copying, and how it gets to see them.

use super::pointees::Pointee;
use super::symbols;
use crate::libraries::rule_for;
use crate::llvm::{ModuleExt, Value};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage;
use rustc_hash::FxHashSet;

/// A copy of such a variable would be a different variable.
pub fn has_identity(symbol: Value<'_>) -> bool {
    symbol.is_variable() && (!symbol.is_constant_variable() || symbol.address_is_significant())
}

/// The pass has no use for such a function's body, and the code behind it is large.
pub fn is_opaque(symbol: Value<'_>) -> bool {
    symbol.has_function_attribute("noreturn")
        || symbol.has_function_attribute("allockind")
        || (!symbol.is_variable() && rule_for(&symbol.name()).is_some())
}

/// Tells apart the local symbols of different modules. It does not change when the module's code does.
pub fn module_tag(module: &Module<'_>) -> String {
    format!("{:016x}", symbols::hash(&module.get_source_file_name().to_string_lossy()))
}

pub fn promoted_name(name: &str, tag: &str) -> String {
    format!("{name}.zy.{tag}")
}

pub fn is_promoted(name: &str) -> bool {
    name.contains(".zy.")
}

/// A local symbol that was made visible to the whole program.
pub struct Promotion {
    promoted_name: String,
    name: String,
    linkage: LLVMLinkage,
}

impl Promotion {
    /// For use once the derivatives are linked into the module itself.
    pub fn undo(&self, module: &Module<'_>) {
        if let Some(symbol) = module.symbol(&self.promoted_name) {
            symbol.set_linkage(self.linkage);
            symbol.rename(&self.name);
        }
    }
}

/// Exports the local symbols that a derivative would have to share, whether or not any does.
pub fn promote(module: &Module<'_>, pointees: &[Pointee]) -> Vec<Promotion> {
    let tag = module_tag(module);
    let pointees: FxHashSet<Value<'_>> = pointees.iter().filter_map(|pointee| module.symbol(&pointee.name)).collect();
    let shared = module
        .symbols()
        .into_iter()
        .filter(|&it| it.is_local() && (has_identity(it) || is_opaque(it) || pointees.contains(&it)));
    let promote_one = |(position, symbol): (usize, Value<'_>)| {
        let (name, linkage) = (symbol.name(), symbol.linkage());
        // LLVM names an anonymous variable after a hash of its module's symbols, which most edits change.
        let is_anonymous = name.is_empty() || name.starts_with("anon.");
        let stem = if is_anonymous { format!("anonymous{position}") } else { name.clone() };
        symbol.rename(&promoted_name(&stem, &tag));
        symbol.export_to_program();
        Promotion { promoted_name: symbol.name(), name, linkage }
    };
    shared.enumerate().map(promote_one).collect()
}
