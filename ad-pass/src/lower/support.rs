//! Links in what generated code calls on the host.

use crate::llvm::{self, Emitter, LlvmError, ModuleExt};
use crate::spelling::symbolic;
use crate::support;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use rustc_hash::FxHashSet;

/// Of the library, only the pool of contexts stays visible.
pub fn link(module: &Module<'_>) -> Result<(), LlvmError> {
    let e = Emitter::new(module);
    // Only a path that is sure to panic can still call the symbolic form.
    for function in module.functions().into_iter().filter(|function| symbolic::op_named(&function.name()).is_some()) {
        function.remove_attribute("willreturn");
        function.set_linkage(LLVMInternalLinkage);
        e.move_to(e.add_block(function));
        e.call_named("llvm.trap", &[], e.result_type(&[]), None);
        e.unreachable();
    }
    // The linker then reads only the functions that are used.
    let library = llvm::open_lazily(module.get_context(), support::HOST)?;
    library.adopt_target(module);
    let mut names = FxHashSet::default();
    for symbol in library.symbols().into_iter().filter(|symbol| !symbol.is_declaration() && !symbol.is_local()) {
        symbol.set_linkage(LLVMLinkOnceODRLinkage);
        names.insert(symbol.name());
    }
    module.absorb(library)?;
    for symbol in module.symbols().into_iter().filter(|symbol| names.contains(&symbol.name())) {
        if symbol.is_variable() {
            symbol.export_to_program();
        }
        symbol.set_linkage(if symbol.is_variable() { LLVMLinkOnceODRLinkage } else { LLVMInternalLinkage });
    }
    Ok(())
}
