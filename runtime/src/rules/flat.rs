//! Moves floats between values and the arrays through which rules meet the pass.
//!
//! The accesses are volatile so that LLVM keeps them float by float. A copy of bytes would put the array on the slow
//! path along with the value.

use std::{ptr, slice};

use crate::calls::constants::stop_gradient;
use crate::calls::primitives::__zymase_constant;
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::float::Float;
use crate::values::parameters::{count_floats, visit_one};
use crate::values::walk::{Reader, Visitor, Walk};

/// What is loaded from untyped memory might be a pointer, for all the pass knows. A product cannot be.
#[inline]
fn only_a_float(value: f64) -> f64 {
    // SAFETY: it is a reference.
    value * unsafe { ptr::read_volatile(&1.0) }
}

/// The floats of `value`, in the order of `to_flat`.
#[inline]
pub fn gather<X: Differentiable + ?Sized>(value: &X) -> Vec<f64> {
    struct Gather<'a>(slice::IterMut<'a, f64>);
    impl Reader for Gather<'_> {
        #[inline]
        fn read<T: Float>(&mut self, value: T) {
            if let Some(place) = self.0.next() {
                // SAFETY: it is a reference.
                unsafe { (&raw mut *place).write_volatile(only_a_float(value.widen())) }
            }
        }
    }
    let mut floats = vec![0.0; count_floats(value)];
    value.for_each_float(&mut Gather(floats.iter_mut()));
    floats
}

/// Has the pass refuse `value` if it varies.
#[inline]
pub fn require_constant<X: Differentiable + ?Sized>(value: &X) {
    struct Require;
    impl Reader for Require {
        #[inline]
        fn read<T: Float>(&mut self, value: T) {
            __zymase_constant(value.widen());
        }
    }
    value.for_each_float(&mut Require);
}

/// Numbers that are `stride` apart: an array of floats, or one direction of its shadow.
#[derive(Clone, Copy)]
pub struct Strided {
    start: *mut f64,
    count: usize,
    stride: usize,
}

impl Strided {
    /// # Safety
    /// The numbers can be read for as long as this is used, and written too if `fill` is called.
    #[inline]
    pub unsafe fn new(start: *const f64, count: usize, stride: usize) -> Self {
        Self { start: start.cast_mut(), count, stride }
    }

    #[inline]
    pub fn get(self, index: usize) -> f64 {
        // SAFETY: see `new`.
        if index < self.count {
            unsafe { self.start.add(index.wrapping_mul(self.stride)).read_volatile() }
        } else {
            0.0
        }
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        (0..self.count).all(|index| self.get(index) == 0.0)
    }

    /// A value like `shape` with these floats.
    #[inline]
    pub fn shaped_like<X: Owned>(self, shape: &X) -> X {
        from_fn(shape, |index| self.get(index))
    }

    /// Sets each number to `change(index, float)` of `value`'s floats, taken in the order of `shape`'s.
    #[inline]
    pub fn fill<X: Owned>(self, shape: &X, value: &X, mismatch: &str, change: impl Fn(usize, f64) -> f64) {
        for_each_in_order(shape, value, mismatch, |index, float| {
            if index < self.count {
                // SAFETY: see `new`.
                unsafe { self.start.add(index.wrapping_mul(self.stride)).write_volatile(change(index, float)) }
            }
        });
    }
}

/// A value like `shape` with the floats of an array.
#[inline]
pub fn scatter<X: Owned>(shape: &X, floats: &[f64]) -> X {
    // SAFETY: the slice is only read, within this call.
    unsafe { Strided::new(floats.as_ptr(), floats.len(), 1) }.shaped_like(shape)
}

/// The floats of `value` in the order of `shape`'s.
#[inline]
pub fn gather_like<X: Owned>(shape: &X, value: &X, mismatch: &str) -> Vec<f64> {
    let mut floats = vec![0.0; count_floats(shape)];
    // SAFETY: the vector is not used otherwise meanwhile.
    unsafe { Strided::new(floats.as_mut_ptr(), floats.len(), 1) }.fill(shape, value, mismatch, |_, float| float);
    floats
}

/// A value like `shape` whose floats `float` gives by their index.
#[inline]
pub fn from_fn<X: Owned>(shape: &X, float: impl FnMut(usize) -> f64) -> X {
    struct Fill<F> {
        f: F,
        index: usize,
    }
    impl<F: FnMut(usize) -> f64> Visitor<1, 0> for Fill<F> {
        const ORDERED: bool = true;

        #[inline]
        fn visit<T: Float>(&mut self, [target]: [&mut T; 1], _: [&T; 0]) -> Walk {
            *target = T::narrow((self.f)(self.index));
            self.index = self.index.wrapping_add(1);
            Ok(())
        }
    }
    let mut value = shape.zeros_like();
    visit_one(&mut value, &mut Fill { f: float, index: 0 });
    value
}

/// Two hash maps with the same keys have different orders, so `value`'s own will not do.
#[inline]
pub fn for_each_in_order<X: Owned>(shape: &X, value: &X, mismatch: &str, visit: impl FnMut(usize, f64)) {
    struct Visit<F> {
        f: F,
        index: usize,
    }
    impl<F: FnMut(usize, f64)> Visitor<1, 1> for Visit<F> {
        const ORDERED: bool = true;

        #[inline]
        fn visit<T: Float>(&mut self, _: [&mut T; 1], [source]: [&T; 1]) -> Walk {
            (self.f)(self.index, source.widen());
            self.index = self.index.wrapping_add(1);
            Ok(())
        }
    }
    if let Err(stop) = X::zip([&mut shape.zeros_like()], [value], &mut Visit { f: visit, index: 0 }) {
        stop.raise(mismatch, "result");
    }
}

/// A constant with `value`'s floats that, unlike `stop_gradient(value)`, shares no memory with it.
#[inline]
pub fn constant_copy<X: Owned>(value: &X) -> X {
    let floats = gather(value);
    from_fn(value, |index| stop_gradient(floats[index]))
}
