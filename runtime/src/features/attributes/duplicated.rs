//! Arguments whose shadows are used where they are, as in C.
//!
//! Raw pointers have no length, so nothing else can be done with them. Their shadows cannot be interleaved either, so
//! at a width above 1 every other argument of the function goes the same way, and must be plain floats.

use std::marker::PhantomData;
use std::ptr;

use super::Parameter;
use super::shadows::mismatch;
use crate::calls::primitives::__zymase_duplicate;
use crate::calls::request::Mode;
use crate::values::differentiable::Owned;
use crate::values::walk::equal;

/// What a reference may point to for its shadows to be used where they are.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot have shadows beside a raw pointer at a width above 1",
    note = "use floats, arrays or slices, or replace the raw pointer with a slice"
)]
pub trait Plain {
    /// The number of elements.
    fn length(&self) -> usize;

    /// A pointer like `like`, to `address`.
    fn moved(like: *mut Self, address: *mut u8) -> *mut Self;
}

const fn assert_flat<T: Owned>() {
    assert!(T::CONTENT.is_flat(), "beside a raw pointer at a width above 1, an argument must be floats of one width");
}

impl<T: Owned> Plain for T {
    #[inline]
    fn length(&self) -> usize {
        const { assert_flat::<T>() };
        1
    }

    #[inline]
    fn moved(_: *mut T, address: *mut u8) -> *mut T {
        address.cast()
    }
}

impl<T: Owned> Plain for [T] {
    #[inline]
    fn length(&self) -> usize {
        const { assert_flat::<T>() };
        self.len()
    }

    #[inline]
    fn moved(like: *mut [T], address: *mut u8) -> *mut [T] {
        ptr::slice_from_raw_parts_mut(address.cast(), like.len())
    }
}

/// Memory of type `X` with a shadow for each direction. The function gets it as a `V`.
pub struct Duplicated<V, X: ?Sized, const N: usize> {
    data: *mut X,
    shadows: [*mut u8; N],
    handle: PhantomData<V>,
}

impl<V, X: ?Sized, const N: usize> Duplicated<V, X, N> {
    /// # Safety
    /// The shadows are valid for all that the derivative does with them, and `data` is valid as a `V`.
    #[inline]
    pub unsafe fn pointer(data: *const X, shadows: [*const X; N]) -> Self {
        Self { data: data.cast_mut(), shadows: shadows.map(|shadow| shadow.cast_mut().cast()), handle: PhantomData }
    }

    /// Panics unless each shadow is as long as `data`, which errors call `name`.
    ///
    /// # Safety
    /// The pointers come from references that stay borrowed. Those that the derivative writes are exclusive.
    #[inline]
    #[track_caller]
    pub unsafe fn reference(name: &str, data: *const X, shadows: [*const X; N]) -> Self
    where
        X: Plain,
    {
        for shadow in shadows {
            if let Err(stop) = unsafe { equal("length", (*data).length(), (*shadow).length()) } {
                mismatch(name, stop);
            }
        }
        unsafe { Self::pointer(data, shadows) }
    }
}

/// A way to hand the function a pointer to `X`.
pub trait Handle<X: ?Sized> {
    /// # Safety
    /// `address` is that of `like`, and is valid as a `Self`.
    unsafe fn new(like: *mut X, address: *mut u8) -> Self;
}

impl<X> Handle<X> for *const X {
    #[inline]
    unsafe fn new(_: *mut X, address: *mut u8) -> Self {
        address.cast()
    }
}

impl<X> Handle<X> for *mut X {
    #[inline]
    unsafe fn new(_: *mut X, address: *mut u8) -> Self {
        address.cast()
    }
}

impl<X: Plain + ?Sized> Handle<X> for &X {
    #[inline]
    unsafe fn new(like: *mut X, address: *mut u8) -> Self {
        unsafe { &*X::moved(like, address) }
    }
}

impl<X: Plain + ?Sized> Handle<X> for &mut X {
    #[inline]
    unsafe fn new(like: *mut X, address: *mut u8) -> Self {
        unsafe { &mut *X::moved(like, address) }
    }
}

// SAFETY: whoever made it vouches for the shadows.
unsafe impl<M: Mode, V: Handle<X>, X: ?Sized, const N: usize> Parameter<M> for Duplicated<V, X, N> {
    type Value = V;
    type Borrowed = ();
    type Exit = ();

    #[inline]
    unsafe fn enter<R>(&self, call: impl FnOnce(V, ()) -> R) -> R {
        const { assert!(M::WIDTH == N && M::APART == (N > 1)) };
        let shadow = if const { M::APART } { self.shadows.as_ptr().cast_mut().cast() } else { self.shadows[0] };
        call(unsafe { V::new(self.data, __zymase_duplicate(self.data.cast(), shadow)) }, ())
    }

    #[inline]
    unsafe fn leave(&self, (): ()) {}

    #[inline]
    unsafe fn finish(self, (): ()) {}
}
