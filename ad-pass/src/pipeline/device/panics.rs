//! A kernel cannot unwind or format, so each panic becomes a fixed text with its place in the source.

use super::kernel::Locator;
use super::library::STOP;
use super::portability::is_portable;
use crate::libraries::panic_cause;
use crate::llvm::names::readable;
use crate::llvm::{BasicBlock, Emitter, ModuleExt, Ty, Value};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMPHI, LLVMRet};
use rustc_hash::{FxHashMap, FxHashSet};

fn cause(call: Value<'_>, function: &str) -> String {
    let known = panic_cause(function).map(str::to_owned);
    // A message with no arguments is passed as its bytes, and a format as a template that is not text.
    let literal = || {
        call.arguments().first()?.c_string().filter(|text| !text.contains(|c: char| c.is_control() || c == '\u{fffd}'))
    };
    match known.or_else(literal) {
        Some(cause) => format!("a kernel panicked: {cause}"),
        None => "a kernel panicked".to_owned(),
    }
}

const HELP: &str = "run the same call on `Device::cpu()` for the whole message and a backtrace";

fn declare_stop<'ctx>(e: &Emitter<'ctx>) -> Value<'ctx> {
    let stop = e.declare(STOP, Ty::function(e.result_type(&[]), &[e.pointer_type()]));
    ["noreturn", "nounwind", "cold"].into_iter().for_each(|attribute| stop.set_attribute(None, attribute, 0));
    stop
}

pub(super) fn replace(module: &Module<'_>, locator: &Locator<'_>) {
    let (e, builder) = (Emitter::new(module), module.get_context().create_builder());
    let ends = |it: &Value<'_>| it.is_declaration() && it.has_function_attribute("noreturn");
    let panics: Vec<_> = module.functions().into_iter().filter(ends).collect();
    let stop = declare_stop(&e);
    for (function, call) in panics.into_iter().flat_map(|it| it.calls().into_iter().map(move |call| (it, call))) {
        let text = locator.error(call, cause(call, &readable(&function.name())), HELP).to_string();
        call.redirect_call(&builder, stop.as_function().expect("it is a function"), &[e.text(&text)]);
    }
}

/// Where a panic is certain, stops before any code that only the host has, such as that which builds the message.
pub(super) fn cut_short(module: &Module<'_>, locator: &Locator<'_>) {
    let (mut is_doomed, mut host_only) = (FxHashMap::default(), FxHashSet::default());
    let returns = |block: BasicBlock<'_>| block.terminator().opcode() == Some(LLVMRet);
    let instructions = module.functions().into_iter().flat_map(Value::instructions);
    let (mut pending, mut cuts) = (Vec::from_iter(instructions.filter(|&it| !is_portable(it))), Vec::new());
    while let Some(instruction) = pending.pop() {
        let (block, function) = (instruction.block(), instruction.enclosing_function());
        if *is_doomed.entry(block).or_insert_with(|| !block.reach(returns).into_iter().any(returns)) {
            cuts.extend((instruction.opcode() != Some(LLVMPHI)).then_some(instruction));
        } else if host_only.insert(function) {
            pending.extend(function.calls());
        }
    }
    let e = Emitter::new(module);
    for instruction in cuts {
        let (stop, text) = (declare_stop(&e), locator.error(instruction, "a kernel panicked".to_owned(), HELP));
        e.move_before(instruction);
        e.call(stop.function_type(), stop, &[e.text(&text.to_string())], None);
    }
}
