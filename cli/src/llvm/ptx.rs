//! Turns a module for the host into device functions for NVIDIA's GPUs.

use super::backend::Backend;
use super::narrow_stores;
use crate::system::problem::Problem;
use anyhow::{Context as _, Result, bail, ensure};
use inkwell::module::{Linkage, Module};
use inkwell::targets::TargetTriple;
use std::fs;
use std::path::Path;
use zymase_abi::gpu::note;
use zymase_pass::llvm::{Emitter, ModuleExt, Shape, Ty, Value, parse};
use zymase_pass::pipeline::device;
use zymase_pass::pipeline::options::Outcome;

const TRIPLE: &str = "nvptx64-nvidia-cuda";
const PROCESSOR: &str = "sm_70";
const VERSION: &str = "+ptx70";
const LIBC: &str = include_str!("device.ll");

/// LLVM would end the process on these.
fn check_portable(module: &Module<'_>) -> Result<()> {
    for function in module.functions() {
        for instruction in function.instructions() {
            let callee = instruction.callee();
            let is_x86 = callee.is_some_and(|it| {
                it.name().starts_with("llvm.x86.") || it.assembly().is_some_and(|text| !text.is_empty())
            }) && !device::is_own_assembly(function);
            let is_wide = |value: Value<'_>| matches!(value.ty().shape(), Shape::LongDouble);
            let fault = match () {
                _ if is_x86 => "x86 instructions",
                _ if is_wide(instruction) || instruction.operands().any(is_wide) => "`long double`",
                _ if device::converts_wide_integer(instruction) => "a cast between a float and a 128-bit integer",
                _ if callee.is_some_and(|it| it.name().starts_with("llvm.threadlocal.")) => "a thread-local",
                _ => continue,
            };
            bail!("`{}` uses {fault}, which PTX does not have", function.source_name());
        }
    }
    Ok(())
}

/// Adds what the module needs of a library, as local functions.
fn link<'ctx>(module: &Module<'ctx>, library: Module<'ctx>) -> Result<()> {
    library.adopt_target(module);
    let defined = library.functions().into_iter().filter(|function| !function.is_declaration());
    let is_ours = |name: &String| module.symbol(name).is_some_and(|symbol| !symbol.is_declaration());
    let names: Vec<_> = defined.map(Value::name).filter(|name| !is_ours(name)).collect();
    library
        .get_functions()
        .filter(|it| it.count_basic_blocks() > 0)
        .for_each(|it| it.set_linkage(Linkage::LinkOnceODR));
    module.absorb(library)?;
    names.iter().filter_map(|name| module.get_function(name)).for_each(|it| it.set_linkage(Linkage::Internal));
    Ok(())
}

/// The PTX of a kernel that the runtime launches, which can import only `vprintf`.
pub fn kernel(module: &Module<'_>, outcome: &Outcome) -> Result<Vec<u8>> {
    let text = emit(module, None)?;
    let is_there = |name: &String| name.starts_with("llvm.") || ["vprintf", "zymase_shared"].contains(&name.as_str());
    let imported = module.symbols().into_iter().filter(|it| it.is_declaration() && it.is_used());
    if let Some(name) = imported.map(Value::name).find(|name| !is_there(name)) {
        bail!("this kernel cannot run on a GPU: it needs `{name}`");
    }
    let notes = [
        (note::RECURSES, may_recurse(module)),
        (note::USES_WORKSPACE, device::uses_workspace(module)),
        (note::NEEDS_TRUE_SEED, outcome.needs_true_seed),
    ];
    let lines = notes.into_iter().filter(|it| it.1).flat_map(|(note, _)| note.bytes().chain([b'\n']));
    Ok(text.into_iter().chain(lines).collect())
}

/// Only then can the driver not work out how much stack a thread needs.
fn may_recurse(module: &Module<'_>) -> bool {
    let mut left: Vec<_> = module.functions().into_iter().filter(|function| !function.is_declaration()).collect();
    loop {
        let is_left = |callee: Value<'_>| {
            if callee.is_function() { left.contains(&callee) } else { callee.assembly().is_none() }
        };
        let callers: Vec<_> =
            left.iter().copied().filter(|it| it.instructions().filter_map(Value::callee).any(is_left)).collect();
        if callers.len() == left.len() {
            return !left.is_empty();
        }
        left = callers;
    }
}

