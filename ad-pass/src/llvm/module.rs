//! Reading, writing, listing and linking modules.

use super::{Value, release};
use inkwell::context::AsContextRef;
use inkwell::module::Module;
use inkwell::values::AsValueRef;
use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
use llvm_sys::core::*;
use llvm_sys::linker::LLVMLinkModules2;
use llvm_sys::prelude::*;
use std::ffi::{CStr, CString, c_char, c_void};
use std::iter::successors;
use std::mem::ManuallyDrop;
use std::{fmt, ptr};

/// A failure that LLVM reported, in its own words.
#[derive(Debug)]
pub struct LlvmError(pub String);

impl fmt::Display for LlvmError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.trim_end())
    }
}

impl std::error::Error for LlvmError {}

/// # Safety
/// `message` is a string that LLVM allocated, and is not used again.
pub(super) unsafe fn take_message(message: *mut c_char) -> LlvmError {
    let text = unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned();
    unsafe { LLVMDisposeMessage(message) };
    LlvmError(text)
}

/// Runs `action`, and returns the first error that LLVM reports meanwhile. LLVM's own habit is to exit the process.
pub fn catch_errors<T>(module: &Module<'_>, action: impl FnOnce() -> T) -> Result<T, LlvmError> {
    catch_errors_in(module.get_context().raw(), action)
}

fn catch_errors_in<T>(context: LLVMContextRef, action: impl FnOnce() -> T) -> Result<T, LlvmError> {
    extern "C" fn record(info: LLVMDiagnosticInfoRef, slot: *mut c_void) {
        // SAFETY: `slot` is the `error` below, which outlives the handler's registration.
        unsafe {
            if LLVMGetDiagInfoSeverity(info) == LLVMDiagnosticSeverity::LLVMDSError {
                (*slot.cast::<Option<LlvmError>>()).get_or_insert(take_message(LLVMGetDiagInfoDescription(info)));
            }
        }
    }
    struct Registration(LLVMContextRef);
    impl Drop for Registration {
        fn drop(&mut self) {
            unsafe { LLVMContextSetDiagnosticHandler(self.0, None, ptr::null_mut()) }
        }
    }

    let mut error: Option<LlvmError> = None;
    unsafe { LLVMContextSetDiagnosticHandler(context, Some(record), (&raw mut error).cast()) };
    let registration = Registration(context);
    let result = action();
    drop(registration);
    error.map_or(Ok(result), Err)
}

/// Reads a whole module from bitcode or text. `name` appears in error messages.
pub fn parse<'ctx>(context: impl AsContextRef<'ctx>, bytes: &[u8], name: &str) -> Result<Module<'ctx>, LlvmError> {
    let name = CString::new(name).unwrap_or_default();
    let (mut module, mut message) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the copy ends in the NUL that the text parser needs.
    catch_errors_in(context.as_ctx_ref(), || unsafe {
        let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), name.as_ptr());
        let failed = release::parse(context.as_ctx_ref(), buffer, &mut module, &mut message) != 0;
        if failed { Err(take_message(message)) } else { Ok(Module::new(module)) }
    })?
}

/// Reads a module's symbols. A function's body is read by [`Value::materialize`], or when it is linked.
pub fn open_lazily<'ctx>(
    context: impl AsContextRef<'ctx> + Copy,
    bitcode: &'ctx [u8],
) -> Result<Module<'ctx>, LlvmError> {
    let mut module = ptr::null_mut();
    // SAFETY: the module owns the buffer, whose bytes live as long as the module can.
    catch_errors_in(context.as_ctx_ref(), || unsafe {
        let buffer = LLVMCreateMemoryBufferWithMemoryRange(bitcode.as_ptr().cast(), bitcode.len(), c"".as_ptr(), 0);
        LLVMGetBitcodeModuleInContext2(context.as_ctx_ref(), buffer, &mut module)
    })?;
    Ok(unsafe { Module::new(module) })
}

