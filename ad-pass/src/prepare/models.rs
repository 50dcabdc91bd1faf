//! Links in the models of `support/models/`, which are differentiated with the program.

use super::products;
use crate::libraries::{Rule, rule_for};
use crate::llvm::{Emitter, LlvmError, ModuleExt, Value, link_library};
use crate::spelling::marks::Made;
use crate::spelling::shields::mean_comparisons;
use crate::support;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use rustc_hash::FxHashSet;
use zymase_core::ir::Type;

/// Adds what the module needs of `support/models/`. Returns the names of those that the pass itself may call.
pub fn link_models(module: &Module<'_>) -> Result<Vec<String>, LlvmError> {
    let rules: Vec<Rule> = module.functions().into_iter().filter_map(|function| rule_for(&function.name())).collect();
    if !rules.iter().any(|rule| matches!(rule, Rule::Model(_) | Rule::Product(_))) {
        return Ok(Vec::new());
    }
    let own: FxHashSet<String> =
        module.functions().into_iter().filter(|it| !it.is_declaration()).map(Value::name).collect();
    link_library(module, support::MODELS)?;
    let models =
        rules.iter().filter_map(|rule| if let Rule::Model(name) = rule { Some(name.to_string()) } else { None });
    let mut kept: Vec<String> = models.collect();
    for bits in products::redirect(module).into_iter().map(Type::bits) {
        kept.push(Made::Model.name(&format!("product_f{bits}")));
        kept.extend(["product", "staged", "pack"].map(|name| Made::Primitive.name(&format!("{name}_f{bits}"))));
    }
    let is_ours = |name: &str| matches!(Made::named(name), Some(Made::Model | Made::Primitive | Made::Front));
    let unused = module.functions().into_iter().filter(|it| is_ours(&it.name()) && !kept.contains(&it.name()));
    unused.for_each(|function| function.set_linkage(LLVMInternalLinkage));
    module.transform(c"globaldce")?;
    // A model has the right slope on either side of its tests.
    let (e, models) = (Emitter::new(module), module.functions().into_iter().filter(|it| !own.contains(&it.name())));
    models.for_each(|model| mean_comparisons(&e, model));
    Ok(kept)
}
