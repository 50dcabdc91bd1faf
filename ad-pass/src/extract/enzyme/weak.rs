//! Weak functions, which the linker may replace after the derivative is made.

use super::writer::Writer;
use crate::llvm::names::{OWN_PREFIX, readable};
use crate::llvm::{Emitter, Layout, ModuleExt, Ty, Value};
use crate::spelling::guards::{Failure, TEST};
use crate::spelling::mark_pure;
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use llvm_sys::LLVMLinkage::*;
use zymase_core::ir::Guard;

/// On a declaration that [`guard`] adds: the symbol that it is about.
const SUBJECT: &str = "zymase-weak-symbol";
/// On a weak function's code: the translation unit that it comes from.
const UNIT: &str = "zymase-unit";

/// The function itself, or the one behind an alias.
fn code_of(symbol: Value<'_>) -> Option<Value<'_>> {
    if symbol.is_alias() { code_of(symbol.operand(0)) } else { Some(symbol).filter(|it| it.is_function()) }
}

/// The pass never reads such code, and a local copy of it would be shared with the program.
pub(super) fn is_never_read(code: Value<'_>) -> bool {
    ["noreturn", "allockind", "naked"].into_iter().any(|attribute| code.has_function_attribute(attribute))
}

/// The name and the code of each weak function.
fn definitions<'ctx>(module: &Module<'ctx>) -> Vec<(String, Value<'ctx>)> {
    let weak =
        module.symbols().into_iter().filter(|it| matches!(it.linkage(), LLVMWeakAnyLinkage | LLVMLinkOnceAnyLinkage));
    weak.filter_map(|symbol| Some((symbol.name(), code_of(symbol).filter(|&code| !is_never_read(code))?))).collect()
}

/// In a copy that derivatives are made from, turns each weak `f` into `is_still_ours() ? own_code(..) :
/// replacement(..)`.
pub fn guard(copy: &Module<'_>) {
    let weak = definitions(copy);
    weak.iter().filter_map(|(name, _)| copy.symbol(name)).for_each(Value::replace_by_declaration);
    // A variadic function cannot hand its arguments on, so it stays code that is not available.
    for (name, code) in weak.into_iter().filter(|it| it.1.function_type().signature().is_some()) {
        let function = copy.symbol(&name).expect("it was declared");
        let w = Writer { e: Emitter::new(copy), layout: Layout::of(copy), function };
        let e = &w.e;
        if code.name().is_empty() {
            code.rename(&format!("{OWN_PREFIX}{name}"));
        }
        let test = e.add_function(TEST, Ty::function(e.int_type(1), &[]));
        let failure = Failure { subject: &readable(&name), guard: Guard::Replaced }.name();
        let replacement = e.add_function(&failure, code.function_type());
        [test, replacement].into_iter().for_each(|it| it.set_text_attribute(SUBJECT, &name));
        mark_pure(test);
        let [start, kept, replaced] = [(); 3].map(|()| e.add_block(function));
        e.move_to(start);
        e.branch(w.call(test, &[]), kept, replaced);
        for (block, callee) in [(kept, code), (replaced, replacement)] {
            e.move_to(block);
            let call = e.call(code.function_type(), callee, &function.params(), None);
            call.adopt_convention(code);
            e.ret(Some(call).filter(|it| !it.ty().is_void()));
        }
    }
}

/// Defines what [`guard`] declared, once the derivatives are linked into the program's own module.
pub fn connect(module: &Module<'_>) {
    let e = Emitter::new(module);
    for declaration in module.functions().into_iter().filter(|it| it.is_declaration()) {
        let Some(symbol) = declaration.text_attribute(SUBJECT).and_then(|name| module.symbol(&name)) else { continue };
        if !declaration.name().starts_with(TEST) {
            declaration.replace_uses(symbol);
            declaration.erase();
            continue;
        }
        // The code needs an address of its own, to compare with the one that the linker gives the name.
        let symbol = if symbol.is_alias() { symbol } else { symbol.hand_name_to_alias() };
        declaration.remove_text_attribute(SUBJECT);
        declaration.set_linkage(LLVMInternalLinkage);
        declaration.set_attribute(None, "alwaysinline", 0);
        e.move_to(e.add_block(declaration));
        e.ret(Some(e.compare_ints(LLVMIntEQ, symbol, code_of(symbol).expect("it has code"))));
    }
}

/// Marks the weak functions of a translation unit, so that [`losers`] can tell them from those of others.
pub fn sign(unit: &Module<'_>, signature: &str) {
    definitions(unit).into_iter().for_each(|(_, code)| code.set_text_attribute(UNIT, signature));
}

/// The weak functions of `unit` that the linker has replaced in `linked`.
pub fn losers(unit: &Module<'_>, linked: &Module<'_>) -> Vec<String> {
    let has_lost = |(name, code): &(String, Value<'_>)| {
        let winner = linked.symbol(name).and_then(code_of).filter(|winner| !winner.is_declaration());
        winner.and_then(|winner| winner.text_attribute(UNIT)) != code.text_attribute(UNIT)
    };
    definitions(unit).into_iter().filter(has_lost).map(|loser| loser.0).collect()
}

/// Makes the derivatives look in the other parts of the program for the code of these functions.
pub fn withdraw<'a>(part: &Module<'_>, names: impl IntoIterator<Item = &'a String>) {
    let has_code = |it: &Value<'_>| !it.is_declaration() && code_of(*it).is_some_and(|code| !is_never_read(code));
    names.into_iter().filter_map(|name| part.symbol(name)).filter(has_code).for_each(Value::replace_by_declaration);
}
