//! Forward mode: Jacobian-vector and Hessian-vector products.

use std::borrow::BorrowMut;
use std::mem::MaybeUninit;
use std::slice;

use super::batch::{Batch, Mismatch};
use super::outputs::{Recorder, mark_tangents};
use super::reverse::{grad, gradient_by_runs};
use super::vary::{gradient_pairing, vary};
use crate::calls::request::Forward;
use crate::calls::stack::with_room_if;
use crate::values::argument::Argument;
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::float::{Float, Loss};
use crate::values::pairing::{Entry, Pairing, pair_direction};
use crate::values::walk::{Visitor, Walk, same_shapes};

const MISMATCH: &str = "the direction does not match the argument";

/// `y = f(x)`, and the Jacobian of `f` times `dx`, shaped like `y`.
///
/// `f` runs exactly once and nothing is taped. `dx` is only read, and an array in it may have any layout.
///
/// ```
/// let polar = |&[radius, angle]: &[f64; 2]| [radius * angle.cos(), radius * angle.sin()];
/// assert_eq!(zymase::jvp(polar, &[2.0, 0.0], &[0.0, 1.0]), ([2.0, 0.0], [0.0, 2.0]));
/// ```
///
/// # Panics
/// If a shape or variant of `dx` differs from `x`'s, naming the field, before `f` runs.
#[inline]
#[track_caller]
pub fn jvp<X: Argument + ?Sized, Y: Owned>(f: impl FnOnce(&X) -> Y, x: &X, dx: &X) -> (Y, Y) {
    // SAFETY: `along` gives entries of `x`, one number wide.
    let (y, [dy]) = along(x, dx, "dx", |entries| unsafe { push_forward(f, x, entries) });
    (y, dy)
}

/// [`jvp`], with the floats of the result written to `y` and those of its tangent to `dy`.
///
/// The buffers have the result's type, or are slices for a `Vec` or an array, or `ArrayRef`s for an `Array`. They keep
/// their memory and layout, and only their floats are written.
///
/// ```
/// let (mut y, mut dy) = ([0.0; 4], [0.0; 4]);
/// let squares = |x: &[f64]| x.iter().map(|v| v * v).collect::<Vec<_>>();
/// zymase::jvp_into(squares, &[3.0, 4.0], &[1.0, 0.5], &mut y[2..], &mut dy[2..]);
/// assert_eq!((y, dy), ([0.0, 0.0, 9.0, 16.0], [0.0, 0.0, 6.0, 4.0]));
/// ```
///
/// # Panics
/// As for [`jvp`], and if a buffer's shape or variant differs from the result's, before either is written.
#[inline]
#[track_caller]
pub fn jvp_into<X, Y, B>(f: impl FnOnce(&X) -> Y, x: &X, dx: &X, y: &mut B, dy: &mut B)
where
    X: Argument + ?Sized,
    Y: Owned + BorrowMut<B>,
    B: Differentiable + ?Sized,
{
    struct Write<'a>(slice::Iter<'a, [f64; 1]>);
    impl Visitor<3, 0> for Write<'_> {
        const ORDERED: bool = true;

        #[inline]
        fn visit<T: Float>(&mut self, [value, y, dy]: [&mut T; 3], _: [&T; 0]) -> Walk {
            if let Some(&[tangent]) = self.0.next() {
                (*y, *dy) = (*value, T::narrow(tangent));
            }
            Ok(())
        }
    }
    let evaluate = |x: &X| {
        let mut value = f(x);
        // SAFETY: the request has one direction, and returns the tangents.
        let tangents = unsafe { mark_tangents::<B, 1>(value.borrow_mut()) };
        (value, tangents)
    };
    // SAFETY: `along` gives entries of `x`, one number wide.
    let (mut value, tangents) = along(x, dx, "dx", |entries| unsafe {
        with_room_if!(Y::MAY_BE_DEEP, vary::<Forward<1>, X, _>(evaluate, x, entries))
    });
    let value: &mut B = value.borrow_mut();
    for (name, buffer) in [("y", &*y), ("dy", &*dy)] {
        if let Err(stop) = same_shapes([&mut *value], [buffer]) {
            stop.raise("the buffer does not match the result", name);
        }
    }
    B::zip([value, y, dy], [], &mut Write(tangents.iter())).expect("the shapes were compared");
}

