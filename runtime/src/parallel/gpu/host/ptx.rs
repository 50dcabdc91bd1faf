//! Asks the pass for a term's kernels (`docs/internals/requests.md`).

use std::ffi::c_char;
use std::mem::offset_of;
use std::ptr;

use super::Layout;
use crate::calls::request::{Body, Fail, fail};
use crate::parallel::gpu::kernels::{Frame, reverse, value};
use crate::parallel::gpu::{Element, Operands};

unsafe extern "C-unwind" {
    // Never defined: the pass replaces each call. Without the pass, the name is the linker's error message.
    #[link_name = "__zymase_request_kernel (this program has GPU kernels: build it with `cargo ad` in place of `cargo`)"]
    fn kernel(body: Body, text: *mut *const c_char, fail: Fail);
    #[link_name = "__zymase_request_spare_kernel (this program has GPU kernels: build it with `cargo ad` in place of `cargo`)"]
    fn spare_kernel(body: Body, text: *mut *const c_char, fail: Fail);
}

/// A term's two kernels, and where the parts of their frame are.
#[derive(Clone, Copy)]
pub struct Kernels {
    /// The addresses of C strings. The second is zero if nothing can vary.
    pub value: usize,
    pub reverse: usize,
    pub term_size: usize,
    pub arguments_at: usize,
    pub seed_at: usize,
    pub frame_size: usize,
    pub result: Layout,
    /// Then the second kernel only checks that they carry no derivative.
    pub gives_integers: bool,
}

#[inline(never)]
pub fn of<O, R, F, const IS_MAP: bool>() -> Kernels
where
    O: Operands,
    R: Element,
    F: for<'a> Fn(usize, O::Views<'a>) -> R,
{
    let (mut first, mut second) = (ptr::null(), ptr::null());
    // SAFETY: each request only stores the address of a text.
    unsafe {
        kernel(value::<O, R, F, IS_MAP>, &mut first, fail);
        if const { O::HAS_FLOATS } {
            spare_kernel(reverse::<O, R, F, IS_MAP>, &mut second, fail);
        }
    }
    Kernels {
        value: first.expose_provenance(),
        reverse: second.expose_provenance(),
        term_size: size_of::<F>(),
        arguments_at: offset_of!(Frame<F, R>, arguments),
        seed_at: offset_of!(Frame<F, R>, seed),
        frame_size: size_of::<Frame<F, R>>(),
        result: Layout::of::<R>(),
        gives_integers: R::CONTENT.is_inert(),
    }
}
