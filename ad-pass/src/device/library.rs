//! Links in what a GPU has in place of the support library, the allocator and libm.

use super::PREFIX;
use crate::ir::{Effect, Math, Spelling};
use crate::llvm::{Emitter, LlvmError, ModuleExt, Shape, Ty, Value, parse};
use crate::names::readable;
use crate::rules::known::{Rule, rule_for};
use crate::spelling::math_of_intrinsic;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use llvm_sys::LLVMOpcode::LLVMFRem;
use rustc_hash::FxHashSet;

const SUPPORT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/device.bc"));
const WARPS: &str = include_str!("../../support/device/warps.ll");

pub const STOP: &str = "zymase_device_stop";
/// The runtime's functions that stand for libm's, such as `__zymase_libm_exp_f32`.
pub const MATH_PREFIX: &str = "__zymase_libm_";
const KERNEL: &str = "zymase_kernel";
const STATUS: &str = "zymase_status";

const ALLOCATION_CHECK: &str = "__rust_no_alloc_shim_is_unstable";

/// Whether a kernel may call this function, which has no rule that says so.
pub(super) fn provides(name: &str) -> bool {
    [STOP, "bcmp", "memcmp"].contains(&name) || name.contains(ALLOCATION_CHECK)
}

/// Keeps LLVM from moving a barrier or a shuffle into branches. It takes the mark off the functions that have none.
pub(super) fn keep_warps_together(module: &Module<'_>) {
    let is_ours = |name: String| name.starts_with(PREFIX) || name.starts_with("zymase_warp_");
    for function in module.functions().into_iter().filter(|it| is_ours(it.name())) {
        let (mut pending, mut seen) = (vec![function], FxHashSet::default());
        while let Some(function) = pending.pop() {
            function.set_attribute(None, "convergent", 0);
            let callers = function.calls().into_iter().map(Value::enclosing_function);
            pending.extend(callers.filter(|&caller| seen.insert(caller)));
        }
    }
}

pub(super) fn use_device_allocator(module: &Module<'_>) {
    let e = Emitter::new(module);
    for function in module.functions().into_iter().filter(|it| it.is_declaration()) {
        let replacement = match rule_for(&function.name()) {
            _ if !readable(&function.name()).starts_with("__rustc::") => continue,
            Some(Rule::Effect(Effect::Allocate { .. })) => {
                e.declare("zymase_device_allocate", function.function_type())
            }
            Some(Rule::Effect(Effect::Free { .. })) => e.declare("zymase_device_free", function.function_type()),
            Some(Rule::Effect(Effect::Reallocate { .. })) => {
                e.declare("zymase_device_reallocate", function.function_type())
            }
            _ if function.name().contains(ALLOCATION_CHECK) => {
                let nothing = e.add_function("nothing", function.function_type());
                e.move_to(e.add_block(nothing));
                e.ret(None);
                nothing
            }
            _ => continue,
        };
        function.replace_uses(replacement);
    }
}

/// Adds what the module uses of `library`, as local symbols.
fn absorb<'ctx>(module: &Module<'ctx>, library: Module<'ctx>) -> Result<(), LlvmError> {
    library.adopt_target(module);
    let defined = library.symbols().into_iter().filter(|it| !it.is_declaration() && !it.is_local());
    let names: Vec<String> = defined.map(Value::name).filter(|name| name != KERNEL).collect();
    names.iter().filter_map(|name| library.symbol(name)).for_each(|it| it.set_linkage(LLVMLinkOnceODRLinkage));
    module.absorb(library)?;
    for symbol in names.iter().filter_map(|name| module.symbol(name)) {
        symbol.set_linkage(if symbol.name() == STATUS { LLVMExternalLinkage } else { LLVMInternalLinkage });
    }
    Ok(())
}

