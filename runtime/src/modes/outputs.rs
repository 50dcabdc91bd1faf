//! The shadows of a function's results: `N` numbers for each float, in the order of `to_flat`.

use std::borrow::BorrowMut;
use std::mem::MaybeUninit;
use std::{array, ptr, slice};

use super::batch::{Mismatch, zeros};
use crate::calls::constants::shape_of;
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::float::{Float, Width};
use crate::values::parameters::count_floats;
use crate::values::walk::{Reader, Visitor, Walk, same_shapes};

/// Marks each float of `y` as a result, and says how many there are. If that is more than `count`, some are not.
///
/// # Safety
/// `shadows` points to `count` groups, which outlive the request, and `N` is the request's width.
#[inline]
pub unsafe fn mark<Y: Differentiable + ?Sized, const N: usize>(y: &Y, shadows: *mut [f64; N], count: usize) -> usize {
    struct Mark<const N: usize> {
        shadows: *mut [f64; N],
        count: usize,
        seen: usize,
    }
    impl<const N: usize> Reader for Mark<N> {
        #[inline]
        fn read<T: Float>(&mut self, value: T) {
            if self.seen < self.count {
                unsafe { value.widen().output(self.shadows.add(self.seen).cast()) };
            }
            self.seen = self.seen.wrapping_add(1);
        }

        #[inline]
        fn read_run<T: Float>(&mut self, values: &[T]) {
            if values.len() <= self.count.saturating_sub(self.seen) {
                for (index, value) in values.iter().enumerate() {
                    unsafe { value.widen().output(self.shadows.add(self.seen).add(index).cast()) };
                }
            }
            self.seen = self.seen.wrapping_add(values.len());
        }
    }
    let mut mark = Mark { shadows, count, seen: 0 };
    y.for_each_float(&mut mark);
    mark.seen
}

/// Marks `y` as the result of a forward request. The tangents may be read once the request has ended.
///
/// # Safety
/// `N` is the request's width, and the tangents are returned from the request.
#[inline]
pub unsafe fn mark_tangents<Y: Differentiable + ?Sized, const N: usize>(y: &Y) -> Vec<[f64; N]> {
    let count = count_floats(y);
    let mut tangents = zeros(count);
    unsafe { mark(y, tangents.as_mut_ptr(), count) };
    tangents
}

/// Takes the tangents of a result out of a forward request of width `N`. A flat result needs no allocation.
pub struct Recorder<Y, const N: usize> {
    /// Interleaved tangents, in the memory order of a flat `Y`.
    room: *mut Y,
}

impl<Y: Owned, const N: usize> Recorder<Y, N> {
    #[inline]
    pub fn new(room: &mut MaybeUninit<[Y; N]>) -> Self {
        Self { room: room.as_mut_ptr().cast() }
    }

    /// # Safety
    /// The room outlives the request, and what this gives is returned from it.
    #[inline]
    pub unsafe fn mark(&self, y: &Y) -> Vec<[f64; N]> {
        if const { Y::CONTENT.is_f32() } {
            unsafe { self.mark_flat::<f32>(y) }
        } else if const { Y::CONTENT.is_flat() } {
            unsafe { self.mark_flat::<f64>(y) }
        } else {
            return unsafe { mark_tangents(y) };
        }
        Vec::new()
    }

    /// One value like `y` for each direction.
    ///
    /// # Safety
    /// The request in which `mark` gave `tangents` has ended, and the room is still there.
    #[inline]
    pub unsafe fn split(&self, y: &Y, tangents: &[[f64; N]]) -> [Y; N] {
        if const { Y::CONTENT.is_f32() } {
            unsafe { self.split_flat::<f32>(y) }
        } else if const { Y::CONTENT.is_flat() } {
            unsafe { self.split_flat::<f64>(y) }
        } else {
            split(y, tangents)
        }
    }

    #[inline]
    unsafe fn mark_flat<T: Float>(&self, y: &Y) {
        let (y, room) = (ptr::from_ref(y).cast::<T>(), self.room.cast::<[T; N]>());
        for index in 0..size_of::<Y>() / size_of::<T>() {
            unsafe { (*y.add(index)).output(room.add(index).cast()) };
        }
    }

