use crate::diagnostic::Diagnostic;
use crate::llvm::ModuleExt;
use inkwell::module::Module;

/// To ignore a registered rule would silently give another derivative than the program asks for.
pub fn translate(module: &Module<'_>) -> Vec<Diagnostic> {
    let registrations = module.variables().into_iter().filter(|it| it.name().contains(super::ANY_ENTRY_POINT));
    let refuse = |name| format!("`{name}` registers something with Enzyme, which is not supported");
    registrations.map(|it| Diagnostic::error(refuse(it.name()), "", Vec::new())).collect()
}
