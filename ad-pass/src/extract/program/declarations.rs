//! What a program declares of its own functions and statics: rules, and inactivity (`docs/internals/requests.md`).

use crate::llvm::{ModuleExt, Value};
use crate::spelling::contract::DECLARATIONS;
use crate::spelling::marks::Made;
use inkwell::module::Module;

pub fn inactive_copies<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    module.functions().into_iter().filter(|&function| Made::of(function) == Some(Made::InactiveCopy)).collect()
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
    let holders = module.functions().into_iter().filter(|&it| Made::of(it) == Some(Made::Declarations));
    holders.filter(|it| !it.is_used()).for_each(Value::erase);
}
