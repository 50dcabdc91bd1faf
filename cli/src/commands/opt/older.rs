//! What LLVM does not bring up to date by itself in the IR of older releases.

use inkwell::module::Module;
use std::borrow::Cow;
use zymase_pass::llvm::{ModuleExt, Value};

/// Until LLVM 19, the address of a vtable had `inrange` before an index. It is only a hint.
pub fn update_text(input: &[u8]) -> Cow<'_, [u8]> {
    const OLD: &[u8] = b", inrange i";
    if input.starts_with(b"BC") || memchr::memmem::find(input, OLD).is_none() {
        return Cow::Borrowed(input);
    }
    let (mut text, mut rest, mut is_quoted) = (Vec::with_capacity(input.len()), input, false);
    while let Some(&byte) = rest.first() {
        is_quoted = (is_quoted != (byte == b'"')) && byte != b'\n';
        text.push(byte);
        rest = &rest[if !is_quoted && rest.starts_with(OLD) { ", inrange".len() } else { 1 }..];
    }
    Cow::Owned(text)
}

/// The casts between typed pointers have become casts of a type to itself, which hide where a pointer comes from.
pub fn remove_idle_casts(module: &Module<'_>) {
    let instructions = module.functions().into_iter().flat_map(Value::instructions);
    for cast in instructions.filter(|instruction| instruction.is_idle_cast()).collect::<Vec<_>>() {
        cast.replace_uses(cast.operand(0));
        cast.erase();
    }
}
