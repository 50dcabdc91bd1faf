//! What differs between LLVM's releases. One build of the pass serves them all, so it asks at run time.
//!
//! llvm-sys has the enums of one release, and receiving any other number as such an enum is undefined behaviour.
//! The getters here take plain numbers, and give `None` for one that they don't know.

use llvm_sys::core::{LLVMDisposeMemoryBuffer, LLVMGetOperand, LLVMGetSwitchCaseValue};
use llvm_sys::debuginfo::LLVMMetadataKind;
use llvm_sys::prelude::*;
use llvm_sys::support::LLVMParseCommandLineOptions;
use llvm_sys::{LLVMAtomicRMWBinOp, LLVMOpcode, LLVMTypeKind, ir_reader};
use std::ffi::{c_char, c_int, c_uint};
use std::mem::transmute;
use std::sync::LazyLock;

/// Stands for every opcode that came after the releases that we know. LLVM itself never puts it in a module.
pub const UNKNOWN_OPCODE: LLVMOpcode = LLVMOpcode::LLVMUserOp1;

/// From LLVM 23, in place of `LLVMBr`.
const UNCONDITIONAL_BRANCH: c_uint = 70;
const CONDITIONAL_BRANCH: c_uint = 71;
/// From LLVM 23: `b64` and the like, which hold any bits.
const BYTE_TYPE: c_uint = 21;

mod numbers {
    use super::*;

    unsafe extern "C" {
        pub fn LLVMGetInstructionOpcode(instruction: LLVMValueRef) -> c_uint;
        pub fn LLVMGetConstOpcode(expression: LLVMValueRef) -> c_uint;
        pub fn LLVMGetTypeKind(ty: LLVMTypeRef) -> c_uint;
        pub fn LLVMGetAtomicRMWBinOp(instruction: LLVMValueRef) -> c_uint;
        pub fn LLVMGetMetadataKind(node: LLVMMetadataRef) -> c_uint;
    }
}

/// Of the LLVM that is loaded.
pub fn major_version() -> u32 {
    static MAJOR: LazyLock<u32> = LazyLock::new(|| inkwell::support::get_llvm_version().0);
    *MAJOR
}

/// A GPU's atomic addition of an `f32` may flush a subnormal. So from LLVM 23 it becomes a compare-and-swap loop,
/// in which all the threads that add to one adjoint retry in turn. No other thread may be using LLVM.
pub fn allow_native_atomics() {
    if major_version() >= 23 {
        let arguments = [c"zymase".as_ptr(), c"-nvptx-allow-ftz-atomics".as_ptr()];
        // SAFETY: it only reads the strings. It ignores an option that it does not have.
        unsafe { LLVMParseCommandLineOptions(arguments.len() as c_int, arguments.as_ptr(), c"".as_ptr()) }
    }
}

fn opcode(number: c_uint) -> LLVMOpcode {
    match number {
        // SAFETY: the enum has each of these.
        1..=5 | 7..=69 => unsafe { transmute::<c_uint, LLVMOpcode>(number) },
        UNCONDITIONAL_BRANCH | CONDITIONAL_BRANCH => LLVMOpcode::LLVMBr,
        _ => UNKNOWN_OPCODE,
    }
}

pub(super) unsafe fn instruction_opcode(instruction: LLVMValueRef) -> LLVMOpcode {
    opcode(unsafe { numbers::LLVMGetInstructionOpcode(instruction) })
}

pub(super) unsafe fn expression_opcode(expression: LLVMValueRef) -> LLVMOpcode {
    opcode(unsafe { numbers::LLVMGetConstOpcode(expression) })
}

pub(super) unsafe fn type_kind(ty: LLVMTypeRef) -> Option<LLVMTypeKind> {
    let number = unsafe { numbers::LLVMGetTypeKind(ty) };
    // SAFETY: the enum has each of these.
    matches!(number, 0..=14 | 16..=20).then(|| unsafe { transmute::<c_uint, LLVMTypeKind>(number) })
}

pub(super) unsafe fn is_byte_type(ty: LLVMTypeRef) -> bool {
    unsafe { numbers::LLVMGetTypeKind(ty) == BYTE_TYPE }
}

pub(super) unsafe fn has_atomic_operation(instruction: LLVMValueRef, operation: LLVMAtomicRMWBinOp) -> bool {
    unsafe { numbers::LLVMGetAtomicRMWBinOp(instruction) == operation as c_uint }
}

pub(super) unsafe fn has_metadata_kind(node: LLVMMetadataRef, kind: LLVMMetadataKind) -> bool {
    unsafe { numbers::LLVMGetMetadataKind(node) == kind as c_uint }
}

/// The value for which a switch goes to this successor, which is not the default.
pub(super) unsafe fn switch_case(switch: LLVMValueRef, successor: c_uint) -> LLVMValueRef {
    match major_version() {
        ..22 => unsafe { LLVMGetOperand(switch, 2 * successor) },
        _ => unsafe { LLVMGetSwitchCaseValue(switch, successor) },
    }
}

/// Reads bitcode or text, and disposes of the buffer.
pub(super) unsafe fn parse(
    context: LLVMContextRef,
    buffer: LLVMMemoryBufferRef,
    module: &mut LLVMModuleRef,
    message: &mut *mut c_char,
) -> LLVMBool {
    if major_version() < 22 {
        #[allow(deprecated, reason = "its successor came with LLVM 22")]
        return unsafe { ir_reader::LLVMParseIRInContext(context, buffer, module, message) };
    }
    let failed = unsafe { ir_reader::LLVMParseIRInContext2(context, buffer, module, message) };
    unsafe { LLVMDisposeMemoryBuffer(buffer) };
    failed
}
