//! Separates the functions that are too large for LLVM's good register allocator from those that need it.
//!
//! That allocator takes quadratic time even under `optnone`: only a backend at level 0 uses the linear one.

use anyhow::Result;
use inkwell::module::Module;
use zymase_pass::llvm::{ModuleExt, Value};

/// From about here, the good allocator takes longer than all the rest of the link.
const MOST_INSTRUCTIONS: usize = 60_000;

fn is_huge(symbol: Value<'_>) -> bool {
    symbol.is_function()
        && symbol.has_function_attribute("optnone")
        && symbol.instructions().nth(MOST_INSTRUCTIONS).is_some()
}

/// Moves the huge functions, if there are any, to a module of their own. `entry` is unique in the program.
pub fn split_off<'ctx>(module: &Module<'ctx>, entry: &str) -> Result<Option<Module<'ctx>>> {
    if !module.functions().into_iter().any(is_huge) {
        return Ok(None);
    }
    for (index, symbol) in module.symbols().into_iter().filter(|it| it.is_local()).enumerate() {
        symbol.rename(&format!("{}.{entry}.{index}", symbol.name()));
        symbol.export_to_program();
    }
    let apart = module.duplicate();
    apart.set_inline_assembly("");
    for symbol in apart.symbols().into_iter().filter(|&it| !it.is_declaration() && !is_huge(it)) {
        // Lists such as `llvm.used` can't be declared.
        if symbol.name().starts_with("llvm.") { symbol.erase() } else { symbol.replace_by_declaration() }
    }
    apart.transform(c"globaldce")?;
    for function in module.functions().into_iter().filter(|&it| is_huge(it)) {
        function.replace_by_declaration();
        function.erase();
    }
    module.check()?;
    apart.check()?;
    Ok(Some(apart))
}
