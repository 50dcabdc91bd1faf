//! Drops hints that cost quadratic time in a huge function: LLVM scans all assumptions about a pointer at each use of
//! it.

use crate::llvm::{ModuleExt, Value};
use inkwell::module::Module;

pub fn forget(module: &Module<'_>) {
    module.symbol("llvm.assume").into_iter().flat_map(Value::calls).for_each(Value::erase);
    // SROA turns a load with both marks into an assumption.
    let instructions = module.functions().into_iter().flat_map(Value::instructions);
    instructions.filter(|it| it.has_metadata("nonnull")).for_each(|load| load.remove_metadata("noundef"));
}
