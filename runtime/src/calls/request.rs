//! Asks the pass for a derivative (`docs/internals/requests.md`).

use std::mem::{ManuallyDrop, MaybeUninit, needs_drop};
use std::{ptr, slice};

use zymase_abi::request::{LARGEST_BATCH, mode};

use super::primitives::{__zymase_export, __zymase_mode};

pub type Body = unsafe extern "C-unwind" fn(env: *const u8);
pub type Fail = unsafe extern "C-unwind" fn(text: *const u8, length: usize);

unsafe extern "C-unwind" {
    // Never defined: the pass replaces each call. Without the pass, the name is the linker's error message.
    #[link_name = "__zymase_request (this program takes derivatives: build it with `cargo ad` in place of `cargo`)"]
    pub fn request(body: Body, env: *const u8, fail: Fail);
}

/// The operands of `__zymase_mode`.
pub trait Mode {
    /// Which derivative is taken.
    const KIND: i32;
    /// The number of directions.
    const WIDTH: usize;
    /// Whether each direction has a shadow of its own, in place of one interleaved shadow.
    const APART: bool = false;
    /// Whether the shadows hold adjoints.
    const IS_REVERSE: bool = Self::KIND == mode::REVERSE;
}

/// Reverse mode in `N` directions.
pub struct Reverse<const N: usize, const APART: bool = false>;

impl<const N: usize, const APART: bool> Mode for Reverse<N, APART> {
    const KIND: i32 = mode::REVERSE;
    const WIDTH: usize = N;
    const APART: bool = APART;
}

/// Forward mode in `N` directions.
pub struct Forward<const N: usize, const APART: bool = false>;

impl<const N: usize, const APART: bool> Mode for Forward<N, APART> {
    const KIND: i32 = mode::FORWARD;
    const WIDTH: usize = N;
    const APART: bool = APART;
}

struct Env<F, R> {
    evaluate: ManuallyDrop<F>,
    result: *mut Slot<R>,
}

/// Drops the result if the request panics after the loss has returned.
struct Slot<R> {
    value: MaybeUninit<R>,
    is_set: bool,
}

impl<R> Drop for Slot<R> {
    #[inline]
    fn drop(&mut self) {
        if const { needs_drop::<R>() } && self.is_set {
            // SAFETY: it has been written, and not yet taken.
            unsafe { self.value.assume_init_drop() }
        }
    }
}

/// Runs `evaluate`, which marks its own inputs and results, with its derivative.
///
/// # Safety
/// Every shadow that `evaluate` names suits `M`, and outlives this call.
// rustc must leave the request where it is. The section has the linker allow inlining, which a tiny derivative needs.
#[inline(never)]
#[unsafe(link_section = ".text.zymase.inline.hint")]
pub unsafe fn differentiate<M: Mode, F: FnOnce() -> R, R>(evaluate: F) -> R {
    const { assert!(1 <= M::WIDTH && M::WIDTH <= LARGEST_BATCH, "a batch holds from 1 to 64 directions") };
    let mut result = Slot { value: MaybeUninit::uninit(), is_set: false };
    let env = Env { evaluate: ManuallyDrop::new(evaluate), result: &raw mut result };
    // SAFETY: the request runs `body` once on `env`, and `body` writes the result unless it unwinds.
    unsafe {
        request(body::<M, F, R>, (&raw const env).cast(), fail);
        ManuallyDrop::new(result).value.assume_init_read()
    }
}

/// The code that is differentiated. It only reads `env`: a write to outside memory would make the pass tape constants.
unsafe extern "C-unwind" fn body<M: Mode, F: FnOnce() -> R, R>(env: *const u8) {
    if const { !M::IS_REVERSE || M::WIDTH != 1 } {
        __zymase_mode(M::KIND, const { M::WIDTH as i32 }, const { M::APART as i32 });
    }
    let env = env.cast::<Env<F, R>>();
    // SAFETY: `differentiate` made `env` and gave up the closure.
    unsafe {
        let evaluate = ptr::read((&raw const (*env).evaluate).cast::<F>());
        let result = MaybeUninit::new(evaluate());
        __zymase_export((&raw mut (*(*env).result).value).cast(), (&raw const result).cast(), size_of::<R>());
        if const { needs_drop::<R>() } {
            __zymase_export((&raw mut (*(*env).result).is_set).cast(), &1, 1);
        }
    }
}

#[cold]
pub unsafe extern "C-unwind" fn fail(text: *const u8, length: usize) {
    // SAFETY: the pass gives a constant string and its length.
    panic!("{}", String::from_utf8_lossy(unsafe { slice::from_raw_parts(text, length) }));
}
