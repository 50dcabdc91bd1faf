//! Asks the pass for a reverse derivative (`docs/requests.md`).

use std::mem::{ManuallyDrop, MaybeUninit};
use std::{ptr, slice};

use crate::Argument;
use crate::plan::{Adjoints, Entry};
use crate::primitives::__zymase_export;

type Body = unsafe extern "C-unwind" fn(env: *const u8);
type Fail = unsafe extern "C-unwind" fn(text: *const u8, length: usize);

unsafe extern "C-unwind" {
    // Never defined: the pass replaces each call. Without the pass, the name is the linker's error message.
    #[link_name = "__zymase_request (this program takes derivatives: build it with `cargo ad` in place of `cargo`)"]
    fn request_reverse(body: Body, env: *const u8, fail: Fail);
}

struct Env<'a, X: ?Sized, F, R> {
    x: &'a X,
    entries: *const Entry,
    evaluate: ManuallyDrop<F>,
    result: *mut R,
}

/// Runs `evaluate`, which seeds its own results, on a varying `x`, and then the reverse sweep.
///
/// # Safety
/// `entries` come from pairing `x` with a gradient that is still exclusively borrowed.
#[inline(never)]
pub unsafe fn reverse<X: Argument + ?Sized, F: FnOnce(&X) -> R, R>(evaluate: F, x: &X, entries: &[Entry]) -> R {
    let mut result = MaybeUninit::uninit();
    let env = Env { x, entries: entries.as_ptr(), evaluate: ManuallyDrop::new(evaluate), result: result.as_mut_ptr() };
    // SAFETY: the request runs `body` once on `env`, and `body` writes the result unless it unwinds.
    unsafe {
        request_reverse(body::<X, F, R>, (&raw const env).cast(), fail);
        result.assume_init()
    }
}

/// The code that is differentiated. It only reads `env`: a write to outside memory would make the pass tape constants.
unsafe extern "C-unwind" fn body<X: Argument + ?Sized, F: FnOnce(&X) -> R, R>(env: *const u8) {
    let env = env.cast::<Env<X, F, R>>();
    // SAFETY: `reverse` made `env` and gave up the closure, and its caller vouches for the entries.
    unsafe {
        let evaluate = ptr::read((&raw const (*env).evaluate).cast::<F>());
        let result = MaybeUninit::new((*env).x.with_varying(&mut Adjoints::new((*env).entries), evaluate));
        __zymase_export((*env).result.cast(), (&raw const result).cast(), size_of::<R>());
    }
}

#[cold]
unsafe extern "C-unwind" fn fail(text: *const u8, length: usize) {
    // SAFETY: the pass gives a constant string and its length.
    panic!("{}", String::from_utf8_lossy(unsafe { slice::from_raw_parts(text, length) }));
}
