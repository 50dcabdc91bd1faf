//! The functions that a program can call through pointers, and which of them a given call may reach.

use crate::REQUEST_PREFIX;
use crate::llvm::{Layout, ModuleExt, Value};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMGetElementPtr, LLVMLoad};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Its calls keep the functions that a request's pointers may lead to in the request's module.
pub const CANDIDATE: &str = "zymase.candidate";

/// What a call through a pointer shows of its target.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PointerCall {
    signature: String,
    /// The offset in a vtable that the pointer was read from.
    slot: Option<i64>,
}

/// A function whose address is taken.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pointee {
    pub name: String,
    signature: String,
    /// Its offsets in the constants that hold it.
    slots: Vec<i64>,
}

impl PointerCall {
    pub fn of(module: &Module<'_>, call: Value<'_>) -> Self {
        // rustc marks its loads from vtables as invariant.
        let load =
            call.callee().filter(|callee| callee.opcode() == Some(LLVMLoad) && callee.has_metadata("invariant.load"));
        let slot = load.map(|load| load.operand(0)).and_then(|address| match address.opcode() {
            Some(LLVMGetElementPtr) if address.operands().count() == 2 => {
                Some(address.operand(1).as_int()? * Layout::of(module).size(address.indexed_type()))
            }
            _ => None,
        });
        PointerCall { signature: call.function_type().to_string(), slot }
    }

    pub fn may_reach(&self, pointee: &Pointee) -> bool {
        self.signature == pointee.signature && self.slot.is_none_or(|slot| pointee.slots.contains(&slot))
    }
}

/// Whether the program can get a pointer to this function. Naming it in a request does not count.
pub fn is_pointed_to(function: Value<'_>) -> bool {
    let escapes = |user: Value<'_>| match user.callee() {
        Some(callee) => user.arguments().contains(&function) && !callee.name().starts_with(REQUEST_PREFIX),
        None => !user.is_function(),
    };
    function.is_function() && function.users().any(escapes)
}

/// The module's bodies must all have been read.
pub fn pointees(module: &Module<'_>) -> Vec<Pointee> {
    let mut slots: FxHashMap<Value<'_>, Vec<i64>> = FxHashMap::default();
    for table in module.variables().into_iter().filter_map(Value::initializer) {
        for (index, member) in table.operands().enumerate().filter(|(_, member)| member.is_function()) {
            slots
                .entry(member)
                .or_default()
                .extend(Layout::of(module).member(table.ty(), index as i64).map(|(_, offset)| offset));
        }
    }
    let found = module.functions().into_iter().filter(|&function| is_pointed_to(function));
    let describe = |function: Value<'_>| Pointee {
        name: function.name(),
        signature: function.function_type().to_string(),
        slots: slots.get(&function).cloned().unwrap_or_default(),
    };
    found.map(describe).collect()
}
