//! Links in what a GPU has in place of the support library and the allocator.

use crate::libraries::{Property, Rule, has_property, rule_for};
use crate::llvm::{Emitter, LlvmError, ModuleExt, Value, parse};
use crate::spelling::contract::DEVICE_PREFIX;
use crate::support;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use rustc_hash::FxHashSet;
use zymase_core::ir::Effect;

const WARPS: &str = include_str!("../../../support/device/warps.ll");

pub const STOP: &str = "zymase_device_stop";
const KERNEL: &str = zymase_abi::gpu::KERNEL_SYMBOL;
const STATUS: &str = zymase_abi::gpu_status_symbol!();

/// Whether a kernel may call this function, which has no rule that says so.
pub(super) fn provides(name: &str) -> bool {
    name == STOP || has_property(name, Property::RunsOnGpu)
}

/// Keeps LLVM from moving a barrier or a shuffle into branches. It takes the mark off the functions that have none.
pub(super) fn keep_warps_together(module: &Module<'_>) {
    let is_ours = |name: String| name.starts_with(DEVICE_PREFIX) || name.starts_with("zymase_warp_");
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
            _ if !has_property(&function.name(), Property::IsGlobalAllocator) => continue,
            Some(Rule::Effect(Effect::Allocate { .. })) => {
                e.declare("zymase_device_allocate", function.function_type())
            }
            Some(Rule::Effect(Effect::Free { .. })) => e.declare("zymase_device_free", function.function_type()),
            Some(Rule::Effect(Effect::Reallocate { .. })) => {
                e.declare("zymase_device_reallocate", function.function_type())
            }
            _ if has_property(&function.name(), Property::ChecksAllocator) => {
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
pub(super) fn absorb<'ctx>(module: &Module<'ctx>, library: Module<'ctx>) -> Result<(), LlvmError> {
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

/// What the runtime's kernel calls.
#[derive(Clone, Copy)]
pub struct Body<'ctx> {
    pub function: Value<'ctx>,
    pub frame_size: i64,
}

/// The two halves of the library. `warps.ll` has its kernel only if there is a `body` for it.
fn absorb_both<'ctx>(module: &Module<'ctx>, library: Module<'ctx>, body: Option<Body<'ctx>>) -> Result<(), LlvmError> {
    for function in library.functions().into_iter().filter(|it| !it.is_declaration()) {
        ["target-cpu", "probe-stack"].into_iter().for_each(|key| function.remove_text_attribute(key));
        if !function.has_function_attribute("noinline") {
            function.set_attribute(None, "alwaysinline", 0);
        }
    }
    absorb(module, library)?;
    let text = WARPS.replace("KERNEL", KERNEL).replace("WORDS", &body.map_or(1, |it| it.frame_size / 8).to_string());
    let warps = parse(module.get_context(), text.as_bytes(), "warps.ll")?;
    match body {
        Some(body) => body.function.rename("zymase.kernel.body"),
        None => warps.symbol(KERNEL).into_iter().for_each(Value::erase),
    }
    absorb(module, warps)?;
    keep_warps_together(module);
    Ok(())
}

/// For a kernel that has been linked and optimised, and has since got calls of `add_runs`.
pub(super) fn link_additions(module: &Module<'_>) -> Result<(), LlvmError> {
    absorb_both(module, parse(module.get_context(), support::DEVICE, "zymase")?, None)
}

/// Whether this is the one function of the library that is written in PTX.
pub fn is_own_assembly(function: Value<'_>) -> bool {
    function.name() == "zymase_device_prefetch"
}

/// Of an optimised kernel.
pub fn uses_workspace(module: &Module<'_>) -> bool {
    module.symbol("zymase_parts").is_some()
}

pub fn link<'ctx>(module: &Module<'ctx>, kernel: Option<Body<'ctx>>) -> Result<(), LlvmError> {
    let library = parse(module.get_context(), support::DEVICE, "zymase")?;
    let choices = match kernel {
        Some(_) => &[
            (STOP, "zymase_device_report"),
            ("malloc", "zymase_workspace_allocate"),
            ("free", "zymase_workspace_free"),
        ][..],
        None => &[(STOP, "zymase_device_trap")],
    };
    let find = |name: &str| library.symbol(name).expect("the library has it");
    for &(declared, chosen) in choices {
        find(declared).replace_uses(find(chosen));
        find(declared).erase();
    }
    find(choices[0].1).rename(STOP);
    absorb_both(module, library, kernel)?;
    let is_kept = |symbol: &Value<'_>| symbol.is_declaration() || [KERNEL, STATUS].contains(&symbol.name().as_str());
    for symbol in module.symbols().into_iter().filter(|symbol| kernel.is_some() && !is_kept(symbol)) {
        symbol.set_linkage(LLVMInternalLinkage);
        symbol.as_global().set_visibility(inkwell::GlobalVisibility::Default);
    }
    Ok(())
}
