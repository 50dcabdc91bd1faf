//! Gives a library's floats the derivatives of our formulas, which are all in `f64`.

use super::IS_TESTED;
use super::attach::Finish;
pub use super::rules::Lack;
use core::any::type_name;

unsafe extern "C" {
    /// `value`, with the derivative of `formula`.
    #[link_name = "zymase.math.zymase_value_of.f64"]
    pub safe fn value_of(value: f64, formula: f64) -> f64;
    #[link_name = "zymase.math.zymase_undefined.f64"]
    safe fn undefined(value: f64, when: f64, lack: f64) -> f64;
    #[link_name = "zymase.math.zymase_activity.f64"]
    safe fn activity(known: f64, subject: f64) -> f64;
    safe fn __zymase_levels(count: usize) -> usize;

    // The crate may have no `std`, and linking that would change which methods its own code calls.
    pub safe fn acos(x: f64) -> f64;
    pub safe fn atan2(y: f64, x: f64) -> f64;
    pub safe fn cos(x: f64) -> f64;
    pub safe fn erf(x: f64) -> f64;
    pub safe fn erfc(x: f64) -> f64;
    pub safe fn exp(x: f64) -> f64;
    pub safe fn hypot(x: f64, y: f64) -> f64;
    pub safe fn lgamma(x: f64) -> f64;
    pub safe fn log(x: f64) -> f64;
    pub safe fn log1p(x: f64) -> f64;
    pub safe fn sin(x: f64) -> f64;
    pub safe fn sqrt(x: f64) -> f64;
    pub safe fn tgamma(x: f64) -> f64;
}

#[inline(always)]
pub fn constant(x: f64) -> f64 {
    value_of(x, 0.0)
}

/// Zero, with the derivative of `x`.
#[inline(always)]
pub fn movement(x: f64) -> f64 {
    value_of(0.0, x)
}

/// The library's `value`, with the derivative of a `formula` for the same number.
#[inline(always)]
pub fn follow(value: f64, formula: f64) -> f64 {
    let differs = !IS_TESTED && (value - formula).abs() > 1e-3 * (1.0 + value.abs());
    value_of(value, if IS_TESTED { formula } else { undefined_if(differs, formula, Lack::OtherValue) })
}

/// `x`. If the condition holds and `x` varies, it is an error for a result to depend on it.
#[inline(always)]
pub fn undefined_if(condition: bool, x: f64, lack: Lack) -> f64 {
    undefined(x, f64::from(u8::from(condition)), f64::from(lack as u8))
}

/// It is an error if `x` moves with the argument. This is for a shortcut that leaves no float to give a derivative to.
#[inline]
pub fn forbid_moving(x: f64) {
    _ = core::hint::black_box(x == constant(x));
}

/// Whether the pass finds that `x` may vary, and may reach a result.
#[inline(always)]
pub fn is_active(x: f64) -> bool {
    activity(0.0, x) != 0.0
}

/// How many derivatives are being taken. Each step of Newton's method from a solution makes one more of them right, even
/// with a constant slope.
#[inline(always)]
pub fn levels() -> usize {
    __zymase_levels(0)
}

/// The root of `residual` that lies at `root`, where the residual has this `slope`.
#[inline(always)]
pub fn implicit(root: f64, slope: f64, residual: impl Fn(f64) -> f64) -> f64 {
    let (root, slope) = (constant(root), constant(slope));
    let mut x = root;
    // A root of zero may be the end of a range. Elsewhere a slope that has left the range must show as NaN.
    if root.is_finite() && (root != 0.0 || slope.is_normal()) {
        for _ in 0..levels() {
            x = value_of(root, x - residual(x) / if slope.is_normal() { slope } else { f64::NAN });
        }
    }
    x
}

#[inline(always)]
fn is<T, F>() -> bool {
    size_of::<T>() == size_of::<F>() && matches!(type_name::<T>(), "f32" | "f64")
}

/// `None` unless `T` is `f32` or `f64`. Complex numbers, SIMD and dual numbers get no rules.
#[inline(always)]
pub fn epsilon<T>() -> Option<f64> {
    if is::<T, f64>() { Some(f64::EPSILON) } else { is::<T, f32>().then_some(f32::EPSILON.into()) }
}

/// `T` has an [`epsilon`].
#[inline(always)]
pub fn wide<T>(x: &T) -> f64 {
    let x = &raw const *x;
    // SAFETY: each cast is to the type that `x` has.
    unsafe {
        if is::<T, f64>() {
            *x.cast::<f64>()
        } else if is::<T, f32>() {
            f64::from(*x.cast::<f32>())
        } else {
            f64::NAN
        }
    }
}

/// It does nothing unless `T` has an [`epsilon`].
#[inline(always)]
pub fn set<T>(x: &mut T, value: f64) {
    let x = &raw mut *x;
    // SAFETY: each cast is to the type that `x` has.
    unsafe {
        if is::<T, f64>() {
            *x.cast() = value;
        } else if is::<T, f32>() {
            *x.cast() = value as f32;
        }
    }
}

/// Gives `x` the derivative of `formula`.
#[inline(always)]
pub fn follow_in<T>(x: &mut T, formula: f64) {
    set(x, follow(wide(x), formula));
}

/// A rule that is a formula for each float of the result.
pub struct Formula<const N: usize>(pub [f64; N]);

pub trait Floats {
    fn follow(&mut self, formula: &[f64]);
}

impl<R: Floats, const N: usize> Finish<R> for Formula<N> {
    #[inline(always)]
    fn finish(self, mut value: R, _: ()) -> R {
        value.follow(&self.0);
        value
    }
}

impl<R: Floats> Floats for Option<R> {
    #[inline(always)]
    fn follow(&mut self, formula: &[f64]) {
        if let Some(value) = self {
            value.follow(formula);
        }
    }
}

impl<T> Floats for [T] {
    #[inline(always)]
    fn follow(&mut self, formula: &[f64]) {
        for index in 0..formula.len() {
            follow_in(&mut self[index], formula[index]);
        }
    }
}

/// A rule for a function whose result is one float. The formula is computed only once the body has accepted the operands.
#[inline(always)]
pub fn scalar<T, F: FnOnce() -> f64>(formula: F) -> Option<impl FnOnce(T) -> T> {
    Some(move |mut value: T| {
        follow_in(&mut value, formula());
        value
    })
}
