//! The parts that witnesses are built from (`docs/internals/requests.md`).
//!
//! This code is differentiated with every loss, so it is small, checks nothing, and branches only on constants.
//! Each function that takes `shadows` requires that its next entries come from pairing the same value.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use super::differentiable::Differentiable;
use super::pairing::Shadows;
use crate::calls::primitives::{
    __zymase_bind_f32, __zymase_bind_f64, __zymase_graft, __zymase_input_f32, __zymase_input_f64,
};

/// A copy that is never dropped.
#[inline]
pub fn copy_bits<T>(value: &T) -> MaybeUninit<T> {
    // SAFETY: any bytes are a valid `MaybeUninit`.
    unsafe { ptr::read(ptr::from_ref(value).cast()) }
}

/// The witness of `x`.
///
/// # Safety
/// See the module's documentation.
#[inline]
pub unsafe fn witness<T: Differentiable>(x: &T, shadows: &mut Shadows) -> MaybeUninit<T> {
    if const { T::CONTENT.is_inert() } {
        copy_bits(x)
    } else if const { T::CONTENT.is_flat() && size_of::<T>() != float_size::<T>() } {
        let mut copy = MaybeUninit::uninit();
        unsafe { write_elements(slice::from_ref(x), copy.as_mut_ptr(), shadows) };
        copy
    } else {
        // A flat value of one float takes one entry either way, and this way has no loop.
        unsafe { x.witness(shadows) }
    }
}

/// Frees what `witness` allocated.
///
/// # Safety
/// The value is a witness, and is not used again.
#[inline]
pub unsafe fn release<T: Differentiable>(witness: &mut T) {
    if const { T::WITNESS_ALLOCATES } {
        unsafe { witness.release() }
    }
}

const fn float_size<T: Differentiable>() -> usize {
    if T::CONTENT.is_f32() { size_of::<f32>() } else { size_of::<f64>() }
}

/// The number of floats in one flat `T`.
pub const fn floats_in<T: Differentiable>() -> usize {
    size_of::<T>() / float_size::<T>()
}

/// Makes `count` flat values vary where they are, in constant time.
#[inline]
pub unsafe fn bind<T: Differentiable>(data: *const T, shadow: *mut u8, count: usize) -> *mut T {
    let floats = count.wrapping_mul(const { floats_in::<T>() });
    if const { T::CONTENT.is_f32() } {
        unsafe { __zymase_bind_f32(data.cast(), shadow.cast(), floats) as *mut T }
    } else {
        unsafe { __zymase_bind_f64(data.cast(), shadow.cast(), floats) as *mut T }
    }
}

/// The address of `x`, through which everything varies as it does in `witness`.
#[inline]
pub unsafe fn graft<T: ?Sized, W: ?Sized>(x: &T, witness: *const W) -> *const u8 {
    unsafe { __zymase_graft(ptr::from_ref(x).cast(), witness.cast()) }
}

/// Writes the witnesses of `elements` to `to`, which has room for them.
#[inline]
pub unsafe fn write_elements<T: Differentiable>(elements: &[T], to: *mut T, shadows: &mut Shadows) {
    let from = elements.as_ptr();
    unsafe {
        if const { T::CONTENT.is_flat() } {
            let shadow = shadows.take().shadow::<T>();
            for index in 0..elements.len().wrapping_mul(const { floats_in::<T>() }) {
                let at = index.wrapping_mul(shadows.width);
                if const { T::CONTENT.is_f32() } {
                    let value = __zymase_input_f32(*from.cast::<f32>().add(index), shadow.cast::<f32>().add(at));
                    to.cast::<f32>().add(index).write(value);
                } else {
                    let value = __zymase_input_f64(*from.cast::<f64>().add(index), shadow.cast::<f64>().add(at));
                    to.cast::<f64>().add(index).write(value);
                }
            }
        } else {
            for index in 0..elements.len() {
                to.add(index).cast::<MaybeUninit<T>>().write(witness(&*from.add(index), shadows));
            }
        }
    }
}

/// Frees what the witnesses in `elements` allocated, but not the memory that holds them.
#[inline]
pub unsafe fn release_elements<T: Differentiable>(elements: &mut [T]) {
    if const { T::WITNESS_ALLOCATES } {
        for element in elements {
            unsafe { element.release() }
        }
    }
}

/// Runs a closure when dropped, so that a witness is released on unwinding too.
pub struct Finally<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Finally<F> {
    #[inline]
    fn drop(&mut self) {
        (self.0)();
    }
}
