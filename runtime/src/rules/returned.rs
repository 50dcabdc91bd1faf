//! What a function with a rule may return.

use crate::values::differentiable::Owned;

/// The result of a function that has a [rule](macro@crate::rule): an [`Owned`] value, or a `Result` of one.
///
/// The rule is given what is in the `Ok`. It is not called for an `Err`, which may have any type and is a constant.
///
/// ```
/// let root = |x: &f64| {
///     let checked = |&x: &f64| if x < 0.0 { Err("negative") } else { Ok(x.sqrt()) };
///     zymase::with_reverse_rule(checked, x, |_, y, dy| dy / (2.0 * y)).unwrap_or(0.0)
/// };
/// assert_eq!([4.0, -4.0].map(|x| zymase::grad(root, &x)), [0.25, 0.0]);
/// ```
#[diagnostic::on_unimplemented(
    message = "a function with a rule cannot return `{Self}`",
    note = "return an owned differentiable value or a `Result` of one, or name conversions with `convert(return = ...)`"
)]
pub trait Returned: Sized {
    /// What the rule is given.
    type Value: Owned + 'static;

    #[doc(hidden)]
    fn map_value(self, change: impl FnOnce(Self::Value) -> Self::Value) -> Self;
}

impl<Y: Owned + 'static> Returned for Y {
    type Value = Y;

    #[inline]
    fn map_value(self, change: impl FnOnce(Y) -> Y) -> Y {
        change(self)
    }
}

impl<Y: Owned + 'static, E> Returned for Result<Y, E> {
    type Value = Y;

    #[inline]
    fn map_value(self, change: impl FnOnce(Y) -> Y) -> Self {
        self.map(change)
    }
}
