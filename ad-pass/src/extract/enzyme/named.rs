//! Derivatives that are asked for by a function's name, with no call.

use super::call::{Argument, Call, Source};
use super::results::Destination;
use super::signature::{Activity, Signature};
use super::{Entry, Refusal, caller, refuse};
use crate::llvm::{Emitter, Layout, ModuleExt, Ty};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMExternalLinkage;
use zymase_core::report::diagnostic::Diagnostic;

/// Adds `void NAME_reverse(results *, arguments...)`, in which each duplicated argument is followed by its shadow.
/// `results` is a struct of the `Out` arguments' gradients, and is left out if there are none.
pub fn add_reverse(module: &Module<'_>, name: &str, activities: Option<&[Activity]>) -> Result<(), Diagnostic> {
    add(module, Entry::Reverse, name, activities).map_err(|refusal| refusal.at(Vec::new()))
}

/// Adds `NAME_forward(arguments...)`, likewise. It returns the tangent of a float, and writes that of a struct through
/// a pointer that comes first.
pub fn add_forward(module: &Module<'_>, name: &str, activities: Option<&[Activity]>) -> Result<(), Diagnostic> {
    add(module, Entry::Forward, name, activities).map_err(|refusal| refusal.at(Vec::new()))
}

fn add(module: &Module<'_>, entry: Entry, name: &str, activities: Option<&[Activity]>) -> Result<(), Refusal> {
    let derivative_name = format!("{name}_{}", if entry == Entry::Forward { "forward" } else { "reverse" });
    let Some(function) = module.symbol(name).filter(|symbol| symbol.is_function()) else {
        return refuse(format!("the module has no function `{name}`"), "give the name as the IR spells it");
    };
    if module.symbol(&derivative_name).is_some_and(|existing| !existing.is_declaration()) {
        return refuse(format!("the module already defines `{derivative_name}`"), "");
    }
    let (e, mut signature) = (Emitter::new(module), Signature::new(function, Layout::of(module), entry.mode())?);
    let wanted = signature.parameters.len();
    if let Some(given) = activities.map(<[_]>::len).filter(|&given| given != wanted) {
        let cause = format!("`{name}` has {wanted} parameters, but {given} activities are given");
        return refuse(cause, "give one for each parameter");
    }
    signature.parameters.iter_mut().zip(activities.unwrap_or_default()).for_each(|(it, &given)| it.activity = given);
    signature.result_is_active = signature.result.is_some_and(|ty| !signature.layout.floats(ty).is_empty());
    signature.check()?;

    // The parameters of a declaration stand for the operands of a call.
    let copies = |activity| 1 + usize::from(activity == Activity::Dup);
    let types = signature.parameters.iter().flat_map(|it| vec![it.ty; copies(it.activity)]);
    let types: Vec<_> = [e.pointer_type()].into_iter().chain(types).collect();
    let stand_in = e.add_function("", Ty::function(e.result_type(&[]), &types));
    let operands = stand_in.params();
    let mut rest = operands[1..].iter().copied().map(Source::Operand);
    let arguments = signature.parameters.iter().filter_map(|parameter| {
        Some(Argument { value: rest.next()?, shadows: rest.by_ref().take(copies(parameter.activity) - 1).collect() })
    });
    let call = Call { arguments: arguments.collect(), signature, tape: None, seeds: Vec::new() };
    let (destination, operands) = match caller::result_types(entry, &call, e.pointer_type())[..] {
        [] => (Destination::Nowhere, &operands[1..]),
        [tangent] if entry == Entry::Forward && tangent.is_floating() => {
            (Destination::Returned(tangent), &operands[1..])
        }
        ref results => (Destination::Memory(Ty::structure(results)), &operands[..]),
    };
    let derivative = caller::write(module, entry, &call, operands, destination);
    stand_in.erase();
    let derivative = derivative?;
    derivative.set_linkage(LLVMExternalLinkage);
    if let Some(declaration) = module.symbol(&derivative_name) {
        declaration.replace_uses(derivative);
        declaration.erase();
    }
    derivative.rename(&derivative_name);
    Ok(())
}
