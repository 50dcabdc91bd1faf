//! Functions that pass a function or markers on to one of Enzyme's entry points, as variadic templates do.
//!
//! Enzyme runs after LLVM has inlined them. We run before, so we inline them ourselves.

use super::operands;
use crate::llvm::{LlvmError, ModuleExt, Passes, Value};
use inkwell::module::Module;
use std::ffi::CStr;

/// Runs passes that only move values from memory to registers, even on a function of an unoptimised build.
fn promote_locals<'ctx>(module: &Module<'ctx>, function: Value<'ctx>, passes: &CStr) -> Result<(), LlvmError> {
    let is_unoptimized = function.has_function_attribute("optnone");
    function.remove_attribute("optnone");
    Passes::default().run(module, Some(function), passes)?;
    if is_unoptimized {
        function.set_attribute(None, "optnone", 0);
    }
    Ok(())
}

fn inline<'ctx>(module: &Module<'ctx>, calls: &[Value<'ctx>]) -> Result<(), LlvmError> {
    // A function with a rule must still be there when the derivative is made.
    let others: Vec<_> =
        module.functions().into_iter().filter(|it| it.has_function_attribute("alwaysinline")).collect();
    others.iter().for_each(|function| function.remove_attribute("alwaysinline"));
    let others: Vec<_> = others.into_iter().map(Value::name).collect();
    for call in calls {
        call.remove_attribute("noinline");
        call.set_attribute(None, "alwaysinline", 0);
    }
    module.transform(c"always-inline")?;
    others.iter().filter_map(|name| module.symbol(name)).for_each(|it| it.set_attribute(None, "alwaysinline", 0));
    Ok(())
}

/// The calls of helpers such as `std::forward`, which only return one of their arguments.
fn forwarding_calls(function: Value<'_>) -> Vec<Value<'_>> {
    let forwards = |callee: Value<'_>| {
        let last = callee.instructions().last().and_then(|exit| exit.operands().next());
        let is_plain = callee.instructions().all(|instruction| instruction.callee().is_none());
        is_plain
            && last.is_some_and(|it| {
                it.ty().is_pointer() && operands::sources(it).any(|it| it.is_parameter() || it.is_function())
            })
    };
    function.instructions().filter(|instruction| instruction.callee().is_some_and(forwards)).collect()
}

/// One step towards making the operands of `calls` known. `step` counts them. It invalidates the calls.
pub fn unwrap<'ctx>(module: &Module<'ctx>, calls: &[Value<'ctx>], step: usize) -> Result<(), LlvmError> {
    let mut functions: Vec<_> = calls.iter().map(|call| call.enclosing_function()).collect();
    functions.dedup();
    if step % 2 == 1 {
        inline(module, &functions.iter().flat_map(|&function| forwarding_calls(function)).collect::<Vec<_>>())?;
        // Splitting structs would hide which operands are halves of one argument, so it is the last resort.
        return functions.into_iter().try_for_each(|function| promote_locals(module, function, c"mem2reg"));
    }
    functions.retain(|function| !function.params().is_empty());
    let sites =
        functions.iter().flat_map(|&it| it.calls().into_iter().filter(move |call| call.enclosing_function() != it));
    let (sites, names): (Vec<_>, Vec<_>) = (sites.collect(), functions.iter().map(|it| it.name()).collect());
    if sites.is_empty() {
        return calls
            .iter()
            .map(|call| call.enclosing_function())
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|it| promote_locals(module, it, c"sroa,sroa"));
    }
    inline(module, &sites)?;
    let wrappers = names.iter().filter_map(|name| module.symbol(name));
    wrappers.filter(|it| !it.is_used() && it.is_discardable()).for_each(Value::erase);
    Ok(())
}

/// Whether a call that cannot be read may yet turn out to have a known function or more markers.
pub fn may_hide_operands(call: Value<'_>) -> bool {
    let is_hidden = |operand: Value<'_>| !operand.is_constant() && operands::marker(operand).is_none();
    let arguments = call.arguments();
    let is_passed_in = !call.enclosing_function().params().is_empty();
    let has_function = arguments.iter().take(2).any(|&operand| operands::function(operand).is_some());
    !has_function
        || arguments
            .into_iter()
            .any(|it| it.ty().is_integer() && is_hidden(it) && (is_passed_in || it.loaded_address().is_some()))
}
