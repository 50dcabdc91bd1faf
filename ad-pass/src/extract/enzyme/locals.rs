//! Tells LLVM of the arguments that are the caller's own variables, which nothing else can reach.
//!
//! A loss that adds up its result in `*out` must otherwise be taken to change its inputs with each term.

use super::signature::{Mode, Parameter, Signature};
use super::writer::Writer;
use crate::llvm::{Ty, Value};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMAlloca, LLVMGetElementPtr, LLVMICmp, LLVMLoad, LLVMPHI, LLVMSelect, LLVMStore};
use rustc_hash::FxHashSet;

/// The function to call: the loss, or a wrapper of it whose parameters say so. The first `hidden` are not the user's.
pub fn promise_apart<'ctx>(module: &Module<'ctx>, signature: &Signature<'ctx>, hidden: usize) -> Value<'ctx> {
    let loss = signature.function;
    let parameters = (hidden..).zip(&signature.parameters);
    let apart = Vec::from_iter(parameters.filter(|&(position, parameter)| {
        parameter.given[0].is_some_and(is_handed_out_once) && !may_keep(loss, position, &mut FxHashSet::default())
    }));
    if apart.is_empty() {
        return loss;
    }
    let w = Writer::start(module, "apart", loss.function_type(), loss);
    let (mut arguments, mut copied) = (w.function.params(), Vec::new());
    for (position, parameter) in apart {
        w.function.set_attribute(Some(position), "noalias", 0);
        // LLVM keeps a float in a register only if it knows that it may write it, as it does of a copy.
        if let Some(float) = lone_float(parameter).filter(|_| signature.width == 1 || signature.mode != Mode::Forward) {
            let local = w.local(float);
            w.copy(float, local, arguments[position]);
            copied.push((float, std::mem::replace(&mut arguments[position], local), local));
        }
    }
    let returned = w.call(loss, &arguments);
    copied.into_iter().for_each(|(float, original, local)| w.copy(float, original, local));
    w.e.ret(Some(returned).filter(|it| !it.ty().is_void()));
    w.function
}

/// Its type, if the argument and its shadow are variables of one float.
fn lone_float<'ctx>(parameter: &Parameter<'ctx>) -> Option<Ty<'ctx>> {
    let is_one = |it: &Value<'_>| it.opcode() == Some(LLVMAlloca) && it.operand(0).as_int() == Some(1);
    let [own, shadow] = parameter.given.map(|it| it.filter(is_one).map(Value::allocated_type));
    own.filter(|ty| ty.is_float() && own == shadow && parameter.copied.is_none())
}

/// Whether it points into a local variable whose address is only read and written through, but for this one use.
fn is_handed_out_once(pointer: Value<'_>) -> bool {
    match pointer.opcode() {
        Some(LLVMGetElementPtr) => is_handed_out_once(pointer.operand(0)),
        Some(LLVMAlloca) => other_uses(pointer) == 1,
        _ => false,
    }
}

fn other_uses(address: Value<'_>) -> usize {
    let count = |user: Value<'_>| match user.opcode() {
        Some(LLVMLoad) => 0,
        Some(LLVMStore) if user.operand(0) != address => 0,
        Some(LLVMGetElementPtr) => other_uses(user),
        _ => usize::from(!user.callee().is_some_and(is_access)),
    };
    address.users().map(count).sum()
}

fn is_access(callee: Value<'_>) -> bool {
    ["llvm.lifetime.", "llvm.mem"].iter().any(|name| callee.name().starts_with(name))
}

/// Whether this argument may be found again after the call.
fn may_keep<'ctx>(function: Value<'ctx>, position: usize, seen: &mut FxHashSet<Value<'ctx>>) -> bool {
    !function.is_function()
        || function.is_declaration()
        || function.params().get(position).is_none_or(|&pointer| may_escape(pointer, seen))
}

fn may_escape<'ctx>(pointer: Value<'ctx>, seen: &mut FxHashSet<Value<'ctx>>) -> bool {
    seen.insert(pointer)
        && pointer.users().any(|user| match user.opcode() {
            Some(LLVMLoad | LLVMICmp) => false,
            Some(LLVMStore) if user.operand(0) != pointer => false,
            // Clang keeps each parameter in a variable.
            Some(LLVMStore) if user.operand(1).opcode() == Some(LLVMAlloca) => {
                let variable = user.operand(1);
                variable.users().any(|it| match it.opcode() {
                    Some(LLVMLoad) => may_escape(it, seen),
                    Some(LLVMStore) => it.operand(0) == variable,
                    _ => !it.callee().is_some_and(|callee| callee.name().starts_with("llvm.lifetime.")),
                })
            }
            Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect) => may_escape(user, seen),
            _ => user.callee().is_none_or(|callee| {
                let mut given = user.arguments().into_iter().enumerate();
                !is_access(callee) && given.any(|(at, it)| it == pointer && may_keep(callee, at, seen))
            }),
        })
}
