//! Puts the code of `support/substitutes/` in the place of library calls.

use crate::libraries::{Property, has_property};
use crate::llvm::{LlvmError, ModuleExt, Value, link_library, open_lazily};
use crate::support;
use inkwell::context::Context;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use std::sync::LazyLock;

const PREFIX: &str = "zymase_substitute_";

static REPLACED: LazyLock<Vec<String>> = LazyLock::new(|| {
    let context = Context::create();
    let library = open_lazily(&context, support::SUBSTITUTES).expect("it is bitcode");
    library.functions().into_iter().filter_map(|it| Some(it.name().strip_prefix(PREFIX)?.to_owned())).collect()
});

pub fn substitute(module: &Module<'_>) -> Result<(), LlvmError> {
    let declared = |name: &String| module.symbol(name).filter(|it| it.is_function() && it.is_declaration());
    let calls: Vec<_> = REPLACED.iter().filter_map(declared).flat_map(Value::calls).collect();
    if calls.is_empty() {
        return Ok(());
    }
    link_library(module, support::SUBSTITUTES)?;
    for call in calls {
        let substitute = call.callee().and_then(|callee| module.symbol(&format!("{PREFIX}{}", callee.name())));
        if let Some(substitute) = substitute.filter(|it| it.function_type() == call.function_type()) {
            call.set_callee(substitute);
            call.remove_attribute("memory");
        }
    }
    for function in module.functions().into_iter().filter(|function| function.name().starts_with(PREFIX)) {
        function.set_linkage(LLVMInternalLinkage);
        // Their sizes and distances are of use to the analysis only as constants.
        if !has_property(&function.name(), Property::HasLargeSubstitute) {
            function.set_attribute(None, "alwaysinline", 0);
        }
    }
    Ok(())
}
