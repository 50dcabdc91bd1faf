//! Helpers for updating and flattening parameters.

use std::slice;

use super::differentiable::Differentiable;
use super::each::each_mut;
use super::float::Float;
use super::walk::{Reader, Visitor, Walk, same_shapes};

/// A gradient for `x` with every float zero. Fields that are not differentiated, such as integers, are cloned.
///
/// ```
/// assert_eq!(zymase::zeros_like(&(vec![1.5, 2.5], "bias")), (vec![0.0, 0.0], "bias"));
/// ```
#[inline]
pub fn zeros_like<X: Differentiable + ?Sized>(x: &X) -> X::Gradient {
    x.zeros_like()
}

/// Sets every float of `dx` to zero: the reset between calls of [`grad_into`](crate::grad_into).
///
/// ```
/// let mut gradient = vec![1.5, 2.5];
/// zymase::set_zero(&mut gradient);
/// assert_eq!(gradient, [0.0, 0.0]);
/// ```
pub fn set_zero<X: Differentiable + ?Sized>(dx: &mut X) {
    struct Zero;
    impl Visitor<1, 0> for Zero {
        const CLEARS: bool = true;

        #[inline]
        fn visit<T: Float>(&mut self, [target]: [&mut T; 1], _: [&T; 0]) -> Walk {
            *target = T::narrow(0.0);
            Ok(())
        }
    }
    visit_one(dx, &mut Zero);
}

/// Every float of `x`, in field order and then logical (row-major) index order.
///
/// A map gives its values in its iteration order, which its gradients share.
///
/// ```
/// assert_eq!(zymase::to_flat(&([1.0, 2.0], "bias", 3.0_f32)), [1.0, 2.0, 3.0]);
/// ```
pub fn to_flat<X: Differentiable + ?Sized>(x: &X) -> Vec<f64> {
    struct Collect(Vec<f64>);
    impl Reader for Collect {
        #[inline]
        fn read<T: Float>(&mut self, value: T) {
            self.0.push(value.widen());
        }
    }
    let mut flat = Collect(Vec::with_capacity(count_floats(x)));
    x.for_each_float(&mut flat);
    flat.0
}

/// Sets every float of `x` from `flat`, in the order of [`to_flat`].
///
/// ```
/// let mut model = ([0.0; 2], 0.0_f32);
/// zymase::set_flat(&mut model, &[1.0, 2.0, 3.0]);
/// assert_eq!(model, ([1.0, 2.0], 3.0));
/// ```
///
/// # Panics
/// If `flat` has the wrong length, before anything is written.
#[track_caller]
pub fn set_flat<X: Differentiable + ?Sized>(x: &mut X, flat: &[f64]) {
    struct Fill<'a>(slice::Iter<'a, f64>);
    impl Visitor<1, 0> for Fill<'_> {
        const ORDERED: bool = true;

        #[inline]
        fn visit<T: Float>(&mut self, [target]: [&mut T; 1], _: [&T; 0]) -> Walk {
            if let Some(&value) = self.0.next() {
                *target = T::narrow(value);
            }
            Ok(())
        }
    }
    let count = count_floats(x);
    assert!(count == flat.len(), "set_flat: the value holds {count} floats, but {} were given", flat.len());
    visit_one(x, &mut Fill(flat.iter()));
}

/// Calls `f` on matching floats of values of one shape, in no particular order and with no allocation.
///
/// `f` may change the floats of `targets`, and reads those of `sources`. It sees every float as an `f64`, so that one
/// closure serves a model of either width or both; an `f32` is rounded when it is written back.
///
/// ```
/// let (mut weights, gradient) = (vec![1.0_f32, 2.0], vec![10.0, -10.0]);
/// let mut momentum = zymase::zeros_like(&weights);
/// zymase::zip_mut([&mut weights, &mut momentum], [&gradient], |[w, m], [g]| {
///     *m = 0.9 * *m + g;
///     *w -= 0.05 * *m;
/// });
/// assert_eq!(weights, [0.5, 2.5]);
/// ```
///
/// # Panics
/// If a shape or variant differs, naming the field, before anything is written.
#[track_caller]
pub fn zip_mut<X: Differentiable + ?Sized, const M: usize, const N: usize>(
    mut targets: [&mut X; M],
    sources: [&X; N],
    f: impl FnMut([&mut f64; M], [&f64; N]),
) {
    struct Apply<F>(F);
    impl<F: FnMut([&mut f64; M], [&f64; N]), const M: usize, const N: usize> Visitor<M, N> for Apply<F> {
        #[inline]
        fn visit<T: Float>(&mut self, targets: [&mut T; M], sources: [&T; N]) -> Walk {
            let mut wide = targets.each_ref().map(|target| target.widen());
            (self.0)(wide.each_mut(), sources.map(|source| source.widen()).each_ref());
            for (target, value) in targets.into_iter().zip(wide) {
                *target = T::narrow(value);
            }
            Ok(())
        }
    }
    const { assert!(M > 0, "zip_mut needs at least one value to write") };
    let checked = same_shapes(each_mut(&mut targets, |target| &mut **target), sources);
    if let Err(stop) = checked.and_then(|()| X::zip(targets, sources, &mut Apply(f))) {
        stop.raise("zip_mut's values differ", "value");
    }
}

pub(crate) fn visit_one<X: Differentiable + ?Sized>(x: &mut X, visitor: &mut impl Visitor<1, 0>) {
    X::zip([x], [], visitor).expect("a value has its own shape");
}

#[inline]
pub(crate) fn count_floats<X: Differentiable + ?Sized>(x: &X) -> usize {
    struct Count(usize);
    impl Reader for Count {
        #[inline]
        fn read<T: Float>(&mut self, _: T) {
            self.0 += 1;
        }

        #[inline]
        fn read_run<T: Float>(&mut self, values: &[T]) {
            self.0 += values.len();
        }
    }
    let mut count = Count(0);
    x.for_each_float(&mut count);
    count.0
}
