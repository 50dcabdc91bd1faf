//! How generated code reports an error. The methods of `Errors` say what becomes of it.

use crate::context::Context;
use core::ffi::c_char;

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_raise(context: &Context, text: *const c_char) -> ! {
    context.errors.raise(text)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_fail(context: &Context, text: *const c_char) -> ! {
    context.errors.fail(text)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_note_fragile(context: &mut Context) {
    context.errors.is_fragile = true;
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_fail_if(context: &Context, condition: u64, text: *const c_char) {
    if condition != 0 {
        context.errors.fail_later(text);
    }
}

/// The reverse of an operation that has no derivative: harmless unless the result depended on it.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_fail_unless_zero(context: &Context, when: u64, text: *const c_char, adjoint: f64) {
    zymase_fail_if(context, (when != 0 && adjoint != 0.0).into(), text);
}

/// The same operation in forward mode, which makes its tangent NaN.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_note_unknown(context: &mut Context, when: u64, text: *const c_char) {
    if when != 0 && context.errors.unknown.is_null() {
        context.errors.unknown = text;
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_fail_if_unknown(context: &Context, tangent: f64) {
    let unknown = context.errors.unknown;
    zymase_fail_if(context, (tangent.is_nan() && !unknown.is_null()).into(), unknown);
}
