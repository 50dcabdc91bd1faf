//! What a request body's marker calls do outside any derivative, where `stop_gradient` may well be called.

use crate::llvm::{ModuleExt, Value};
use crate::spelling::shields::Shield;
use inkwell::module::Module;
use inkwell::values::BasicValueEnum::{IntValue, PointerValue};
use inkwell::values::{BasicValue, FunctionValue};
use llvm_sys::LLVMLinkage;

const MARKERS: &[&str] = &[
    "mode",
    "input",
    "bind",
    "graft",
    "duplicate",
    "output",
    "seed",
    "export",
    "detach",
    "attach",
    "rule",
    "inactive",
    "like",
    "levels",
    "anchor",
    "apply_rule",
    "is_differentiated",
];

/// Gives each marker its forward meaning as a local function, which the optimiser then removes.
pub fn define_as_plain_code(module: &Module<'_>) {
    for marker in module.functions().into_iter().filter(|function| function.is_declaration()) {
        let name = marker.name();
        let is_marker =
            name.strip_prefix("__zymase_").is_some_and(|rest| MARKERS.iter().any(|it| rest.starts_with(it)));
        let is_annotation = matches!(Shield::named(&name), Some(Shield::Math(math)) if math.is_annotation())
            || matches!(Shield::named(&name), Some(Shield::Handle(_)));
        if let Some(function) = marker.as_function().filter(|_| is_marker || is_annotation) {
            define(module, function);
        }
    }
}

fn define<'ctx>(module: &Module<'ctx>, marker: FunctionValue<'ctx>) {
    let context = module.get_context();
    let builder = context.create_builder();
    builder.position_at_end(context.append_basic_block(marker, "start"));
    let parameters = marker.get_params();
    let result = marker.get_type().get_return_type().map(|ty| parameters.first().copied().unwrap_or(ty.const_zero()));
    if let (None, &[PointerValue(to), PointerValue(from), IntValue(size)]) = (result, &parameters[..]) {
        builder.build_memmove(to, 1, from, 1, size).expect("the builder has a position");
    }
    builder.build_return(result.as_ref().map(|value| value as &dyn BasicValue)).expect("the builder has a position");
    Value::from(marker).set_linkage(LLVMLinkage::LLVMInternalLinkage);
}
