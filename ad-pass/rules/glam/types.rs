//! Between glam's types and the floats of our formulas.

use super::attach::Finish;
use super::floats::{Floats, wide};
use core::marker::PhantomData;

#[inline]
pub fn array<T, const N: usize>(floats: [T; N]) -> [f64; N] {
    let mut entries = [0.0; N];
    for index in 0..N {
        entries[index] = wide(&floats[index]);
    }
    entries
}

/// A formula for a vector or a quaternion of `T`s. Which of those types exist depends on glam's features.
pub struct Components<T, const N: usize>([f64; N], PhantomData<T>);

#[inline]
pub fn formula<T, const N: usize>(floats: [f64; N]) -> Components<T, N> {
    Components(floats, PhantomData)
}

impl<T: Copy, V: Copy + Into<[T; N]>, const N: usize> Finish<V> for Components<T, N> {
    #[inline]
    fn finish(self, mut value: V, _: ()) -> V {
        let mut floats: [T; N] = value.into();
        floats.follow(&self.0);
        const { assert!(size_of::<[T; N]>() <= size_of::<V>()) };
        // SAFETY: each of these types starts with its floats, in order.
        unsafe { *(&raw mut value).cast() = floats };
        value
    }
}
