//! The shadows of a function's results: `N` numbers for each float, in the order of `to_flat`.

use std::{array, ptr};

use crate::batch::zeros;
use crate::float::Width;
use crate::parameters::{count_floats, visit_one};
use crate::walk::{Reader, Stop, Visitor, Walk};
use crate::{Differentiable, Float, Owned, stop_gradient};

/// Marks each float of `y` as a result, and says whether there were exactly `count`. Any more are left unmarked.
///
/// # Safety
/// `shadows` points to `count` groups, which outlive the request, and `N` is the request's width.
#[inline]
pub unsafe fn mark<Y: Differentiable + ?Sized, const N: usize>(y: &Y, shadows: *mut [f64; N], count: usize) -> bool {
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
    }
    let mut mark = Mark { shadows, count, seen: 0 };
    y.for_each_float(&mut mark);
    mark.seen == count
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

/// Marks a flat `y` as the result, in memory order and with no allocation.
///
/// # Safety
/// `shadows` has room for `N` values of `Y` and outlives the request, whose width is `N`.
#[inline]
pub unsafe fn mark_flat<Y: Differentiable, const N: usize>(y: &Y, shadows: *mut Y) {
    #[inline]
    unsafe fn lanes<Y, T: Float, const N: usize>(y: *const T, shadows: *mut [T; N]) {
        for lane in 0..size_of::<Y>() / size_of::<T>() {
            unsafe { (*y.add(lane)).output(shadows.add(lane).cast()) };
        }
    }
    if const { Y::CONTENT.is_f32() } {
        unsafe { lanes::<Y, f32, N>(ptr::from_ref(y).cast(), shadows.cast()) }
    } else {
        unsafe { lanes::<Y, f64, N>(ptr::from_ref(y).cast(), shadows.cast()) }
    }
}

/// One value like `y` for each direction of what [`mark_flat`] recorded.
///
/// # Safety
/// `Y` is flat, and `shadows` holds `N` numbers for each of its floats.
#[inline]
pub unsafe fn split_flat<Y: Owned, const N: usize>(y: &Y, shadows: *const Y) -> [Y; N] {
    #[inline]
    unsafe fn copy<Y, T: Float, const N: usize>(to: *mut T, from: *const T) {
        for lane in 0..size_of::<Y>() / size_of::<T>() {
            unsafe { *to.add(lane) = *from.add(lane * N) };
        }
    }
    array::from_fn(|direction| {
        let mut tangent = y.zeros_like();
        let to = &raw mut tangent;
        if const { Y::CONTENT.is_f32() } {
            unsafe { copy::<Y, f32, N>(to.cast(), shadows.cast::<f32>().add(direction)) }
        } else {
            unsafe { copy::<Y, f64, N>(to.cast(), shadows.cast::<f64>().add(direction)) }
        }
        tangent
    })
}

/// One value like `y` for each direction of `tangents`.
#[inline]
pub fn split<Y: Owned, const N: usize>(y: &Y, tangents: &[[f64; N]]) -> [Y; N] {
    struct Fill<'a, const N: usize>(std::slice::Iter<'a, [f64; N]>, usize);
    impl<const N: usize> Visitor<1, 0> for Fill<'_, N> {
        const ORDERED: bool = true;

        #[inline]
        fn visit<T: Float>(&mut self, [target]: [&mut T; 1], _: [&T; 0]) -> Walk {
            if let Some(tangents) = self.0.next() {
                *target = T::narrow(tangents[self.1]);
            }
            Ok(())
        }
    }
    array::from_fn(|direction| {
        let mut tangent = y.zeros_like();
        visit_one(&mut tangent, &mut Fill(tangents.iter(), direction));
        tangent
    })
}

/// The floats of `seeds` in the order of `y`'s, which is not their own order when they hold hash maps. The error
/// gives the number of the first seed that does not match `y`.
#[inline]
pub fn weights<Y: Owned, const N: usize>(y: &Y, seeds: [&Y; N]) -> Result<Vec<[f64; N]>, (usize, Stop)> {
    // The matching sees a constant `y`, so that the pass leaves it alone.
    weights_in_order(stop_gradient(y), seeds)
}

#[inline(never)]
fn weights_in_order<Y: Owned, const N: usize>(y: &Y, seeds: [&Y; N]) -> Result<Vec<[f64; N]>, (usize, Stop)> {
    struct Collect<'a, const N: usize>(std::slice::IterMut<'a, [f64; N]>, usize);
    impl<const N: usize> Visitor<1, 1> for Collect<'_, N> {
        const ORDERED: bool = true;

        #[inline]
        fn visit<T: Float>(&mut self, _: [&mut T; 1], [weight]: [&T; 1]) -> Walk {
            if let Some(weights) = self.0.next() {
                weights[self.1] = weight.widen();
            }
            Ok(())
        }
    }
    let (mut order, mut weights) = (y.zeros_like(), zeros(count_floats(y)));
    for (direction, seed) in seeds.into_iter().enumerate() {
        Y::zip([&mut order], [seed], &mut Collect(weights.iter_mut(), direction)).map_err(|stop| (direction, stop))?;
    }
    Ok(weights)
}
