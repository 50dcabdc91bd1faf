//! Sends the matrix products of libraries through the one form in `support/models/products.rs`.

use crate::libraries::{Front, NamedFront, Rule, rule_for};
use crate::llvm::{ModuleExt, Value};
use crate::spelling::marks::Made;
use inkwell::module::Module;
use zymase_core::ir::Type;

/// Redirects each call that has a front. Returns the widths that are used.
pub fn redirect(module: &Module<'_>) -> Vec<Type> {
    let mut widths = Vec::new();
    let front_of = |function: Value<'_>| match rule_for(&function.name()) {
        Some(Rule::Product(front)) => Some(front),
        _ => None,
    };
    let calls =
        module.functions().into_iter().filter_map(|function| Some((function, front_of(function)?, function.calls())));
    for (function, front, calls) in calls.collect::<Vec<_>>() {
        for call in calls {
            let named = match front {
                Front::Always(named) => Some(named),
                Front::ByCall(choose) => choose(module, call),
            };
            let Some(NamedFront { name, float }) = named else { continue };
            let front = module.symbol(&Made::Front.name(name)).expect("each library has one");
            // Not so for a BLAS with 64-bit integers, which is then code that we cannot see.
            if front.function_type() == call.function_type() {
                call.set_callee(front);
                call.remove_attribute("memory");
                module.symbol(&Made::Original.name(name)).expect("the front calls it").replace_uses(function);
                widths.push(float);
            }
        }
    }
    widths
}
