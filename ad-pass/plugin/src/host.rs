//! The program that loaded the plugin: how it calls us, and the safe side of `host.cpp`.

use crate::{Stage, run};
use inkwell::module::Module;
use inkwell::values::AsValueRef;
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use std::ffi::{c_char, c_void};
use std::mem::ManuallyDrop;
use std::{ptr, slice};
use zymase_core::report::diagnostic::{Diagnostic, Severity};
use zymase_pass::llvm::{ModuleExt, Value};

#[repr(C)]
struct Text(*const u8, usize);

impl Text {
    fn of(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        Text(bytes.as_ref().as_ptr(), bytes.as_ref().len())
    }
}

unsafe extern "C" {
    fn zymase_register(builder: *mut c_void);
    fn zymase_take_handler(module: LLVMModuleRef) -> *mut c_void;
    fn zymase_restore_handler(module: LLVMModuleRef, handler: *mut c_void);
    fn zymase_report(
        module: LLVMModuleRef,
        function: LLVMValueRef,
        file: Text,
        line: u32,
        column: u32,
        message: Text,
        is_error: bool,
    );
    fn zymase_embed(module: LLVMModuleRef, source: Text, symbols: *const LLVMValueRef, count: usize);
    fn zymase_take_embedded(module: LLVMModuleRef, receiver: *mut c_void, receive: extern "C" fn(*mut c_void, Text));
}

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    before_code_generation: *const c_void,
}

#[unsafe(export_name = "llvmGetPassPluginInfo")]
extern "C" fn plugin_info() -> PluginInfo {
    PluginInfo {
        api_version: 2,
        name: c"Zymase".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: zymase_register,
        before_code_generation: ptr::null(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn zymase_run(raw: LLVMModuleRef, stage: Stage) {
    // SAFETY: the host lends the module for the length of this call.
    let module = ManuallyDrop::new(unsafe { Module::new(raw) });
    let handler = unsafe { zymase_take_handler(raw) };
    let diagnostics = run(&module, stage);
    unsafe { zymase_restore_handler(raw, handler) };
    diagnostics.iter().for_each(|diagnostic| report(&module, diagnostic));
}

fn raw(symbol: Value<'_>) -> LLVMValueRef {
    symbol.as_global().as_value_ref()
}

fn report(module: &Module<'_>, diagnostic: &Diagnostic) {
    let mut message = format!("Zymase: {diagnostic}");
    if diagnostic.severity == Severity::Remark {
        // The hosts drop every remark that is not about an optimisation.
        return eprintln!("note: {message}");
    }
    let (file, line, column) = diagnostic.chain.first().map_or(("", 0, 0), |it| (&it.file[..], it.line, it.column));
    if line == 0 && !diagnostic.chain.is_empty() {
        message += "\n  note: compile with -g to see the exact lines";
    }
    let defined: Vec<_> = module.functions().into_iter().filter(|function| !function.is_declaration()).collect();
    let named = |name: &str| defined.iter().copied().find(|function| function.source_name() == name);
    let function = diagnostic.chain.iter().find_map(|frame| named(&frame.function));
    let function = function.or(defined.first().copied().filter(|_| line > 0)).map_or(ptr::null_mut(), raw);
    let is_error = diagnostic.severity == Severity::Error;
    unsafe { zymase_report(module.as_mut_ptr(), function, Text::of(file), line, column, Text::of(&message), is_error) }
}

/// Hands `source` to the link inside the module, and keeps `symbols` alive until then.
pub fn embed(module: &Module<'_>, source: &[u8], symbols: &[Value<'_>]) {
    let symbols: Vec<_> = symbols.iter().copied().map(raw).collect();
    unsafe { zymase_embed(module.as_mut_ptr(), Text::of(source), symbols.as_ptr(), symbols.len()) }
}

/// The sources that the parts of a linked module came with.
pub fn take_embedded(module: &Module<'_>) -> Vec<Vec<u8>> {
    extern "C" fn receive(sources: *mut c_void, source: Text) {
        // SAFETY: `sources` is the vector below, and the bytes last until this returns.
        unsafe { (*sources.cast::<Vec<Vec<u8>>>()).push(slice::from_raw_parts(source.0, source.1).to_vec()) }
    }
    let mut sources: Vec<Vec<u8>> = Vec::new();
    unsafe { zymase_take_embedded(module.as_mut_ptr(), (&raw mut sources).cast(), receive) };
    sources
}