/// `kernel` has the function that the runtime's kernel calls, and the size of its frame.
pub fn link<'ctx>(module: &Module<'ctx>, kernel: Option<(Value<'ctx>, i64)>) -> Result<(), LlvmError> {
    let context = module.get_context();
    let library = parse(context, SUPPORT, "zymase")?;
    let find = |name: &str| library.symbol(name).expect("the library has it");
    let stop = find(if kernel.is_some() { "zymase_device_report" } else { "zymase_device_trap" });
    find(STOP).replace_uses(stop);
    find(STOP).erase();
    stop.rename(STOP);
    for function in library.functions().into_iter().filter(|it| !it.is_declaration()) {
        ["target-cpu", "probe-stack"].into_iter().for_each(|key| function.remove_text_attribute(key));
        if !function.has_function_attribute("noinline") {
            function.set_attribute(None, "alwaysinline", 0);
        }
    }
    absorb(module, library)?;

    let text = WARPS.replace("WORDS", &kernel.map_or(1, |kernel| kernel.1 / 8).to_string());
    let warps = parse(context, text.as_bytes(), "warps.ll")?;
    match kernel {
        Some((body, _)) => body.rename("zymase.kernel.body"),
        None => warps.symbol(KERNEL).into_iter().for_each(Value::erase),
    }
    absorb(module, warps)?;
    keep_warps_together(module);
    let is_kept = |symbol: &Value<'_>| symbol.is_declaration() || [KERNEL, STATUS].contains(&symbol.name().as_str());
    for symbol in module.symbols().into_iter().filter(|symbol| kernel.is_some() && !is_kept(symbol)) {
        symbol.set_linkage(LLVMInternalLinkage);
        symbol.as_global().set_visibility(inkwell::GlobalVisibility::Default);
    }
    Ok(())
}

/// Whether LLVM makes exact instructions of it for a GPU.
pub(crate) fn is_native(math: Math) -> bool {
    use Math::*;
    math.is_piecewise_constant()
        || matches!(math, Abs | CopySign | Fma | MulAdd | Sqrt)
        || matches!(math, Min | Max | Minimum | Maximum | MinimumNumber | MaximumNumber)
}

fn width(ty: Ty<'_>) -> u32 {
    if matches!(ty.shape(), Shape::Float) { 32 } else { 64 }
}

fn redirect_math(module: &Module<'_>) {
    let e = Emitter::new(module);
    for remainder in module.functions().into_iter().flat_map(Value::instructions).collect::<Vec<_>>() {
        if remainder.opcode() == Some(LLVMFRem) {
            e.move_before(remainder);
            let name = format!("{MATH_PREFIX}fmod_f{}", width(remainder.ty()));
            remainder.replace_uses(e.call_named(&name, &[0, 1].map(|at| remainder.operand(at)), remainder.ty(), None));
            remainder.erase();
        }
    }
    for function in module.functions().into_iter().filter(|it| it.is_declaration() && it.is_used()) {
        let (name, ty) = (function.name(), function.function_type());
        let math = match (math_of_intrinsic(&name), rule_for(&name)) {
            (Some(math), _) if name.starts_with("llvm.") && !is_native(math) => math,
            (_, Some(Rule::Math(math))) if math.spelling() != Spelling::Ours => math,
            _ => continue,
        };
        let (stem, bits) = (math.name(), width(ty.result()));
        let name =
            if is_native(math) { format!("llvm.{stem}.f{bits}") } else { format!("{MATH_PREFIX}{stem}_f{bits}") };
        function.replace_uses(e.declare(&name, ty));
    }
}

/// `library` is what [`crate::program::math_library`] gives.
pub fn link_math(module: &Module<'_>, library: &[u8]) -> Result<(), LlvmError> {
    module.transform(c"function(scalarizer)")?;
    redirect_math(module);
    let library = parse(module.get_context(), library, "libm")?;
    redirect_math(&library);
    let e = Emitter::new(&library);
    for function in library.functions() {
        if function.is_declaration() && function.has_function_attribute("noreturn") {
            // It is an overflow check of a dev build, which libm never trips.
            function.set_linkage(LLVMInternalLinkage);
            e.move_to(e.add_block(function));
            e.unreachable();
        }
        function.remove_attribute("noinline");
    }
    drop(e);
    library.transform(c"function(lower-invoke,unreachableblockelim)")?;
    absorb(module, library)
}
