//! What a pointer points to, judged by where it comes from and how it is used.

use super::{Types, debug_info, is_union, of_type, tbaa};
use crate::llvm::{Layout, Shape, Ty, Value};
use llvm_sys::LLVMOpcode::*;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

/// How many values are looked at.
const FUEL: usize = 200;

/// The type of the field or item that a `getelementptr` selects, unless it only counts bytes or registers.
pub fn addressed_type(address: Value<'_>) -> Option<Ty<'_>> {
    let start = (address.opcode() == Some(LLVMGetElementPtr)).then(|| address.indexed_type())?;
    if start.is_literal_struct()
        || matches!(start.shape(), Shape::Int(8))
        || stride(address).is_some()
        || (start.members().is_some() && is_union(start))
    {
        return None;
    }
    address.operands().skip(2).try_fold(start, |ty, index| match ty.shape() {
        Shape::Struct(fields) => fields.get(index.as_int()? as usize).copied(),
        Shape::Array(item, _) | Shape::Vector(item) => Some(item).filter(|item| !matches!(item.shape(), Shape::Int(8))),
        _ => None,
    })
}

/// From LLVM 23, optimised code steps through an array as `[N x i8]`, which leaves only the size of an item.
fn stride(address: Value<'_>) -> Option<i64> {
    match (address.opcode() == Some(LLVMGetElementPtr)).then(|| address.indexed_type().shape())? {
        Shape::Array(item, size) if matches!(item.shape(), Shape::Int(8)) => Some(size as i64),
        _ => None,
    }
}

/// What the parameter with this number points to, when it is given these `arguments`.
pub fn of_parameter<'ctx>(
    layout: Layout<'ctx>,
    function: Value<'ctx>,
    index: usize,
    arguments: &[Value<'ctx>],
) -> Option<Types> {
    let in_memory = ["byval", "sret"].into_iter().find_map(|kind| function.type_attribute(index + 1, kind));
    let starts = arguments.iter().copied().chain([function.params()[index]]);
    (in_memory.and_then(|ty| of_type(layout, ty)))
        .or_else(|| debug_info::of_parameter(function, index))
        .or_else(|| search(starts.clone(), |pointer| by_origin(layout, pointer)))
        .or_else(|| search(starts, |pointer| pointer.users().find_map(|user| by_use(layout, pointer, user))))
}

/// Asks about the pointers, and then about their copies, the nearest first.
fn search<'ctx>(
    starts: impl Iterator<Item = Value<'ctx>>,
    ask: impl Fn(Value<'ctx>) -> Option<Types>,
) -> Option<Types> {
    let (mut pending, mut seen) = (starts.collect::<VecDeque<_>>(), FxHashSet::default());
    while let Some(pointer) = pending.pop_front().filter(|_| seen.len() < FUEL) {
        let is_plain_constant = pointer.is_constant() && !pointer.is_symbol() && pointer.opcode().is_none();
        if !is_plain_constant && seen.insert(pointer) {
            if let Some(found) = ask(pointer) {
                return Some(found);
            }
            pending.extend(copies(pointer));
        }
    }
    None
}

/// The values that go in and out of a variable that is set once.
fn through_variable(variable: Value<'_>) -> Vec<Value<'_>> {
    if variable.opcode() != Some(LLVMAlloca) {
        return Vec::new();
    }
    let stores = variable.users().filter(|user| user.opcode() == Some(LLVMStore) && user.operand(1) == variable);
    let stored: Vec<_> = stores.map(|store| store.operand(0)).collect();
    let loads = variable.users().filter(|user| user.loaded_address().is_some());
    if stored.len() == 1 {
        stored.into_iter().chain(loads).filter(|it| it.ty().is_pointer()).collect()
    } else {
        Vec::new()
    }
}

fn copies(pointer: Value<'_>) -> Vec<Value<'_>> {
    let mut found = pointer.loaded_address().map(through_variable).unwrap_or_default();
    let stores = pointer.users().filter(|user| user.opcode() == Some(LLVMStore) && user.operand(0) == pointer);
    found.extend(stores.flat_map(|store| through_variable(store.operand(1))));
    // A function with several callers may be given several types.
    if let Some((function, index)) = pointer.as_parameter().filter(|it| it.0.users().count() == 1) {
        found.extend(function.calls().into_iter().filter_map(|call| call.arguments().get(index).copied()));
    }
    found
}

fn by_origin<'ctx>(layout: Layout<'ctx>, pointer: Value<'ctx>) -> Option<Types> {
    match pointer.opcode() {
        Some(LLVMAlloca) => of_type(layout, pointer.allocated_type()),
        Some(LLVMGetElementPtr) => of_type(layout, addressed_type(pointer)?),
        Some(LLVMLoad) => tbaa::pointee(pointer),
        _ if pointer.is_variable() => of_type(layout, pointer.function_type()),
        _ => pointer.as_parameter().and_then(|(function, index)| debug_info::of_parameter(function, index)),
    }
}

fn by_use<'ctx>(layout: Layout<'ctx>, pointer: Value<'ctx>, user: Value<'ctx>) -> Option<Types> {
    if let Some(size) = stride(user) {
        let accesses = user.users().filter(|next| next.opcode() != Some(LLVMGetElementPtr));
        return accesses.filter_map(|access| by_use(layout, user, access)).find(|types| types[0].size == size);
    }
    let ty = match user.opcode()? {
        LLVMGetElementPtr if !user.indexed_type().is_literal_struct() => user.indexed_type(),
        LLVMLoad if user.ty().is_float() => user.ty(),
        LLVMStore if user.operand(1) == pointer && user.operand(0).ty().is_float() => user.operand(0).ty(),
        _ => return None,
    };
    of_type(layout, ty)
}
