//! Gives code to the functions that a GPU has no exact instruction for.
//!
//! Each first gets the name that it has in NVIDIA's libdevice. `support/math/` has the same names.

use super::library::absorb;
use crate::libraries::{LIBDEVICE_PREFIX, Rule, is_in_libm, rule_for};
use crate::llvm::{Emitter, LlvmError, ModuleExt, Shape, Ty, Value, parse};
use crate::spelling::math_of_intrinsic;
use crate::spelling::operations::Operation;
use crate::support;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::LLVMFRem;

/// Takes from `libdevice` what that has. Returns a function of libm or of libdevice that is left without code, if any.
pub fn link_math<'ctx>(
    module: &Module<'ctx>,
    libdevice: Option<Module<'ctx>>,
) -> Result<Option<Value<'ctx>>, LlvmError> {
    let is_wanted = |it: &Value<'_>| it.is_declaration() && it.is_used() && is_in_library(&it.name());
    let missing = || module.functions().into_iter().find(is_wanted);
    module.transform(c"globaldce")?;
    call_for_remainders(module);
    split_pairs(module);
    use_instructions(module, Value::is_declaration);
    let declared: Vec<_> = module.functions().into_iter().filter(|it| it.is_declaration() && it.is_used()).collect();
    if declared.iter().all(|it| !is_wanted(it) && name_in_libdevice(*it).is_none()) {
        return Ok(None);
    }
    let (e, ours) = (Emitter::new(module), parse(module.get_context(), support::MATH, "libm")?);
    for (function, name) in declared.into_iter().filter_map(|it| Some((it, name_in_libdevice(it)?))) {
        if ours.symbol(&name).is_some_and(|it| it.function_type() == function.function_type()) {
            function.replace_uses(e.declare(&name, function.function_type()));
        }
    }
    if let Some(libdevice) = libdevice {
        absorb(module, libdevice)?;
    }
    // The crate computes even a square root from bits.
    use_instructions(&ours, |_| true);
    for function in ours.functions() {
        // It is a panic, which libm never reaches.
        if function.has_function_attribute("noreturn") {
            function.calls().into_iter().for_each(Value::erase);
        }
    }
    absorb(module, ours)?;
    Ok(missing())
}

fn is_in_library(name: &str) -> bool {
    name.starts_with(LIBDEVICE_PREFIX) || is_in_libm(name)
}

/// `None` unless it is `f32` or `f64`.
fn name_for(stem: &str, float: Ty<'_>) -> Option<String> {
    match float.shape() {
        Shape::Float => Some(format!("{LIBDEVICE_PREFIX}{stem}f")),
        Shape::Double => Some(format!("{LIBDEVICE_PREFIX}{stem}")),
        _ => None,
    }
}

/// The operation of an intrinsic, or of a function of C's library or of the `libm` crate.
fn operation_of(function: Value<'_>) -> Option<&'static Operation> {
    let name = function.name();
    let by_rule = || if let Some(Rule::Math(math)) = rule_for(&name) { Some(math) } else { None };
    math_of_intrinsic(&name).or_else(by_rule).map(Operation::of)
}

/// What libdevice would call a function that has another name here.
fn name_in_libdevice(function: Value<'_>) -> Option<String> {
    let name = function.name();
    let stem = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()).unwrap_or(&name);
    let operand = || function.params().first().map(|it| it.ty());
    match (operation_of(function), stem) {
        _ if name.starts_with(LIBDEVICE_PREFIX) => None,
        (Some(operation), _) if operation.is_native => None,
        (Some(operation), _) => name_for(operation.name, function.function_type().result()),
        (_, "lround" | "lroundf" | "llround") => name_for("llround", operand()?),
        (_, "lrint" | "lrintf" | "llrint") => name_for("llrint", operand()?),
        // Slopes need the order -1, for which libdevice's give NaN.
        (_, "jn" | "jnf" | "yn" | "ynf") => Some(format!("{LIBDEVICE_PREFIX}signed_{name}")),
        _ => is_in_libm(&name).then(|| format!("{LIBDEVICE_PREFIX}{name}")),
    }
}

/// Calls an intrinsic in place of each chosen function that LLVM makes exact instructions of.
fn use_instructions<'ctx>(module: &Module<'ctx>, is_chosen: fn(Value<'ctx>) -> bool) {
    let e = Emitter::new(module);
    for function in module.functions().into_iter().filter(|&it| is_chosen(it) && !it.name().starts_with("llvm.")) {
        let Some(operation) = operation_of(function).filter(|it| it.is_native) else { continue };
        for bits in [32, 64] {
            let ty = Ty::function(e.float_type(bits), &vec![e.float_type(bits); operation.math.arity()]);
            if function.function_type() == ty {
                let intrinsic = e.declare(&format!("llvm.{}.f{bits}", operation.name), ty);
                function.calls().into_iter().for_each(|call| call.set_callee(intrinsic));
            }
        }
    }
}

/// LLVM would divide, truncate and multiply, which is not exact.
fn call_for_remainders(module: &Module<'_>) {
    let e = Emitter::new(module);
    let instructions = module.functions().into_iter().flat_map(Value::instructions);
    for remainder in instructions.filter(|it| it.opcode() == Some(LLVMFRem)).collect::<Vec<_>>() {
        if let Some(name) = name_for("fmod", remainder.ty()) {
            e.move_before(remainder);
            remainder.replace_uses(e.call_named(&name, &[0, 1].map(|at| remainder.operand(at)), remainder.ty(), None));
            remainder.erase();
        }
    }
}

/// These intrinsics return two floats, where the library's functions store one or both.
fn split_pairs(module: &Module<'_>) {
    let e = Emitter::new(module);
    for intrinsic in module.functions() {
        let (name, ty) = (intrinsic.name(), intrinsic.function_type());
        let ["llvm", stem @ ("sincos" | "modf"), "f32" | "f64"] = name.split('.').collect::<Vec<_>>()[..] else {
            continue;
        };
        let function = e.add_function(&format!("zymase_{stem}"), ty);
        function.set_linkage(LLVMInternalLinkage);
        e.move_to(e.add_block(function));
        let x = function.params()[0];
        let (name, places) = (name_for(stem, x.ty()).expect("it has a width"), [(); 2].map(|()| e.alloca(x.ty(), 8)));
        if stem == "modf" {
            e.store(places[0], e.call_named(&name, &[x, places[1]], x.ty(), None), 8);
        } else {
            e.call_named(&name, &[x, places[0], places[1]], e.result_type(&[]), None);
        }
        let [first, second] = places.map(|place| e.load(x.ty(), place, 8));
        e.ret(Some(e.insert(e.insert(e.undefined(ty.result()), 0, first), 1, second)));
        intrinsic.replace_uses(function);
    }
}