/// Links in one of the pass's own libraries, as if it had been written for the module's target.
pub fn link_library(module: &Module<'_>, bitcode: &[u8]) -> Result<(), LlvmError> {
    let library = parse(module.get_context(), bitcode, "zymase")?;
    library.adopt_target(module);
    module.absorb(library)
}

pub trait ModuleExt<'ctx> {
    fn functions(&self) -> Vec<Value<'ctx>>;
    fn variables(&self) -> Vec<Value<'ctx>>;
    /// Functions, variables and aliases.
    fn symbols(&self) -> Vec<Value<'ctx>>;
    fn symbol(&self, name: &str) -> Option<Value<'ctx>>;
    fn bitcode(&self) -> Vec<u8>;
    /// Unlike inkwell's `clone`, it does not run the verifier twice.
    fn duplicate(&self) -> Module<'ctx>;
    fn adopt_target(&self, other: &Module<'ctx>);
    /// Moves in what `other` exports, and whatever that refers to.
    fn absorb(&self, other: Module<'ctx>) -> Result<(), LlvmError>;
    /// Runs LLVM's verifier.
    fn check(&self) -> Result<(), LlvmError>;
    /// Runs passes that need no knowledge of the target.
    fn transform(&self, pipeline: &CStr) -> Result<(), LlvmError>;
}

impl<'ctx> ModuleExt<'ctx> for Module<'ctx> {
    fn functions(&self) -> Vec<Value<'ctx>> {
        self.get_functions().map(Value::from).collect()
    }

    fn variables(&self) -> Vec<Value<'ctx>> {
        self.get_globals().filter_map(|global| unsafe { Value::new(global.as_value_ref()) }).collect()
    }

    fn symbols(&self) -> Vec<Value<'ctx>> {
        let first = unsafe { Value::new(LLVMGetFirstGlobalAlias(self.as_mut_ptr())) };
        let aliases = successors(first, |alias| unsafe { Value::new(LLVMGetNextGlobalAlias(alias.raw())) });
        self.functions().into_iter().chain(self.variables()).chain(aliases).collect()
    }

    fn symbol(&self, name: &str) -> Option<Value<'ctx>> {
        let lookups = [LLVMGetNamedFunctionWithLength, LLVMGetNamedGlobalWithLength, LLVMGetNamedGlobalAlias];
        lookups.iter().find_map(|find| unsafe { Value::new(find(self.as_mut_ptr(), name.as_ptr().cast(), name.len())) })
    }

    fn bitcode(&self) -> Vec<u8> {
        let buffer = self.write_bitcode_to_memory();
        unsafe { std::slice::from_raw_parts(LLVMGetBufferStart(buffer.as_mut_ptr()).cast(), buffer.get_size()) }
            .to_vec()
    }

    fn duplicate(&self) -> Module<'ctx> {
        unsafe { Module::new(LLVMCloneModule(self.as_mut_ptr())) }
    }

    fn adopt_target(&self, other: &Module<'ctx>) {
        // inkwell remembers a data layout's address, which dangles once linking has replaced it.
        unsafe { LLVMSetDataLayout(self.as_mut_ptr(), LLVMGetDataLayoutStr(other.as_mut_ptr())) };
        self.set_triple(&other.get_triple());
    }

    fn absorb(&self, other: Module<'ctx>) -> Result<(), LlvmError> {
        // The linker destroys its source.
        let other = ManuallyDrop::new(other);
        catch_errors(self, || unsafe { LLVMLinkModules2(self.as_mut_ptr(), other.as_mut_ptr()) }).map(drop)
    }

    fn check(&self) -> Result<(), LlvmError> {
        // The verifier reports every fault with the instructions at fault. The first says enough.
        let first_fault = |report: &str| report.lines().take(3).collect::<Vec<_>>().join("\n");
        self.verify().map_err(|report| LlvmError(first_fault(&report.to_string_lossy())))
    }

    fn transform(&self, pipeline: &CStr) -> Result<(), LlvmError> {
        super::Passes::default().run(self, None, pipeline)
    }
}
