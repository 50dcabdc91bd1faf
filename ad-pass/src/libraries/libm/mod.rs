//! C's mathematical library.
//!
//! Some of its functions have no slope of their own: special, complex, or with a second result. The library still
//! computes the value. Beside it goes a formula with the same derivatives, of every order.

mod formulas;
mod namesakes;
mod site;
pub mod table;

use super::common::library::{Canary, Expansion, Library, Tested};
use super::common::rule::{Rule, Rules};
use super::nvvm::is_from_libdevice;
use crate::llvm::names::without_copy_suffix;
use crate::llvm::{Emitter, Layout, ModuleExt, Ty, Value};
use llvm_sys::LLVMOpcode::LLVMCall;
use site::Site;
use table::{Function, WIDTHS, complex_arithmetic, stems};

pub const LIBRARY: Library = Library {
    symbols: Rules::computed(table::rule_for_symbol),
    expand,
    finish: namesakes::finish,
    ..Library::new(
        "libm",
        &[Tested::System("glibc", &["2.36"])],
        &[
            Canary::Test("c/tests/plugin/programs.rs", "all_of_libm"),
            Canary::Test("c/tests/plugin/linking.rs", "weak_functions_and_namesakes_are_right_or_refused"),
        ],
    )
};

fn expand(expansion: &mut Expansion<'_, '_>) {
    let suspects = namesakes::hide(expansion);
    let Expansion { module, ref ruled, .. } = *expansion;
    let (e, layout) = (Emitter::new(module), Layout::of(module));
    let is_librarys = |function: &Value<'_>| function.is_declaration() || is_from_libdevice(&function.name());
    let declared = module.functions().into_iter().filter(|function| is_librarys(function) && !ruled.contains(function));
    // A formula may call the library too, and those calls must stay as they are.
    let calls: Vec<_> = declared.flat_map(Value::calls).filter(|call| call.opcode() == Some(LLVMCall)).collect();
    for call in calls {
        let name = call.callee().map(Value::name).unwrap_or_default();
        let name = if is_from_libdevice(&name) { without_copy_suffix(&name).to_owned() } else { name };
        let site = Site { e: &e, layout, call, known: None };
        e.move_before(call);
        let result = match name.strip_prefix("llvm.") {
            Some(intrinsic) => site.real(intrinsic.split('.').next().unwrap_or_default()),
            None => (complex_arithmetic(&name).into_iter().chain(stems(&name)))
                .find_map(|stem| site.real(stem).or_else(|| site.complex(stem, &name))),
        };
        if let Some(result) = result {
            if call.is_used() {
                call.replace_uses(result);
            }
            call.erase();
        }
    }
    suspects.check(module);
}

/// Whether C's library has a function of this name.
pub fn has_function(symbol: &str) -> bool {
    table::rule_for_symbol(symbol).is_some() || stems(symbol).any(|stem| Function::with_stem(stem).is_some())
}

/// The function of this name, in the precision of `ty`.
pub fn function_like<'a, 'ctx>(
    e: &Emitter<'ctx>,
    name: &'a str,
    ty: Ty<'ctx>,
    rule_for: fn(&str) -> Option<Rule>,
) -> Result<Value<'ctx>, &'a str> {
    let arity = |name: &str| match rule_for(name)? {
        Rule::Math(math) => Some(math.arity()).filter(|_| !math.takes_exponent()),
        _ => stems(name).filter_map(Function::with_stem).any(|it| it.lends_derivative).then_some(1),
    };
    let name = if stems(name).any(|stem| stem == "drem") { "remainder" } else { name };
    let stem = stems(name).filter(|stem| arity(stem).is_some()).last().unwrap_or(name);
    let width = WIDTHS.into_iter().find(|width| e.float_type(width.bits) == ty.result());
    let has_parameters = |count| ty.signature().is_some_and(|(result, params)| params == vec![result; count]);
    let symbol = width.map(|width| format!("{stem}{}", width.suffix));
    symbol.filter(|it| arity(it).is_some_and(has_parameters)).map(|it| e.declare(&it, ty)).ok_or(name)
}
