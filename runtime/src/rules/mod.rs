//! Derivatives that the user writes.

pub mod call;
mod closures;
pub mod flat;
pub mod irregular;
pub mod kept;
pub mod returned;
pub mod state;
mod transpose;

use self::call::Call;
use self::kept::Copied;
use self::returned::Returned;
use crate::calls::constants::stop_gradient;
use crate::values::differentiable::Differentiable;

/// Returns `f(x)`, whose derivative is `reverse(x, y, dy)` and not that of `f`'s code.
///
/// This is [`#[rule]`](macro@crate::rule) for a closure. The rule gets an owned copy of `x`, the result `y` and its
/// adjoint, and returns the adjoint of `x`. Forward mode calls it once for each float of `y`.
///
/// ```
/// let reversed = |x: f64| zymase::with_reverse_rule(|&x| x, &x, |_, _, dy| -dy);
/// assert_eq!(zymase::value_and_grad(|&x: &f64| 5.0 * reversed(x), &2.0), (10.0, -5.0));
/// ```
///
/// A signature that does not fit is a compile error, here and in the attribute:
///
/// ```compile_fail
/// #[zymase::rule(reverse = slope)]
/// fn area(width: f64, height: f64) -> f64 {
///     width * height
/// }
///
/// fn slope(_width: &f64, height: &f64, _y: &f64, dy: &f64) -> f64 {
///     height * dy
/// }
/// ```
///
/// # Panics
/// When the rule runs, if a shape or variant of its result differs from `x`'s. In forward mode, if the rule is not
/// linear in the adjoint.
#[inline]
#[track_caller]
pub fn with_reverse_rule<X, Y, R>(f: impl FnOnce(&X) -> Y, x: &X, reverse: R) -> Y
where
    X: Differentiable<Gradient: 'static> + ?Sized,
    Y: Returned,
    R: Fn(&X::Gradient, &Y::Value, &Y::Value) -> X::Gradient + Clone + 'static,
{
    Call::begin(x).with_reverse(Some(Copied(reverse)), f(stop_gradient(x)), |Copied(rule), x, y, dy| rule(x, y, dy))
}

/// Returns `f(x)`, whose tangent is `forward(x, y, dx)`. Reverse mode calls it once for each float of `x`.
///
/// ```
/// let rounded = |x: f64| zymase::with_forward_rule(|x: &f64| x.round(), &x, |_, _, &dx| dx);
/// assert_eq!(zymase::jvp(|&x: &f64| rounded(x * x), &1.5, &1.0), (2.0, 3.0));
/// ```
///
/// # Panics
/// When the rule runs, if a shape or variant of its result differs from `y`'s. In reverse mode, if the rule is not
/// linear in the tangent.
#[inline]
#[track_caller]
pub fn with_forward_rule<X, Y, F>(f: impl FnOnce(&X) -> Y, x: &X, forward: F) -> Y
where
    X: Differentiable<Gradient: 'static> + ?Sized,
    Y: Returned,
    F: Fn(&X::Gradient, &Y::Value, &X::Gradient) -> Y::Value + Clone + 'static,
{
    Call::begin(x).with_forward(Some(Copied(forward)), f(stop_gradient(x)), |Copied(rule), x, y, dx| rule(x, y, dx))
}

/// [`with_forward_rule`] and [`with_reverse_rule`] together, so that each mode calls its own rule once.
///
/// ```
/// let rounded = |x: &f64| zymase::with_rules(|x| x.round(), x, |_, _, &dx| dx, |_, _, &dy| dy);
/// assert_eq!(zymase::value_and_grad(rounded, &1.7), (2.0, 1.0));
/// ```
#[inline]
pub fn with_rules<X, Y, F, R>(f: impl FnOnce(&X) -> Y, x: &X, forward: F, reverse: R) -> Y
where
    X: Differentiable<Gradient: 'static> + ?Sized,
    Y: Returned,
    F: Fn(&X::Gradient, &Y::Value, &X::Gradient) -> Y::Value + Clone + 'static,
    R: Fn(&X::Gradient, &Y::Value, &Y::Value) -> X::Gradient + Clone + 'static,
{
    Call::begin(x).with_both(
        Some(Copied((forward, reverse))),
        f(stop_gradient(x)),
        |Copied(rules), x, y, dx| rules.0(x, y, dx),
        |Copied(rules), x, y, dy| rules.1(x, y, dy),
    )
}
