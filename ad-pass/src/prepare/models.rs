//! Links in the pass's own libraries that are differentiated with the program.

use super::products;
use crate::llvm::{LlvmError, ModuleExt, parse};
use crate::rules::known::{KERNEL_PREFIX, MODEL_PREFIX, Rule, rule_for};
use crate::support;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use zymase_core::ir::Type;

/// Adds what the module needs of `support/models/`. Returns the names of those that the pass itself may call.
pub fn link_models(module: &Module<'_>) -> Result<Vec<String>, LlvmError> {
    let rules: Vec<Rule> = module.functions().into_iter().filter_map(|function| rule_for(&function.name())).collect();
    if !rules.iter().any(|rule| matches!(rule, Rule::Model(_) | Rule::Product(_))) {
        return Ok(Vec::new());
    }
    link_library(module, support::MODELS)?;
    let models =
        rules.iter().filter_map(|rule| if let Rule::Model(name) = rule { Some(name.to_string()) } else { None });
    let mut kept: Vec<String> = models.collect();
    for bits in products::redirect(module).into_iter().map(Type::bits) {
        kept.push(format!("{MODEL_PREFIX}product_f{bits}"));
        kept.extend(["product", "staged", "pack"].map(|kernel| format!("{KERNEL_PREFIX}{kernel}_f{bits}")));
    }
    let is_ours =
        |name: &str| [MODEL_PREFIX, KERNEL_PREFIX, products::FRONT_PREFIX].iter().any(|it| name.starts_with(it));
    let unused = module.functions().into_iter().filter(|it| is_ours(&it.name()) && !kept.contains(&it.name()));
    unused.for_each(|function| function.set_linkage(LLVMInternalLinkage));
    module.transform(c"globaldce")?;
    Ok(kept)
}

/// Links in one of the pass's own libraries, as if it had been written for the module's target.
pub fn link_library(module: &Module<'_>, bitcode: &[u8]) -> Result<(), LlvmError> {
    let library = parse(module.get_context(), bitcode, "zymase")?;
    library.adopt_target(module);
    module.absorb(library)
}
