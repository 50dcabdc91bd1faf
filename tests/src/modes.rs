//! Stand-ins for the reverse-mode functions that also run forward mode, so that each case tests both.
//!
//! The two must agree by an inner product: ⟨dy, J dx⟩ = ⟨Jᵀ dy, dx⟩ to rounding error.

use std::borrow::Borrow;

use zymase::{
    Accumulator, Argument, Differentiable, Float, Loss, Owned, jvp, jvp_batch, set_flat, to_flat, zeros_like,
};

use crate::bits;

/// The tolerance, in units of the narrowest float's rounding error.
const ROUNDINGS: f64 = 256.0;

/// Building every case twice is slow, so CI's dev run leaves forward mode to `tests/modes/` and the random programs.
const REVERSE_ONLY: bool = option_env!("ZYMASE_TEST_REVERSE_ONLY").is_some();

/// A value shaped like `x` whose floats are all different, of both signs, and exact in `f32`.
pub fn direction<X: Differentiable + ?Sized>(x: &X) -> X::Gradient {
    let mut direction = zeros_like(x);
    let float = |index: usize| f64::from((index as f32 * 2.4 + 0.9).sin() * 1.5);
    set_flat(&mut direction, &(0..to_flat(x).len()).map(float).collect::<Vec<_>>());
    direction
}

/// [`zymase::grad`], checked against forward mode. `f` may run twice.
#[track_caller]
pub fn grad<X: Argument<Gradient: Borrow<X>> + ?Sized, T: Float>(f: impl FnMut(&X) -> T, x: &X) -> X::Gradient {
    value_and_grad(f, x).1
}

/// [`zymase::value_and_grad`], checked against forward mode.
#[track_caller]
pub fn value_and_grad<X: Argument<Gradient: Borrow<X>> + ?Sized, T: Float>(
    f: impl FnMut(&X) -> T,
    x: &X,
) -> (T, X::Gradient) {
    value_and_grad_along(f, x, direction(x).borrow())
}

/// [`grad`] for a borrowed form, whose direction only the caller can make.
#[track_caller]
pub fn grad_along<X: Argument + ?Sized, T: Float>(f: impl FnMut(&X) -> T, x: &X, dx: &X) -> X::Gradient {
    value_and_grad_along(f, x, dx).1
}

/// [`value_and_grad`] for a borrowed form.
#[track_caller]
pub fn value_and_grad_along<X: Argument + ?Sized, T: Float>(f: impl FnMut(&X) -> T, x: &X, dx: &X) -> (T, X::Gradient) {
    both(f, x, dx, 0.0)
}

/// [`value_and_grad`] for a loss that rounds more than its argument shows: through `f32`, or over very many steps.
#[track_caller]
pub fn value_and_grad_within<X: Argument<Gradient: Borrow<X>> + ?Sized, T: Float>(
    f: impl FnMut(&X) -> T,
    x: &X,
    tolerance: f64,
) -> (T, X::Gradient) {
    both(f, x, direction(x).borrow(), tolerance)
}

#[track_caller]
fn both<X: Argument + ?Sized, T: Float>(mut f: impl FnMut(&X) -> T, x: &X, dx: &X, tolerance: f64) -> (T, X::Gradient) {
    let (value, gradient) = zymase::value_and_grad(&mut f, x);
    if const { REVERSE_ONLY } {
        return (value, gradient);
    }
    let before = bits(dx);
    let (forward_value, slope) = jvp(f, x, dx);
    assert_eq!(bits(dx), before, "forward mode wrote to its direction");
    let tolerance = tolerance.max(rounding(x)).max(rounding(&value));
    compare(
        [&value, &forward_value].map(to_flat),
        [to_flat(&slope), vec![1.0]],
        [to_flat(&gradient), to_flat(dx)],
        tolerance,
    );
    (value, gradient)
}

/// [`zymase::grad_into`], and then the check of [`grad`].
#[track_caller]
pub fn grad_into<X, T: Float, G>(mut f: impl FnMut(&X) -> T, x: &X, dx: &mut G) -> T
where
    X: Argument<Gradient: Borrow<X>> + ?Sized,
    G: Accumulator<X> + ?Sized,
{
    let value = zymase::grad_into(&mut f, x, dx);
    grad(f, x);
    value
}

/// [`zymase::vjp`], checked against forward mode.
#[track_caller]
pub fn vjp<X: Argument<Gradient: Borrow<X>> + ?Sized, Y: Owned>(
    mut f: impl FnMut(&X) -> Y,
    x: &X,
    dy: &Y,
) -> (Y, X::Gradient) {
    let ((y, gradient), dx) = (zymase::vjp(&mut f, x, dy), direction(x));
    let (forward_y, tangent) = jvp(f, x, dx.borrow());
    let (forward, reverse) = ([&tangent, dy].map(to_flat), [&gradient, &dx].map(to_flat));
    compare([&y, &forward_y].map(to_flat), forward, reverse, rounding(x).max(rounding(&y)));
    (y, gradient)
}

/// Compares the two modes' values, and their inner products relative to the sum of the terms' sizes.
#[track_caller]
fn compare(values: [Vec<f64>; 2], forward: [Vec<f64>; 2], reverse: [Vec<f64>; 2], tolerance: f64) {
    let agree = |a: f64, b: f64, size: f64| {
        a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= tolerance * size && size.is_finite()
    };
    let [a, b] = &values;
    assert!(
        a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| agree(a, b, a.abs())),
        "the values differ: {values:?}"
    );
    let [(forward, size), (reverse, other_size)] = [forward, reverse].map(|[slopes, weights]| {
        let terms = slopes.into_iter().zip(weights).filter(|&(_, weight)| weight != 0.0).map(|(a, b)| a * b);
        terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()))
    });
    // The floor is for gradients that cancel to nothing.
    let size = size.max(other_size).max(1e-2);
    assert!(agree(forward, reverse, size), "forward mode gives {forward:e}, but reverse mode {reverse:e}");
}

/// The tolerance that fits the narrowest float in `value`.
fn rounding<X: Differentiable + ?Sized>(value: &X) -> f64 {
    let mut tenths = zeros_like(value);
    set_flat(&mut tenths, &vec![0.1; to_flat(value).len()]);
    ROUNDINGS * if to_flat(&tenths).iter().all(|&tenth| tenth == 0.1) { f64::EPSILON } else { f32::EPSILON.into() }
}

/// For a loss with effects, which cannot be run a second time to check the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Reverse,
    Forward,
}

impl Mode {
    pub const BOTH: [Self; 2] = [Self::Reverse, Self::Forward];

    /// The gradient, from one run of `f` in this mode. `x` holds at most three floats.
    #[track_caller]
    pub fn grad<X: Argument<Gradient: Borrow<X>> + ?Sized, R: Loss>(
        self,
        f: impl FnOnce(&X) -> R,
        x: &X,
    ) -> X::Gradient {
        if self == Self::Reverse {
            return zymase::grad(f, x);
        }
        let count = to_flat(x).len();
        let shaped = |flat: &[f64]| {
            let mut value = zeros_like(x);
            set_flat(&mut value, &flat[..count]);
            value
        };
        let axes = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(|axis| shaped(&axis));
        shaped(&to_flat(&jvp_batch(|x: &X| f(x).loss_value(), x, axes.each_ref().map(Borrow::borrow)).1))
    }
}
