//! Globals that the program has given a shadow: each function sees them as duplicated memory.

use crate::extract::program::{declarations, is_promoted, request_calls};
use crate::libraries::{Property, has_property, rule_for};
use crate::llvm::{Emitter, ModuleExt, Value};
use crate::spelling::contract::{DUPLICATE, MODE, SHADOW};
use crate::spelling::marks::Made;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::*;
use zymase_core::report::diagnostic::{Diagnostic, Frame};

const HELP: &str = "pass its address and its shadow's as a duplicated argument, and remove the `enzyme_shadow`";

pub fn apply(module: &Module<'_>, requested_at: &[Frame]) -> Result<(), Diagnostic> {
    let declared = declarations::of_kind(module, SHADOW);
    module.symbol(SHADOW).into_iter().flat_map(Value::calls).for_each(Value::erase);
    for global in module.variables().into_iter().filter(|&it| declared.iter().any(|operands| operands[0] == it)) {
        let refuse = |what: &str, place: Value<'_>| {
            let cause = format!("`{}` has a shadow, and {what}", global.source_name());
            Diagnostic::error(cause, HELP, [&place.frames(), requested_at].concat())
        };
        if let Some(call) = call_that_may_name(module, global) {
            let callee = call.callee().map(Value::source_name).unwrap_or_default();
            return Err(refuse(&format!("may be used by `{callee}`, whose code is not available"), call));
        }
        // What a request's own body names is an `enzyme_const` argument.
        let instructions = module
            .functions()
            .into_iter()
            .filter(|&it| Made::of(it) != Some(Made::ForEnzyme))
            .flat_map(Value::instructions);
        let users: Vec<_> = instructions.filter(|it| it.operands().any(|operand| mentions(operand, global))).collect();
        let Some(&first) = users.first() else { continue };
        let in_direction =
            |direction| declared.iter().find(|it| it[0] == global && it[2].as_int() == Some(direction)).map(|it| it[1]);
        let shadow = shadow_operand(module, in_direction).map_err(|what| refuse(what, first))?;
        for group in users.chunk_by(|a, b| a.enclosing_function() == b.enclosing_function()) {
            let e = Emitter::new(module);
            let mut entry = group[0].enclosing_function().entry_block().instructions();
            e.move_before(entry.find(|it| it.opcode() != Some(LLVMAlloca)).expect("a block has a terminator"));
            let active = e.call_named(DUPLICATE, &[global, shadow], global.ty(), None);
            active.set_attribute(None, "nounwind", 0);
            for &user in group {
                for (index, operand) in user.operands().enumerate().collect::<Vec<_>>() {
                    let rebuilt = rebuild(&e, operand, global, active);
                    user.set_operand(index, rebuilt.ok_or_else(|| refuse("its address is part of a constant", user))?);
                }
            }
        }
    }
    Ok(())
}

/// The shadow as the module's request takes it, or why it cannot.
fn shadow_operand<'ctx>(
    module: &Module<'ctx>,
    in_direction: impl Fn(i64) -> Option<Value<'ctx>>,
) -> Result<Value<'ctx>, &'static str> {
    if request_calls(module).len() > 1 {
        return Err("nested derivatives would share it");
    }
    if module.symbols().into_iter().any(|it| has_property(&it.name(), Property::ForksTeam)) {
        return Err("the threads of an OpenMP region would share it");
    }
    let mode = declarations::of_kind(module, MODE).pop();
    let [width, apart] = [1, 2].map(|index| mode.as_ref().and_then(|operands| operands.get(index)?.as_int()));
    let shadows: Option<Vec<_>> = (0..width.unwrap_or(1)).map(in_direction).collect();
    match shadows.as_deref() {
        Some(&[only]) => Ok(only),
        Some(all) if apart != Some(0) => Ok(Emitter::new(module).table(all)),
        _ => Err("the batch needs one for each direction"),
    }
}

/// The analysis would not know that another object can name the duplicated memory.
fn call_that_may_name<'ctx>(module: &Module<'ctx>, global: Value<'ctx>) -> Option<Value<'ctx>> {
    let subjects = declarations::subjects(module);
    let is_unknown = |function: &Value<'ctx>| {
        let name = function.name();
        function.is_declaration()
            && !(name.starts_with("llvm.") || name.starts_with("zymase.") || rule_for(&name).is_some())
            && !(function.has_function_attribute("noreturn") || subjects.contains(function))
    };
    let is_exported = !global.is_local() && !is_promoted(&global.name());
    module.functions().into_iter().filter(|it| is_exported && is_unknown(it)).flat_map(Value::calls).next()
}

fn mentions<'ctx>(value: Value<'ctx>, global: Value<'ctx>) -> bool {
    value == global || (value.is_constant() && !value.is_symbol() && value.operands().any(|it| mentions(it, global)))
}

/// The value, computed from `active` in place of `global`.
fn rebuild<'ctx>(
    e: &Emitter<'ctx>,
    value: Value<'ctx>,
    global: Value<'ctx>,
    active: Value<'ctx>,
) -> Option<Value<'ctx>> {
    if value == global || !mentions(value, global) {
        return Some(if value == global { active } else { value });
    }
    let operands: Vec<_> = value.operands().map(|it| rebuild(e, it, global, active)).collect::<Option<_>>()?;
    match value.opcode()? {
        LLVMGetElementPtr => Some(e.element_address(value.indexed_type(), operands[0], &operands[1..])),
        opcode @ (LLVMPtrToInt | LLVMIntToPtr | LLVMAddrSpaceCast) => Some(e.cast(opcode, operands[0], value.ty())),
        opcode @ (LLVMAdd | LLVMSub) => Some(e.binary(opcode, operands[0], operands[1])),
        _ => None,
    }
}

/// Gives the calls their plain meaning in the code that was not differentiated, such as a rule's.
pub fn finish(module: &Module<'_>) {
    for call in module.symbol(DUPLICATE).into_iter().flat_map(Value::calls) {
        call.replace_uses(call.operand(0));
        call.erase();
    }
}
