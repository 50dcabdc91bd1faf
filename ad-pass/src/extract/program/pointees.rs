//! The functions that a program can call through pointers, and which of them a given call may reach.

use crate::libraries::{Property, has_property, rule_for};
use crate::llvm::names::plain_path;
use crate::llvm::{Layout, ModuleExt, Value};
use crate::spelling::contract::{REPLACE, REQUEST_PREFIX};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMGetElementPtr, LLVMLoad, LLVMPHI, LLVMSelect};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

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
    /// No pointer to it ever leaves `Once` or the start of the program. Bindings that load each symbol lazily have
    /// thousands of the first kind, and the second leads to `main`, and so to all code.
    is_private_to_library: bool,
    /// It cannot unwind, as a function of Rust that C is meant to call cannot.
    pub(super) may_serve_c: bool,
}

impl PointerCall {
    pub fn of(module: &Module<'_>, call: Value<'_>) -> Self {
        let slot = vtable_entry(call).and_then(|address| match address.opcode() {
            Some(LLVMGetElementPtr) if address.operands().count() == 2 => {
                Some(address.operand(1).as_int()? * Layout::of(module).size(address.indexed_type()))
            }
            _ => None,
        });
        let slot = slot.or(drops_through_vtable(call).then_some(0));
        PointerCall { signature: call.function_type().to_string(), slot }
    }

    pub fn may_reach(&self, pointee: &Pointee) -> bool {
        !pointee.is_private_to_library
            && self.signature == pointee.signature
            && self.slot.is_none_or(|slot| pointee.slots.contains(&slot))
    }
}

/// The address that a call's target was read from. rustc marks its loads from vtables as invariant.
fn vtable_entry(call: Value<'_>) -> Option<Value<'_>> {
    let load = call.callee().filter(|it| it.opcode() == Some(LLVMLoad) && it.has_metadata("invariant.load"))?;
    Some(load.operand(0))
}

/// The drop glue is a vtable's first entry.
pub fn drops_through_vtable(call: Value<'_>) -> bool {
    let is_offset = |address: Value<'_>| address.opcode() == Some(LLVMGetElementPtr);
    let is_first = |entry: Value<'_>| match entry.opcode() {
        Some(LLVMPHI | LLVMSelect) => !entry.operands().any(is_offset),
        _ => !is_offset(entry),
    };
    call.arguments().len() == 1 && vtable_entry(call).is_some_and(is_first)
}

/// Whether the program can get a pointer to this function. Naming it in a request or a replacement does not count.
pub fn is_pointed_to(function: Value<'_>) -> bool {
    function.is_function() && function.users().any(|user| hands_on(user, function))
}

fn hands_on<'ctx>(user: Value<'ctx>, function: Value<'ctx>) -> bool {
    match user.callee() {
        Some(callee) => {
            user.arguments().contains(&function)
                && !callee.name().starts_with(REQUEST_PREFIX)
                && callee.name() != REPLACE
        }
        None => !user.is_function(),
    }
}

fn is_private_closure(value: Value<'_>) -> bool {
    value.is_function() && has_property(&value.name(), Property::IsPrivateClosure)
}

/// The module's bodies must all have been read.
pub fn pointees(module: &Module<'_>) -> Vec<Pointee> {
    let mut slots: FxHashMap<Value<'_>, Vec<i64>> = FxHashMap::default();
    let mut private_tables = FxHashSet::default();
    for table in module.variables().into_iter().filter_map(Value::initializer) {
        private_tables.extend(table.operands().any(is_private_closure).then_some(table));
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
        may_serve_c: function.has_function_attribute("nounwind")
            && !function.is_declaration()
            && rule_for(&function.name()).is_none()
            && !plain_path(&function.name()).starts_with("zymase::"),
        is_private_to_library: function.users().all(|user| !hands_on(user, function) || private_tables.contains(&user)),
    };
    found.map(describe).collect()
}