    #[inline]
    unsafe fn split_flat<T: Float>(&self, y: &Y) -> [Y; N] {
        array::from_fn(|direction| {
            let mut tangent = y.zeros_like();
            let (to, room) = ((&raw mut tangent).cast::<T>(), self.room.cast::<[T; N]>());
            for index in 0..size_of::<Y>() / size_of::<T>() {
                unsafe { *to.add(index) = (*room.add(index))[direction] };
            }
            tangent
        })
    }
}

/// One value like `y` for each direction of `tangents`.
#[inline]
pub fn split<Y: Owned, const N: usize>(y: &Y, tangents: &[[f64; N]]) -> [Y; N] {
    struct Fill<'a, const N: usize>(slice::Iter<'a, [f64; N]>);
    impl<const N: usize> Visitor<N, 0> for Fill<'_, N> {
        const ORDERED: bool = true;

        #[inline]
        fn visit<T: Float>(&mut self, targets: [&mut T; N], _: [&T; 0]) -> Walk {
            if let Some(tangents) = self.0.next() {
                targets.into_iter().zip(tangents).for_each(|(target, &tangent)| *target = T::narrow(tangent));
            }
            Ok(())
        }
    }
    let mut values = array::from_fn(|_| y.zeros_like());
    assert!(Y::zip(values.each_mut(), [], &mut Fill(tangents.iter())).is_ok(), "a value's zeros differ in shape");
    values
}

/// The floats of `seeds` in the order of `y`'s, which is not their own order when they hold hash maps.
#[inline]
pub fn weights<Y: Owned + BorrowMut<S>, S: Differentiable + ?Sized, const N: usize>(
    y: &Y,
    seeds: [&S; N],
) -> Result<Vec<[f64; N]>, Mismatch> {
    // The matching sees a constant `y`, so that the pass leaves it alone.
    weights_in_order(shape_of(y), seeds)
}

/// The same for a flat `Y`, whose shape cannot differ.
#[inline]
pub fn flat_weights<Y: Differentiable, const N: usize>(seeds: [&Y; N]) -> Vec<[f64; N]> {
    #[inline]
    fn of<Y, T: Float, const N: usize>(seeds: [&Y; N]) -> Vec<[f64; N]> {
        // SAFETY: a flat `Y` is nothing but `T`s.
        let at = |index: usize| seeds.map(|seed| unsafe { *ptr::from_ref(seed).cast::<T>().add(index) }.widen());
        (0..size_of::<Y>() / size_of::<T>()).map(at).collect()
    }
    if const { Y::CONTENT.is_f32() } { of::<Y, f32, N>(seeds) } else { of::<Y, f64, N>(seeds) }
}

#[inline(never)]
fn weights_in_order<Y: Owned + BorrowMut<S>, S: Differentiable + ?Sized, const N: usize>(
    y: &Y,
    seeds: [&S; N],
) -> Result<Vec<[f64; N]>, Mismatch> {
    struct Collect<'a, const N: usize>(slice::IterMut<'a, [f64; N]>);
    impl<const N: usize> Visitor<1, N> for Collect<'_, N> {
        const ORDERED: bool = true;

        #[inline]
        fn visit<T: Float>(&mut self, _: [&mut T; 1], seeds: [&T; N]) -> Walk {
            if let Some(weights) = self.0.next() {
                *weights = seeds.map(|seed| seed.widen());
            }
            Ok(())
        }
    }
    let (mut order, mut weights) = (y.zeros_like(), zeros(count_floats(y)));
    let Err(stop) = S::zip([order.borrow_mut()], seeds, &mut Collect(weights.iter_mut())) else { return Ok(weights) };
    let mismatch =
        |direction| Some(Mismatch { direction, stop: same_shapes([order.borrow_mut()], [seeds[direction]]).err()? });
    Err((0..N).find_map(mismatch).unwrap_or(Mismatch { direction: 0, stop }))
}
