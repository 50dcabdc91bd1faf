//! From the operands of a call back to the arguments that the source wrote.

use crate::llvm::{Layout, ModuleExt, Ty, Value};
use inkwell::module::Module;
use inkwell::types::BasicTypeEnum;
use llvm_sys::LLVMLinkage::LLVMWeakAnyLinkage;
use llvm_sys::LLVMOpcode::*;

#[derive(Clone)]
pub enum Operand<'ctx> {
    Marker(String),
    Plain(Value<'ctx>),
    /// A pointer to a struct of this type that is passed by value.
    Copied(Value<'ctx>, Ty<'ctx>),
}

pub fn of_call(call: Value<'_>) -> Vec<Operand<'_>> {
    let arguments = call.arguments();
    let describe = |(index, &value): (usize, &Value<'_>)| -> Option<String> {
        // Such an address would pass for a pointer, with the argument that it marks for a shadow.
        let is_marked_constant = index > 0 && marker(arguments[index - 1]).is_some_and(|it| it == "enzyme_const");
        marker(value).or_else(|| unknown_marker(value).filter(|_| value.ty().is_pointer() && !is_marked_constant))
    };
    let operand = |(index, &value)| match (describe((index, &value)), call.type_attribute(index + 1, "byval")) {
        (Some(name), _) => Operand::Marker(name),
        (None, Some(ty)) => Operand::Copied(value, ty),
        (None, None) => Operand::Plain(value),
    };
    arguments.iter().enumerate().map(operand).collect()
}

/// The one value that is ever stored in a local variable, or in a global that no other module can change.
fn only_value<'ctx>(variable: Value<'ctx>, ty: Ty<'ctx>) -> Option<Value<'ctx>> {
    let is_global = variable.is_variable();
    let mut values: Vec<_> = is_global.then(|| variable.initializer()).flatten().into_iter().collect();
    if !(is_global && variable.is_constant_variable()) {
        if !(variable.opcode() == Some(LLVMAlloca) || is_global && variable.is_local()) {
            return None;
        }
        for user in variable.users() {
            match user.opcode() {
                Some(LLVMLoad) => {}
                Some(LLVMStore) if user.operand(0) != variable => values.push(user.operand(0)),
                _ if user.callee().is_some_and(|callee| callee.name().starts_with("llvm.lifetime")) => {}
                _ => return None,
            }
        }
    }
    values.dedup();
    if let [only] = values[..] { Some(only).filter(|only| only.ty() == ty) } else { None }
}

/// The value, and then what unoptimised code has copied it from.
pub fn sources(value: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    const LONGEST_CHAIN: usize = 16;
    std::iter::successors(Some(value), |&value| copied_from(value)).take(LONGEST_CHAIN)
}

fn copied_from(value: Value<'_>) -> Option<Value<'_>> {
    if value.is_alias() || matches!(value.opcode(), Some(LLVMIntToPtr | LLVMPtrToInt | LLVMAddrSpaceCast)) {
        return Some(value.operand(0));
    }
    if let Some(address) = value.loaded_address() {
        return only_value(address, value.ty());
    }
    // A lambda becomes a function pointer by a call.
    let callee = value.callee().filter(|callee| callee.is_function() && value.ty().is_pointer())?;
    let mut exits = callee.instructions().filter(|instruction| instruction.opcode() == Some(LLVMRet));
    exits.next()?.operands().next().filter(|returned| returned.is_function() && exits.next().is_none())
}

pub fn function(value: Value<'_>) -> Option<Value<'_>> {
    sources(value).find(|source| source.is_function())
}

/// A `const int` that was never folded counts.
pub fn integer(value: Value<'_>) -> Option<i64> {
    sources(value).find_map(Value::as_int)
}

/// Without a namespace, or the number that linking adds.
fn plain_name(symbol: Value<'_>) -> String {
    symbol.source_name().rsplit("::").next().and_then(|name| name.split('.').next()).unwrap_or_default().to_owned()
}

const MARKERS: &[&str] = &[
    "enzyme_const",
    "enzyme_out",
    "enzyme_dup",
    "enzyme_dupnoneed",
    "enzyme_dupv",
    "enzyme_dupnoneedv",
    "enzyme_width",
    "enzyme_primal_return",
    "enzyme_const_return",
    "enzyme_active_return",
    "enzyme_dup_return",
    "enzyme_noret",
    "enzyme_runtime_activity",
    "enzyme_strong_zero",
    "enzyme_not_overwritten",
    "enzyme_nofree",
    "enzyme_allocated",
    "enzyme_tape",
    "enzyme_byref",
    "enzyme_interleave",
    "enzyme_vector",
    "enzyme_scalar",
];

/// A marker is spelled as a global's value, its address, or a metadata string.
pub fn marker(operand: Value<'_>) -> Option<String> {
    if operand.ty().is_void() {
        return operand.metadata_string();
    }
    let variables = named_variables(operand).filter(|variable| !variable.function_type().is_floating());
    variables.map(plain_name).find(|name| MARKERS.contains(&name.as_str()))
}

/// An integer global whose name starts with `enzyme_`: a marker that we do not know, or else the user's own variable.
pub fn unknown_marker(operand: Value<'_>) -> Option<String> {
    let is_address = operand.ty().is_pointer();
    let may_be_one = |it: &Value<'_>| it.function_type().is_integer() && (it.is_declaration() || !is_address);
    named_variables(operand).filter(may_be_one).map(plain_name).find(|name| name.starts_with("enzyme_"))
}

/// The globals that the operand is the value or the address of.
fn named_variables<'ctx>(operand: Value<'ctx>) -> impl Iterator<Item = Value<'ctx>> {
    // CUDA's globals are cast from an address space of their own.
    let uncast = |it: Value<'ctx>| if it.opcode() == Some(LLVMAddrSpaceCast) { it.operand(0) } else { it };
    sources(operand).map(move |value| uncast(value.loaded_address().unwrap_or(value))).filter(|it| it.is_variable())
}

/// The markers may be declared and never defined, so what still mentions one must not fail to link.
pub fn define_markers(module: &Module<'_>) {
    let is_marker = |it: &Value<'_>| it.is_declaration() && marker(*it).is_some();
    for symbol in module.variables().into_iter().filter(is_marker) {
        let loads: Vec<_> = symbol.users().filter(|user| user.loaded_address().is_some() && !user.is_used()).collect();
        loads.into_iter().for_each(Value::erase);
        let ty = BasicTypeEnum::try_from(symbol.as_global().get_value_type());
        if let Some(ty) = ty.ok().filter(|_| symbol.is_used()) {
            symbol.as_global().set_initializer(&ty.const_zero());
            symbol.set_linkage(LLVMWeakAnyLinkage);
        }
    }
}

/// The first two fields of a struct that describes registers.
fn register_slot(address: Value<'_>) -> Option<(Value<'_>, i64)> {
    let is_field = address.opcode() == Some(LLVMGetElementPtr) && address.operands().count() == 3;
    (is_field && address.indexed_type().is_literal_struct())
        .then(|| Some((address.operand(0), address.operand(2).as_int()?)))?
}

fn are_halves<'ctx>(first: Option<Value<'ctx>>, second: Option<Value<'ctx>>) -> bool {
    matches!([first, second].map(|address| register_slot(address?)), [Some((a, 0)), Some((b, 1))] if a == b)
}

/// Whether two operands are the registers of one struct or complex number.
pub fn are_one_argument<'ctx>(first: Value<'ctx>, second: Value<'ctx>) -> bool {
    are_halves(first.loaded_address(), second.loaded_address())
}

/// Whether the function puts these two parameters back together.
pub fn are_one_parameter<'ctx>(first: Value<'ctx>, second: Value<'ctx>) -> bool {
    let home = |param: Value<'ctx>| param.users().find(|user| user.opcode() == Some(LLVMStore)).map(|it| it.operand(1));
    are_halves(home(first), home(second))
}

/// How many registers a struct would be passed in, if there were enough.
pub fn registers<'ctx>(layout: Layout<'ctx>, ty: Ty<'ctx>) -> usize {
    (layout.size(ty) as usize).div_ceil(8)
}
