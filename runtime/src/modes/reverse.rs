//! Reverse mode: gradients and vector-Jacobian products.

use std::mem::ManuallyDrop;
use std::{array, ptr, slice};

use super::batch::{Batch, Mismatch};
use super::outputs::{flat_weights, mark, weights};
use super::vary::{accumulate, gradient_pairing, vary};
use super::watch::Watch;
use crate::calls::request::Reverse;
use crate::calls::stack::with_room_if;
use crate::values::argument::{Accumulator, Argument};
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::float::{Float, Loss, Width};
use crate::values::pairing::Entry;
use crate::values::walk::Reader;

const MISMATCH: &str = "the seed does not match the result";

/// The gradient of `f` at `x`, shaped like `x` and owned.
///
/// `f` runs exactly once, and whatever it captures is constant. For several arguments, pass `&(&a, &b)`.
///
/// ```
/// assert_eq!(zymase::grad(|x: &[f64; 2]| x[0] * x[1], &[2.0, 5.0]), [5.0, 2.0]);
/// ```
///
/// # Panics
/// If `x` holds a view whose elements overlap, such as a broadcast. A panic in `f` reaches the caller as usual.
#[inline]
#[track_caller]
pub fn grad<X: Argument + ?Sized, R: Loss>(f: impl FnOnce(&X) -> R, x: &X) -> X::Gradient {
    value_and_grad(f, x).1
}

/// `f(x)` and its gradient, from one evaluation. See [`grad`].
///
/// When `f` returns `(loss, aux)`, the result is `((loss, aux), gradient)`.
///
/// ```
/// assert_eq!(zymase::value_and_grad(|&x: &f64| x * x, &3.0), (9.0, 6.0));
/// ```
#[inline]
#[track_caller]
pub fn value_and_grad<X: Argument + ?Sized, R: Loss>(f: impl FnOnce(&X) -> R, x: &X) -> (R, X::Gradient) {
    let mut gradient = x.zeros_like();
    let value = grad_into(f, x, &mut gradient);
    (value, gradient)
}

/// [`value_and_grad`] for a loss that can fail.
///
/// ```
/// let root = |&x: &f64| if x < 0.0 { Err("negative") } else { Ok(x.sqrt()) };
/// assert_eq!(zymase::try_value_and_grad(root, &4.0), Ok((2.0, 0.25)));
/// assert_eq!(zymase::try_value_and_grad(root, &-4.0), Err("negative"));
/// ```
///
/// # Errors
/// Whatever `f` returns.
#[inline]
#[track_caller]
pub fn try_value_and_grad<X: Argument + ?Sized, R: Loss, E>(
    f: impl FnOnce(&X) -> Result<R, E>,
    x: &X,
) -> Result<(R, X::Gradient), E> {
    let mut gradient = x.zeros_like();
    let evaluate = |x: &X| {
        let watch = Watch::begin();
        f(x).map(|result| seeded(watch, result))
    };
    let value = accumulate(evaluate, x, &mut gradient)?;
    Ok((value, gradient))
}

/// Returns `f(x)` and **adds** its gradient to `dx`.
///
/// This is the form for a training loop: elements that `f` does not read cost nothing. Make `dx` with
/// [`zeros_like`](crate::zeros_like), and reset it with [`set_zero`](crate::set_zero). An array in `dx` may have any
/// layout, but one that differs from `x`'s costs a temporary.
///
/// ```
/// let x = vec![1.0, 2.0, 3.0];
/// let mut dx = zymase::zeros_like(&x);
/// for index in [2, 0, 2] {
///     zymase::grad_into(|x| x[index] * x[index], &x, &mut dx);
/// }
/// assert_eq!(dx, [2.0, 0.0, 12.0]);
/// ```
///
/// # Panics
/// If a shape or variant of `dx` differs from `x`'s, naming the field, before anything is written. After a panic in
/// `f`, the floats of `dx` are unspecified.
#[inline]
#[track_caller]
pub fn grad_into<X, R, G>(f: impl FnOnce(&X) -> R, x: &X, dx: &mut G) -> R
where
    X: Argument + ?Sized,
    R: Loss,
    G: Accumulator<X> + ?Sized,
{
    accumulate(|x: &X| seeded(Watch::begin(), f(x)), x, dx)
}

/// The gradient in buffers that hold nothing but floats, which keeps an enclosing derivative on the fast path even
/// when `x` has floats beside pointers.
///
/// # Safety
/// `runs` come from pairing `x`.
#[inline]
pub(crate) unsafe fn gradient_by_runs<X: Argument + ?Sized, R: Loss>(
    f: impl FnOnce(&X) -> R,
    x: &X,
    runs: &[Entry],
) -> Batch<1> {
    let adjoints = Batch::zeros(runs);
    unsafe { vary::<Reverse<1>, X, R>(|x: &X| seeded(Watch::begin(), f(x)), x, adjoints.entries()) };
    adjoints
}

#[inline]
fn seeded<R: Loss>(watch: Watch, result: R) -> R {
    result.loss_value().seed(watch.seed());
    result
}

