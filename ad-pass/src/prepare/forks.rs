//! Gives each fork a *model*: a function of the same type that runs the forked code with no scheduler.
//!
//! The fork itself becomes a declaration of the program's own function, so it keeps its threads unless the analysis
//! finds that an active value reaches it.

use crate::libraries::{is_fork, make_fork_model, pair};
use crate::llvm::{LlvmError, ModuleExt, Value};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::{LLVMExternalLinkage, LLVMInternalLinkage};

/// Returns the models. Code of a shape that we do not know gets none.
pub fn add_models<'ctx>(module: &Module<'ctx>) -> Result<Vec<Value<'ctx>>, LlvmError> {
    let mut bodies = Vec::new();
    for body in module.functions().into_iter().filter(|it| !it.is_declaration() && is_fork(&it.name())) {
        let name = body.name();
        body.replace_by_declaration();
        bodies.push((name, body));
    }
    if bodies.is_empty() {
        return Ok(Vec::new());
    }
    let mut models = Vec::new();
    for (name, body) in bodies {
        if let Some(model) = make_fork_model(module, &name, body) {
            pair(module.symbol(&name).expect("it was declared"), model);
            models.push((name, model.function));
        }
    }
    // Only the scheduler's own code called some of the forks.
    module.transform(c"globaldce")?;
    models.retain(|(name, model)| {
        let is_called = module.symbol(name).is_some_and(Value::is_used);
        model.set_linkage(if is_called { LLVMExternalLinkage } else { LLVMInternalLinkage });
        is_called
    });
    module.transform(c"globaldce")?;
    Ok(models.into_iter().map(|(_, model)| model).collect())
}
