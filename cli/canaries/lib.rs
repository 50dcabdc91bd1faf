//! The self-test's stand-in for the `zymase` crate, which it cannot fetch. It is also the dependency of its program.

use std::mem::ManuallyDrop;
use std::{process, ptr, slice};

/// The exit code of a canary whose derivative was refused. `self_test/derivatives.rs` has it too.
const REFUSED: i32 = 3;

type Body = unsafe extern "C-unwind" fn(env: *const u8);
type Fail = unsafe extern "C-unwind" fn(text: *const u8, length: usize);

unsafe extern "C-unwind" {
    fn __zymase_request(body: Body, env: *const u8, fail: Fail);
}

unsafe extern "C" {
    fn __zymase_input_f64(value: f64, shadow: *mut f64) -> f64;
    fn __zymase_seed_f64(value: f64, weight: f64);
}

struct Env<F> {
    loss: ManuallyDrop<F>,
    x: f64,
    slope: *mut f64,
}

unsafe extern "C-unwind" fn body<F: FnOnce(f64) -> f64>(env: *const u8) {
    // SAFETY: `slope` made `env` and gave up the closure.
    unsafe {
        let Env { loss, x, slope } = ptr::read(env.cast::<Env<F>>());
        __zymase_seed_f64(ManuallyDrop::into_inner(loss)(__zymase_input_f64(x, slope)), 1.0);
    }
}

unsafe extern "C-unwind" fn refuse(text: *const u8, length: usize) {
    // SAFETY: the pass gives a constant string and its length.
    eprintln!("{}", String::from_utf8_lossy(unsafe { slice::from_raw_parts(text, length) }));
    process::exit(REFUSED)
}

#[inline(never)]
pub fn slope<F: FnOnce(f64) -> f64>(loss: F, x: f64) -> f64 {
    let mut slope = 0.0;
    let env = Env { loss: ManuallyDrop::new(loss), x, slope: &raw mut slope };
    // SAFETY: the request runs `body` once on `env`.
    unsafe { __zymase_request(body::<F>, (&raw const env).cast(), refuse) };
    slope
}

#[track_caller]
pub fn expect(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-6 * expected.abs(), "the slope is {found}, and should be {expected}");
}

/// An optimiser would return `y` at `x == 1`.
#[inline(never)]
pub fn product(x: f64, y: f64) -> f64 {
    if x == 1.0 { x * y } else { 0.0 }
}
