//! Code for processors that have *wide vectors*, which are AVX2 and FMA, in a program that does not ask for them.

use crate::llvm::{Emitter, ModuleExt, Value};
use crate::spelling::scalars;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::LLVMTrunc;
use zymase_core::ir::{Math, Routine};

const FEATURES: &str = "target-features";

/// `zymase_has_wide_vectors` looks for the same.
pub fn allow_wide(function: Value<'_>) {
    let own = function.text_attribute(FEATURES).filter(|own| !own.is_empty());
    function.set_text_attribute(FEATURES, &(own.map(|own| own + ",").unwrap_or_default() + "+avx2,+fma"));
    function.set_attribute(None, "noinline", 0);
}

fn lists(function: Value<'_>, feature: &str) -> bool {
    function.text_attribute(FEATURES).is_some_and(|all| all.split(',').any(|it| it == feature))
}

/// rustc may name a processor and list none of its features. Such a function just gets its second version too.
pub fn is_wide(function: Value<'_>) -> bool {
    lists(function, "+avx2") && fuses(function)
}

/// Whether C's `a * b + c` is rounded once there. clang lists all features.
pub fn fuses(function: Value<'_>) -> bool {
    lists(function, "+fma") || lists(function, "+fma4")
}

pub fn unfused<'ctx>(e: &Emitter<'ctx>, args: &[Value<'ctx>]) -> Value<'ctx> {
    scalars::math(e, Math::Add, &[scalars::math(e, Math::Mul, &args[..2]), args[2]])
}

/// The program's own functions must keep their rounding when they are inlined into a wide one.
pub fn keep_rounding(module: &Module<'_>) {
    let (e, functions) = (Emitter::new(module), module.functions());
    for call in functions.into_iter().filter(|it| it.name().starts_with("llvm.fmuladd.")).flat_map(Value::calls) {
        if !fuses(call.enclosing_function()) {
            e.move_before(call);
            call.replace_uses(unfused(&e, &call.arguments()));
            call.erase();
        }
    }
}

/// Gives `function` a body that calls the wide or the narrow version with its arguments.
pub fn choose_version<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>, versions: [Value<'ctx>; 2]) {
    let [start, wide, narrow] = [(); 3].map(|()| e.add_block(function));
    e.move_to(start);
    let answer = e.call_named(Routine::HasWideVectors.symbol(), &[e.zero(e.pointer_type())], e.int_type(64), None);
    e.mark_likely(e.branch(e.cast(LLVMTrunc, answer, e.int_type(1)), wide, narrow));
    for (block, version) in [wide, narrow].into_iter().zip(versions) {
        version.set_attribute(None, "noinline", 0);
        e.move_to(block);
        let results = e.call(version.function_type(), version, &function.params(), None);
        e.ret(Some(results).filter(|results| !results.ty().is_void()));
    }
}
