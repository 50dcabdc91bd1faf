//! How generated code reports an error. The methods of `Errors` say what becomes of it.

use crate::context::Head;
use core::ffi::c_char;

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_raise(head: &Head, text: *const c_char) -> ! {
    head.errors.raise(text)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_fail(head: &Head, text: *const c_char) -> ! {
    head.errors.fail(text)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_note_fragile(head: &mut Head) {
    head.errors.is_fragile = true;
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_fail_if(head: &Head, condition: u64, text: *const c_char) {
    if condition != 0 {
        head.errors.fail_later(text);
    }
}

/// The reverse of an operation that has no derivative: harmless unless the result depended on it.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_fail_unless_zero(head: &Head, when: u64, text: *const c_char, adjoint: f64) {
    zymase_fail_if(head, (when != 0 && adjoint != 0.0).into(), text);
}

/// The same operation in forward mode, which makes its tangent NaN.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_note_unknown(head: &mut Head, when: u64, text: *const c_char) {
    if when != 0 && head.errors.unknown.is_null() {
        head.errors.unknown = text;
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_fail_if_unknown(head: &Head, tangent: f64) {
    let unknown = head.errors.unknown;
    zymase_fail_if(head, (tangent.is_nan() && !unknown.is_null()).into(), unknown);
}
