//! faer's SIMD loops read their ends through assembly, so a derivative takes its scalar ones. Products keep theirs.

use crate::llvm::{ModuleExt, Value};
use crate::names::readable;
use inkwell::module::{Linkage, Module};
use inkwell::values::BasicValueEnum;

/// Makes pulp, which picks the instruction set for faer, find that none is available.
pub fn use_scalar_code(module: &Module<'_>) {
    let is_answer = |variable: &Value<'_>| {
        let name = readable(&variable.name());
        name.trim_start_matches('<').starts_with("pulp::") && name.ends_with("::__static_available::AVAILABLE")
    };
    let answers: Vec<_> = module.variables().into_iter().filter(is_answer).collect();
    if answers.is_empty() || !module.functions().into_iter().any(|it| readable(&it.name()).contains("faer::")) {
        return;
    }
    let byte = module.get_context().i8_type();
    let no = module.add_global(byte, None, "");
    no.set_initializer(&byte.const_zero());
    no.set_constant(true);
    no.set_linkage(Linkage::Private);
    answers.into_iter().for_each(|answer| answer.replace_uses(BasicValueEnum::from(no.as_pointer_value()).into()));
}
