//! Keeps the unwinder's library out of programs that never unwind.

use super::entries;
use crate::llvm::{LlvmError, ModuleExt, Value};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::LLVMLandingPad;

/// What the pass gives a derivative so that it returns its context while unwinding.
const OUR_PERSONALITY: &str = "__gcc_personality_v0";

fn has_landing_pads(function: Value<'_>) -> bool {
    function.instructions().any(|instruction| instruction.opcode() == Some(LLVMLandingPad))
}

/// Acts on a derivative whose entry cannot unwind, and whose code catches nothing.
pub fn remove_needless_clean_ups(module: &Module<'_>) -> Result<(), LlvmError> {
    let defined: Vec<_> = module.functions().into_iter().filter(|function| !function.is_declaration()).collect();
    let is_theirs = |personality: Value<'_>| personality.name() != OUR_PERSONALITY;
    let catches = |&function: &Value<'_>| function.personality().is_some_and(is_theirs) && has_landing_pads(function);
    let is_sealed = entries(module).first().is_some_and(|entry| entry.has_function_attribute("nounwind"));
    if is_sealed && !defined.iter().any(catches) {
        defined.iter().for_each(|function| function.set_attribute(None, "nounwind", 0));
        module.transform(c"function(lower-invoke,unreachableblockelim)")?;
        defined.into_iter().filter(|&function| !has_landing_pads(function)).for_each(Value::remove_personality);
    }
    Ok(())
}
