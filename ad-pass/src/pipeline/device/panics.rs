//! A kernel cannot unwind or format, so each panic becomes a fixed text with its place in the source.

use super::kernel::Locator;
use super::library::STOP;
use crate::libraries::panic_cause;
use crate::llvm::names::readable;
use crate::llvm::{Emitter, ModuleExt, Ty, Value};
use inkwell::module::Module;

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

pub(super) fn replace(module: &Module<'_>, locator: &Locator<'_>) {
    let (e, builder) = (Emitter::new(module), module.get_context().create_builder());
    let ends = |it: &Value<'_>| it.is_declaration() && it.has_function_attribute("noreturn");
    let panics: Vec<_> = module.functions().into_iter().filter(ends).collect();
    let stop = e.declare(STOP, Ty::function(e.result_type(&[]), &[e.pointer_type()]));
    ["noreturn", "nounwind", "cold"].into_iter().for_each(|attribute| stop.set_attribute(None, attribute, 0));
    for (function, call) in panics.into_iter().flat_map(|it| it.calls().into_iter().map(move |call| (it, call))) {
        let help = "run the same call on `Device::cpu()` for the whole message and a backtrace";
        let text = locator.error(call, cause(call, &readable(&function.name())), help).to_string();
        call.redirect_call(&builder, stop.as_function().expect("it is a function"), &[e.text(&text)]);
    }
}
