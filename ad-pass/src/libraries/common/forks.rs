//! A fork's *model* is a function of the same type that runs the forked code with no scheduler.

use crate::llvm::{Emitter, ModuleExt, Ty, Value};
use crate::spelling::marks::{Flag, Made};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMExternalLinkage;
use zymase_core::ir::Fork;

// The attributes by which a fork gives the symbols of its model, and of the runner of parallel loops.
const MODEL: &str = "zymase.model";
const RUNNER: &str = "zymase.runner";

/// The functions by which a crate forks. Paths here have no generic arguments at all.
pub struct Forks {
    /// A part of all their symbols, which saves demangling the others.
    pub in_symbols: &'static str,
    pub at: fn(&str) -> Option<Fork>,
    /// Whether this is generic code that only hands closures and their results on.
    pub is_glue: fn(&str) -> bool,
    pub make_model: for<'ctx> fn(ForkSite<'_, 'ctx>) -> Option<ForkModel<'ctx>>,
    /// Whether what this call starts may never end, so that no model can run it on the spot.
    pub is_detached: fn(Fork, Value<'_>) -> bool,
}

pub struct ForkSite<'a, 'ctx> {
    pub module: &'a Module<'ctx>,
    pub path: &'a str,
    pub fork: Fork,
    /// The request's own copy of the fork's code.
    pub body: Value<'ctx>,
    /// Of any library.
    pub is_glue: fn(&str) -> bool,
}

#[derive(Clone, Copy)]
pub struct ForkModel<'ctx> {
    pub fork: Fork,
    pub function: Value<'ctx>,
}

pub fn pair(original: Value<'_>, ForkModel { fork, function }: ForkModel<'_>) {
    function.rename(&Made::ForkModel(fork).name(""));
    function.set_linkage(LLVMExternalLinkage);
    original.set_text_attribute(MODEL, &function.name());
    original.set_attribute(None, "nomerge", 0);
}

/// The model of what this call calls.
pub fn model_for<'ctx>(
    module: &Module<'ctx>,
    call: Value<'ctx>,
    is_detached: fn(Fork, Value<'_>) -> bool,
) -> Option<Value<'ctx>> {
    let name = call.callee().filter(|callee| callee.is_function())?.text_attribute(MODEL)?;
    let stays = matches!(Made::named(&name), Some(Made::ForkModel(fork)) if is_detached(fork, call));
    module.symbol(&name).filter(|it| !stays && !Flag::Leaf.is_on(call) && it.function_type() == call.function_type())
}

pub fn give_runner(fork: Value<'_>, symbol: &str) {
    fork.set_text_attribute(RUNNER, symbol);
}

/// What runs the iterations of a parallel loop in the place of this fork.
pub fn runner_for<'ctx>(module: &Module<'ctx>, fork: Value<'ctx>) -> Option<Value<'ctx>> {
    let e = Emitter::new(module);
    let ty = Ty::function(e.float_type(64), &[e.int_type(64), e.pointer_type(), e.pointer_type()]);
    Some(e.declare(&fork.text_attribute(RUNNER)?, ty))
}
