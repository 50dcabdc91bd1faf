//! The changes that the models of forks are made with. They touch only a request's own copies of generic code.

use crate::llvm::names::plain_path;
use crate::llvm::{Emitter, Shape, Ty, Value};
use crate::spelling::marks::Made;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::LLVMIntToPtr;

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

/// A new function that will be inlined, with the emitter at its start.
pub fn begin<'ctx>(e: &Emitter<'ctx>, ty: Ty<'ctx>, like: Value<'ctx>) -> Value<'ctx> {
    let function = e.add_function(&Made::Part.name(""), ty);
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