/// An object file with the function `entry`, which stores the address of `text` as a C string.
pub fn hold(module: &Module<'_>, entry: &str, text: &[u8]) -> Result<Vec<u8>> {
    let e = Emitter::new(module);
    let function = e.add_function(entry, Ty::function(e.result_type(&[]), &[e.pointer_type(); 2]));
    function.export_to_program();
    e.move_to(e.add_block(function));
    e.store(function.params()[0], e.text(&String::from_utf8_lossy(text)), 8);
    e.ret(None);
    Backend::new(module, 0)?.object(module)
}

/// The error for a function of libm or libdevice that is called, and that nothing defines.
fn lack_of(function: Value<'_>, has_libdevice: bool) -> Problem {
    let (name, calls) = (function.name(), function.calls());
    let place = match calls.iter().find_map(|call| call.frames().into_iter().next()) {
        Some(frame) => format!(" at {frame}"),
        None => calls.first().map(|it| format!(" in `{}`", it.enclosing_function().source_name())).unwrap_or_default(),
    };
    let help = if has_libdevice || !name.starts_with("__nv_") {
        "define it in the module"
    } else {
        "name NVIDIA's library with --libdevice=CUDA/nvvm/libdevice/libdevice.10.bc"
    };
    Problem::new(format!("there is no `{name}` for a GPU, and it is used{place}"), help)
}

/// Special functions come from `libdevice` if it is given, and otherwise from the `libm` crate.
pub fn emit(module: &Module<'_>, libdevice: Option<&Path>) -> Result<Vec<u8>> {
    let is_host_code = !module.get_triple().as_str().to_string_lossy().starts_with("nvptx");
    if is_host_code {
        module.transform(c"globaldce")?;
        check_portable(module)?;
        module.set_triple(&TargetTriple::create(TRIPLE));
        Backend::adopt_layout(module)?;
    }
    module.transform(c"function(lower-invoke,unreachableblockelim,scalarizer)")?;
    // `black_box` names a register that is too narrow here.
    let is_barrier = |it: &Value<'_>| it.callee().and_then(Value::assembly).is_some_and(|text| text.is_empty());
    let barriers = module.functions().into_iter().flat_map(Value::instructions).filter(is_barrier);
    barriers.filter(|it| is_host_code && !it.is_used()).collect::<Vec<_>>().into_iter().for_each(Value::erase);
    let read = |path: &Path| {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        anyhow::Ok(parse(module.get_context(), &bytes, &path.display().to_string())?)
    };
    if let Some(missing) = device::link_math(module, libdevice.map(read).transpose()?)? {
        bail!(lack_of(missing, libdevice.is_some()));
    }
    module.strip_debug_info();
    device::guard_atomics(module)?;
    link(module, parse(module.get_context(), LIBC.as_bytes(), "device.ll")?)?;
    for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
        function.remove_personality();
        if is_host_code || function.text_attribute("target-cpu").is_none_or(|cpu| !cpu.starts_with("sm_")) {
            ["target-cpu", "target-features", "tune-cpu", "probe-stack"]
                .iter()
                .for_each(|key| function.remove_text_attribute(key));
            ["ssp", "sspstrong", "sspreq"].iter().for_each(|kind| function.remove_attribute(kind));
        }
        // LLVM must not make calls of libm again.
        function.set_text_attribute("no-builtins", "");
    }
    for name in ["malloc", "free"] {
        module.symbol(name).into_iter().for_each(|ours| ours.rename(&format!("zymase_{name}")));
        module.symbol(&format!("device.{name}")).into_iter().for_each(|theirs| theirs.rename(name));
    }
    let backend = Backend::for_processor(module, PROCESSOR, VERSION)?;
    backend.run(module, "default<O3>")?;
    device::fuse_products(module);
    if device::gather_additions(module)? {
        backend.run(module, "default<O1>")?;
    }
    let mut imported = module.functions().into_iter().filter(|it| it.is_declaration() && it.is_used()).map(Value::name);
    let strange = imported
        .find(|name| !name.starts_with("llvm.") && name.contains(|c: char| !c.is_alphanumeric() && !"_$".contains(c)));
    ensure!(strange.is_none(), "PTX cannot name `{}`", strange.unwrap_or_default());
    device::compare_as_integers(module);
    device::hide_signed_indices(module);
    module.check().context("a bug in Zymase: the device code is not valid LLVM IR")?;
    Ok(narrow_stores::rewrite(str::from_utf8(&backend.assembly(module)?)?).into())
}
