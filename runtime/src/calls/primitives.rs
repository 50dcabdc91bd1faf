//! The calls by which a request's body talks to the pass (`docs/internals/requests.md`).
//!
//! Each is defined as plain code, so that it also works outside a derivative. The pass finds them by name,
//! which is why none may be inlined.

use std::ptr;

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_mode(_kind: i32, _width: i32, _apart: i32) {}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_attach(_to: *mut u8) {}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_input_f32(value: f32, _shadow: *mut f32) -> f32 {
    value
}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_input_f64(value: f64, _shadow: *mut f64) -> f64 {
    value
}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_bind_f32(data: *const f32, _shadow: *mut f32, _count: usize) -> *const f32 {
    data
}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_bind_f64(data: *const f64, _shadow: *mut f64, _count: usize) -> *const f64 {
    data
}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_graft(primal: *const u8, _witness: *const u8) -> *const u8 {
    primal
}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_duplicate(data: *mut u8, _shadow: *mut u8) -> *mut u8 {
    data
}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_output_f32(_value: f32, _shadow: *mut f32) {}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_output_f64(_value: f64, _shadow: *mut f64) {}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_seed_f32(_value: f32, _weight: f32) {}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_seed_f64(_value: f64, _weight: f64) {}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_export(to: *mut u8, from: *const u8, size: usize) {
    // SAFETY: the caller passes two distinct values of `size` bytes.
    unsafe { ptr::copy_nonoverlapping(from, to, size) }
}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_detach(to: *mut u8, from: *const u8, size: usize) {
    // SAFETY: the caller passes two distinct values of `size` bytes.
    unsafe { ptr::copy_nonoverlapping(from, to, size) }
}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_detach_shape(to: *mut u8, from: *const u8, size: usize) {
    // SAFETY: the caller passes two distinct values of `size` bytes.
    unsafe { ptr::copy_nonoverlapping(from, to, size) }
}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C-unwind" fn __zymase_checkpoint(
    env: *mut u8,
    body: unsafe extern "C-unwind" fn(env: *mut u8),
    _allocator: *const u8,
) {
    // SAFETY: the caller made `env` for `body`.
    unsafe { body(env) }
}

pub type Iteration = unsafe extern "C-unwind" fn(env: *mut u8, index: usize) -> f64;

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C-unwind" fn __zymase_parallel(
    count: usize,
    body: Iteration,
    env: *mut u8,
    runner: unsafe extern "C-unwind" fn(count: usize, iteration: Iteration, env: *mut u8) -> f64,
    _output: *mut u8,
    _size: usize,
    _promise: i32,
) -> f64 {
    // SAFETY: the caller made `env` for `body`, on any thread.
    unsafe { runner(count, body, env) }
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_saved_bytes() -> usize {
    0
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_hindsight(value: usize) -> usize {
    value
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_over_budget(_budget: usize, _count: usize, _state: usize, _step: usize) {}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_keep_whole(_function: *const ()) {}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_may_ignore_argument() {}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_shared_shadows() {}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_trim() {}

/// False in the program's own code.
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_is_differentiated() -> bool {
    false
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_is_kept(_data: *const u8) -> usize {
    1
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_levels(count: usize) -> usize {
    count
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_varies(_place: *const u8, _size: usize, known: usize) -> usize {
    known
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_constant(_value: f64) {}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_inactive(_function: *const ()) {}

/// Has derivatives call `replacement` in place of the function that `original` calls.
///
/// # Safety
/// It can take any call of that function, and `kept_types` names all that it keeps of one.
#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn __zymase_replace(
    _original: *const (),
    _replacement: *const (),
    _kept_types: *const (),
    _skips_others: usize,
) {
}

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C-unwind" fn __zymase_apply_rule(
    _inputs: *const f64,
    _input_count: usize,
    _outputs: *mut f64,
    _output_count: usize,
    _frame: *const u8,
    _depth: usize,
    _may_be_undefined: usize,
    _state_size: usize,
    _state_align: usize,
    _forward: *const (),
    _save: *const (),
    _reverse: *const (),
    _discard: *const (),
) {
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_anchor(value: f64) -> f64 {
    value
}

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn __zymase_has_anchors() -> bool {
    false
}
