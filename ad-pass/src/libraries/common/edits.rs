//! The changes that twins are made with. They touch only a request's own copies of generic code.

use crate::llvm::{Emitter, LlvmError, ModuleExt, Shape, Ty, Value};
use crate::names::plain_path;
use crate::rules::forks::RETHROWN;
use crate::spelling::HIDDEN_MEMORY;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::{LLVMInternalLinkage, LLVMWeakAnyLinkage};
use llvm_sys::LLVMOpcode::LLVMIntToPtr;

/// The attribute of a scope's closure. Its derivative may fail where it cannot, so LLVM must not see into it.
pub const MAY_UNWIND: &str = "zymase.may-unwind";

/// The direct calls in a function, each with its callee's path.
pub fn calls_in(function: Value<'_>) -> Vec<(Value<'_>, String)> {
    let named = |call| Some((call, plain_path(&Value::callee(call).filter(|callee| callee.is_function())?.name())));
    function.instructions().filter_map(named).collect()
}

pub fn callee(call: Value<'_>) -> Value<'_> {
    call.callee().expect("it is a call")
}

/// Makes the function a part of its callers. The program's copy, at the program's address, is not changed with it.
pub fn dissolve(function: Value<'_>) {
    function.set_linkage(LLVMInternalLinkage);
    for holder in function.calls().into_iter().chain([function]) {
        ["noinline", "optnone"].into_iter().for_each(|attribute| holder.remove_attribute(attribute));
    }
    function.set_attribute(None, "alwaysinline", 0);
}

/// Returns whether any of the calls had code to inline. A function with a rule is weak, and must stay a call.
pub fn inline(module: &Module<'_>, mut calls: Vec<Value<'_>>) -> Result<bool, LlvmError> {
    calls.retain(|&site| !callee(site).is_declaration() && callee(site).linkage() != LLVMWeakAnyLinkage);
    calls.iter().for_each(|site| site.set_attribute(None, "alwaysinline", 0));
    if !calls.is_empty() {
        module.transform(c"always-inline")?;
    }
    Ok(!calls.is_empty())
}

/// A new function that will be inlined, with the emitter at its start.
pub fn begin<'ctx>(e: &Emitter<'ctx>, ty: Ty<'ctx>, like: Value<'ctx>) -> Value<'ctx> {
    let function = e.add_function("zymase.part", ty);
    function.inherit_from(like);
    e.move_to(e.add_block(function));
    dissolve(function);
    function
}

/// Sends a call to a new function, with the emitter at its start. Returns the parameters.
pub fn divert<'ctx>(e: &Emitter<'ctx>, call: Value<'ctx>) -> Vec<Value<'ctx>> {
    let function = begin(e, call.function_type(), call.enclosing_function());
    call.set_callee(function);
    function.params()
}

/// Calls a function with its own type, and returns its result if it has one.
pub fn call<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>, args: &[Value<'ctx>]) -> Option<Value<'ctx>> {
    Some(e.call(function.function_type(), function, args, None)).filter(|result| !result.ty().is_void())
}

/// A value that breaks no promise of a reference or a `bool`, and that nothing reads.
pub fn placeholder<'ctx>(e: &Emitter<'ctx>, ty: Ty<'ctx>) -> Option<Value<'ctx>> {
    Some(match ty.shape() {
        Shape::Nothing => return None,
        Shape::Pointer => e.cast(LLVMIntToPtr, e.int(64, 4096), ty),
        Shape::Struct(_) => {
            let members = ty.members()?.into_iter().filter_map(|member| placeholder(e, member));
            members.enumerate().fold(e.zero(ty), |whole, (index, member)| e.insert(whole, index, member))
        }
        _ => e.zero(ty),
    })
}

pub fn skip<'ctx>(e: &Emitter<'ctx>, call: Value<'ctx>) {
    divert(e, call);
    e.ret(placeholder(e, call.ty()));
}

/// What becomes of a panic at one of a scheduler's catches.
#[derive(Clone, Copy, PartialEq)]
pub enum Panic {
    /// It unwinds on.
    Passes,
    /// It is still caught, because a scope must wait for its threads before it throws the panic again.
    IsHeld,
}

/// Changes the catches in a function, and in the forms of `catch_unwind` that it calls.
pub fn change_catches<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>, panic: Panic) {
    for (site, path) in calls_in(function) {
        if ["std::panic::catch_unwind", "std::panicking::catch_unwind"].contains(&path.as_str()) {
            dissolve(callee(site));
            change_catches(e, callee(site), panic);
        } else if let [run, _, catch] = site.arguments()[..]
            && path.starts_with("__rust_try")
            && [run, catch].iter().all(|it| it.is_function() && !it.is_declaration())
        {
            [run, catch].into_iter().for_each(dissolve);
            if panic == Panic::Passes {
                let params = divert(e, site);
                call(e, run, &params[1..2]);
                e.ret(Some(e.zero(site.ty())));
                site.remove_attribute("nounwind");
            } else {
                site.set_attribute(None, "alwaysinline", 0);
                let closures = calls_in(run).into_iter().filter(|(_, path)| path.contains("AssertUnwindSafe"));
                closures.for_each(|(site, _)| callee(site).set_text_attribute(MAY_UNWIND, "yes"));
                e.move_before(catch.instructions().next().expect("it has a body"));
                let marker = callee(e.call_named(RETHROWN, &[], e.result_type(&[]), None));
                marker.set_attribute(None, "nounwind", 0);
                marker.set_attribute(None, "memory", HIDDEN_MEMORY);
            }
        }
    }
}