/// `y = f(x)`, and `dy` times the Jacobian of `f`, shaped like `x`.
///
/// ```
/// let powers = |&x: &f64| [x, x * x];
/// assert_eq!(zymase::vjp(powers, &3.0, &[1.0, 10.0]), ([3.0, 9.0], 61.0));
/// ```
///
/// # Panics
/// If a shape or variant of `dy` differs from `y`'s, naming the field.
#[inline]
#[track_caller]
pub fn vjp<X, Y>(f: impl FnOnce(&X) -> Y, x: &X, dy: &Y) -> (Y, X::Gradient)
where
    X: Argument + ?Sized,
    Y: Differentiable<Gradient = Y>,
{
    if const { is_small_and_flat::<Y>() } {
        let seeded = |x: &X| {
            // SAFETY: it is nothing but floats, and the copy is never dropped.
            let (dy, y) = (ManuallyDrop::new(unsafe { ptr::read(dy) }), f(x));
            seed_all(&y, &dy);
            y
        };
        return pull_back(seeded, x, |_| {});
    }
    pull_back(f, x, |y| seed_all(y, dy))
}

/// The seeds of such a result are read before `f` runs, so that its loops can be reversed at once.
const fn is_small_and_flat<Y: Differentiable>() -> bool {
    Y::CONTENT.is_flat() && size_of::<Y>() <= 256
}

/// [`vjp`] with `dy` computed from `y`. `seed` itself is not differentiated.
///
/// ```
/// // The slope of half the squared distance from [1, 1].
/// let (_, slope) = zymase::vjp_with(|&x: &f64| [x, x * x], &3.0, |y| [y[0] - 1.0, y[1] - 1.0]);
/// assert_eq!(slope, 50.0);
/// ```
///
/// # Panics
/// As for [`vjp`].
#[inline]
#[track_caller]
pub fn vjp_with<X, Y>(f: impl FnOnce(&X) -> Y, x: &X, seed: impl FnOnce(&Y) -> Y) -> (Y, X::Gradient)
where
    X: Argument + ?Sized,
    Y: Differentiable<Gradient = Y>,
{
    pull_back(f, x, |y| seed_all(y, &seed(y)))
}

/// `f(x)`, and the adjoint of `x` once `seed` has given the result its own.
#[inline]
#[track_caller]
fn pull_back<X: Argument + ?Sized, Y: Owned>(
    f: impl FnOnce(&X) -> Y,
    x: &X,
    seed: impl FnOnce(&Y),
) -> (Y, X::Gradient) {
    let mut gradient = x.zeros_like();
    let evaluate = |x: &X| {
        let y = f(x);
        seed(&y);
        y
    };
    let y = with_room_if!(Y::MAY_BE_DEEP, accumulate(evaluate, x, &mut gradient));
    (y, gradient)
}

/// [`vjp`] for `N` seeds, from 1 to 64, which share one run of `f` and one reverse sweep.
///
/// ```
/// let f = |x: &[f64; 2]| [x[0] * x[1], x[1]];
/// let (y, rows) = zymase::vjp_batch(f, &[2.0, 5.0], [&[1.0, 0.0], &[0.0, 1.0]]);
/// assert_eq!((y, rows), ([10.0, 5.0], [[5.0, 2.0], [0.0, 1.0]]));
/// ```
///
/// # Panics
/// As for [`vjp`].
#[inline]
#[track_caller]
pub fn vjp_batch<X: Argument + ?Sized, Y: Owned, const N: usize>(
    f: impl FnOnce(&X) -> Y,
    x: &X,
    dy: [&Y; N],
) -> (Y, [X::Gradient; N]) {
    let mut gradients = array::from_fn(|_| x.zeros_like());
    let adjoints = Batch::<N>::zeros(&gradient_pairing(x, &mut gradients[0]).entries);
    let evaluate = |x: &X| {
        let (early, y) = (const { is_small_and_flat::<Y>() }.then(|| flat_weights(dy)), f(x));
        let mut weights = early
            .map_or_else(|| weights(&y, dy), Ok)
            .unwrap_or_else(|Mismatch { direction, stop }| stop.raise(MISMATCH, &format!("dy[{direction}]")));
        // SAFETY: the weights are returned from the request, so they outlive it.
        unsafe { mark(&y, weights.as_mut_ptr(), weights.len()) };
        (y, weights)
    };
    // SAFETY: the batch was made from `x`.
    let (y, _) = unsafe { with_room_if!(Y::MAY_BE_DEEP, vary::<Reverse<N>, X, _>(evaluate, x, adjoints.entries())) };
    // SAFETY: the gradients are not touched while their pairings are in use.
    unsafe { adjoints.add_to(gradients.each_mut().map(|gradient| gradient_pairing(x, gradient))) };
    (y, gradients)
}

#[inline]
pub(crate) fn seed_all<Y: Differentiable<Gradient = Y>>(y: &Y, dy: &Y) {
    struct Seeds<'a>(slice::Iter<'a, f64>);
    impl Reader for Seeds<'_> {
        #[inline]
        fn read<T: Float>(&mut self, value: T) {
            if let Some(&weight) = self.0.next() {
                value.seed(weight);
            }
        }
    }
    if const { Y::CONTENT.is_f32() } {
        seed_flat::<Y, f32>(y, dy);
    } else if const { Y::CONTENT.is_flat() } {
        seed_flat::<Y, f64>(y, dy);
    } else {
        let weights = weights(y, [dy]).unwrap_or_else(|mismatch| mismatch.stop.raise(MISMATCH, "dy"));
        y.for_each_float(&mut Seeds(weights.as_flattened().iter()));
    }
}

#[inline]
fn seed_flat<Y, T: Float>(y: &Y, dy: &Y) {
    let (y, dy) = (ptr::from_ref(y).cast::<T>(), ptr::from_ref(dy).cast::<T>());
    for index in 0..size_of::<Y>() / size_of::<T>() {
        // SAFETY: a flat `Y` is nothing but `T`s.
        unsafe { (*y.add(index)).seed((*dy.add(index)).widen()) }
    }
}
