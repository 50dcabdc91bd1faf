//! What a program declares of its own functions and statics: rules, and inactivity (`docs/requests.md`).

use crate::llvm::{ModuleExt, Value};
use crate::rules::known::DECLARATIONS;
use inkwell::module::Module;

/// Functions with such names do nothing but declare, and are part of every request.
pub const PREFIX: &str = "zymase.declarations.";

/// Names what an inner derivative has made of an inactive function, which is inactive for the outer ones too.
pub const INACTIVE_PREFIX: &str = "zymase.inactive.";

pub fn inactive_copies<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    module.functions().into_iter().filter(|function| function.name().starts_with(INACTIVE_PREFIX)).collect()
}

/// The arguments of each call of one of [`DECLARATIONS`].
pub fn of_kind<'ctx>(module: &Module<'ctx>, kind: &str) -> Vec<Vec<Value<'ctx>>> {
    module.symbol(kind).into_iter().flat_map(Value::calls).map(Value::arguments).collect()
}

/// Every symbol that a declaration is about.
pub fn subjects<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    DECLARATIONS.into_iter().flat_map(|kind| of_kind(module, kind)).map(|operands| operands[0]).collect()
}

pub fn remove(module: &Module<'_>) {
    DECLARATIONS.into_iter().filter_map(|kind| module.symbol(kind)).flat_map(Value::calls).for_each(Value::erase);
    module.functions().into_iter().filter(|it| it.name().starts_with(PREFIX) && !it.is_used()).for_each(Value::erase);
}
