//! The safe layer over the parts of LLVM's C API that inkwell lacks or that panic on rustc's output.

mod annotations;
mod atomics;
mod attributes;
mod block;
mod cloning;
mod debug_info;
mod emitter;
mod hints;
mod inspect;
mod metadata;
pub mod methods;
mod module;
pub mod names;
mod passes;
pub mod pipelines;
mod release;
mod types;
mod value;

pub use annotations::{
    AttributeKey, add_text_to_list, globals_in_source, metadata_kinds, metadata_list, metadata_lists, texts_in_list,
};
pub use block::BasicBlock;
pub use debug_info::{Definition, PositionHasher};
pub use emitter::{Emitter, Overlap};
pub use metadata::DebugType;
pub use module::{LlvmError, ModuleExt, catch_errors, link_library, open_lazily, parse};
pub use passes::{Passes, inline};
pub use release::{UNKNOWN_OPCODE, allow_native_atomics, major_version};
pub use types::{Layout, Shape, Ty};
pub use value::Value;

use std::ffi::c_char;

/// # Safety
/// `text` is null or points to `length` bytes.
unsafe fn copy_text(text: *const c_char, length: usize) -> String {
    if text.is_null() {
        return String::new();
    }
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(text.cast(), length) }).into_owned()
}