/// [`jvp`] along `N` directions, from 1 to 64, which share one run of `f` and are computed side by side.
///
/// ```
/// let (y, slopes) = zymase::jvp_batch(|x: &[f64; 2]| x[0] * x[1], &[2.0, 5.0], [&[1.0, 0.0], &[0.0, 1.0]]);
/// assert_eq!((y, slopes), (10.0, [5.0, 2.0]));
/// ```
///
/// # Panics
/// As for [`jvp`].
#[inline]
#[track_caller]
pub fn jvp_batch<X: Argument + ?Sized, Y: Owned, const N: usize>(
    f: impl FnOnce(&X) -> Y,
    x: &X,
    dx: [&X; N],
) -> (Y, [Y; N]) {
    match Batch::of_directions(x, dx) {
        // SAFETY: the batch was made from `x`.
        Ok(batch) => unsafe { push_forward(f, x, batch.entries()) },
        Err(Mismatch { direction, stop }) => stop.raise(MISMATCH, &format!("dx[{direction}]")),
    }
}

/// The Hessian of `f` at `x` times `v`, shaped like `x`: forward mode over reverse mode, from one run of `f`.
///
/// ```
/// assert_eq!(zymase::hvp(|x: &[f64; 2]| x[0] * x[0] * x[1], &[1.0, 2.0], &[1.0, 0.0]), [4.0, 2.0]);
/// ```
///
/// # Panics
/// If a shape or variant of `v` differs from `x`'s, naming the field, before `f` runs.
#[inline]
#[track_caller]
pub fn hvp<X: Argument + ?Sized, R: Loss>(f: impl FnOnce(&X) -> R, x: &X, v: &X) -> X::Gradient {
    if const { X::CONTENT.is_flat() } {
        // SAFETY: `along` gives entries of `x`, one number wide.
        let (_, [product]) = along(x, v, "v", |entries| unsafe { push_forward(|x: &X| grad(f, x), x, entries) });
        return product;
    }
    let mut product = x.zeros_like();
    let pairing = gradient_pairing(x, &mut product);
    let runs = pairing.entries.as_slice();
    // SAFETY: the runs are those of `x`, and `product` is not touched while its pairing is in use.
    unsafe {
        let evaluate = move |x: &X| gradient_by_runs(f, x, runs).mark_as_results(runs);
        along(x, v, "v", |entries| vary::<Forward<1>, X, ()>(evaluate, x, entries));
        pairing.finish();
    }
    product
}

/// Calls `run` with entries that give `x` the tangents in `direction`, which errors call `name`.
#[inline]
#[track_caller]
fn along<X: Argument + ?Sized, R>(x: &X, direction: &X, name: &str, run: impl FnOnce(&[Entry]) -> R) -> R {
    if const { X::CONTENT.is_flat() } {
        // Without a pairing, nesting has less to differentiate.
        return run(&[Entry::of_direction::<X, X>(direction)]);
    }
    let mut pairing = Pairing::default();
    if let Err(stop) = pair_direction(x, direction, &mut pairing) {
        stop.raise(MISMATCH, name);
    }
    // SAFETY: `direction` is still borrowed.
    unsafe { pairing.load() };
    run(&pairing.entries)
}

/// # Safety
/// `entries` come from pairing `x`, and point to live tangents that are `N` wide.
#[inline]
unsafe fn push_forward<X: Argument + ?Sized, Y: Owned, const N: usize>(
    f: impl FnOnce(&X) -> Y,
    x: &X,
    entries: &[Entry],
) -> (Y, [Y; N]) {
    let mut room = MaybeUninit::uninit();
    let recorder = &Recorder::new(&mut room);
    let evaluate = move |x: &X| {
        let y = f(x);
        (unsafe { recorder.mark(&y) }, y)
    };
    let (tangents, y) = unsafe { with_room_if!(Y::MAY_BE_DEEP, vary::<Forward<N>, X, _>(evaluate, x, entries)) };
    let dy = unsafe { recorder.split(&y, &tangents) };
    (y, dy)
}
