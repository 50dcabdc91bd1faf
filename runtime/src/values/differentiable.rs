//! The trait for values that a derivative can be taken with respect to.

use std::mem::MaybeUninit;

use super::content::Content;
use super::pairing::{Pairing, Shadows};
use super::referents::Referents;
use super::walk::{Reader, Visitor, Walk};

/// A value whose floats can vary.
///
/// It covers `f32`, `f64`, [`Complex`](crate::Complex), arrays, slices, tuples, references, `Vec`, `Box`, `Rc`, `Arc`,
/// `Option`, `HashMap`, `BTreeMap`, ndarray's arrays and views, and nalgebra's owned types. Integers, `bool`, `char`,
/// strings and `fn` pointers are not differentiated. A new gradient holds a copy of them, and those in your own
/// gradient are never read or written.
///
/// Implement it with [the derive](macro@crate::Differentiable), or through [`Wrapper`](crate::Wrapper) when the floats
/// are in a type of another crate.
///
/// ```
/// let (scale, point) = (2.0_f64, [3.0_f64]);
/// let gradient = zymase::grad(|(scale, point)| *scale * point[0], &(&scale, &point));
/// assert_eq!(gradient, (3.0, [2.0]));
/// ```
///
/// # Safety
/// The hidden items describe memory layout to generated code, and change with the version. Only the derive may write
/// them.
#[diagnostic::on_unimplemented(
    note = "add `#[derive(zymase::Differentiable)]` to the type, or `#[zymase(skip)]` to a field that should not vary"
)]
pub unsafe trait Differentiable {
    /// The owned type of the same shape: a `Vec` for a slice, an `Array` for a view, `(A, B)` for `(&A, &B)`, and
    /// otherwise `Self`.
    type Gradient: Owned;

    /// Types that point to their elements say `Mixed` without looking at them, or recursive types would never resolve.
    #[doc(hidden)]
    const CONTENT: Content;

    /// Whether `release` has anything to do.
    #[doc(hidden)]
    const WITNESS_ALLOCATES: bool;

    /// Whether it is or holds a derived type that points to more than floats. Every recursive type is such a type.
    #[doc(hidden)]
    const HOLDS_NODES: bool = false;

    /// Whether it is or holds a derived type whose fields hold nodes. This errs towards true, since a constant that
    /// followed the fields all the way would never resolve.
    #[doc(hidden)]
    const MAY_BE_DEEP: bool = false;

    #[doc(hidden)]
    fn zeros_like(&self) -> Self::Gradient;

    /// A borrowed form leaves `owned` with the referents, since its lifetime is the caller's to choose.
    #[doc(hidden)]
    fn from_owned(owned: Self::Gradient, referents: &mut Referents) -> Self
    where
        Self: Sized;

    /// Reads the floats in field order and then logical index order.
    #[doc(hidden)]
    fn for_each_float<R: Reader>(&self, reader: &mut R);

    /// Visits matching floats of at least one target and any number of sources.
    #[doc(hidden)]
    fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
        targets: [&mut Self; M],
        sources: [&Self; N],
        visitor: &mut V,
    ) -> Walk;

    /// Checks shapes, and records where adjoints go in the order that `witness` asks. Call it through `pairing::pair`.
    #[doc(hidden)]
    fn pair(&self, gradient: &mut Self::Gradient, pairing: &mut Pairing) -> Walk;

    /// The same as `pair`, for tangents that are only read. Call it through `pairing::pair_direction`.
    #[doc(hidden)]
    fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk;

    /// A value laid out like `self` whose floats vary. It must never be dropped. Call it through `witness::witness`.
    ///
    /// # Safety
    /// The next entries of `shadows` come from pairing `self`.
    #[doc(hidden)]
    unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self>
    where
        Self: Sized;

    /// Frees what `witness` allocated. Call it through `witness::release`.
    ///
    /// # Safety
    /// `self` is a witness, and is not used again.
    #[doc(hidden)]
    #[inline]
    unsafe fn release(&mut self)
    where
        Self: Sized,
    {
    }
}

/// A [`Differentiable`] type that is its own gradient type, as the elements of a container must be.
///
/// ```
/// fn halve<X: zymase::Owned>(mut x: X) -> X {
///     zymase::zip_mut([&mut x], [], |[float], []| *float /= 2.0);
///     x
/// }
///
/// assert_eq!(halve((3.0_f32, Some(5.0_f64))), (1.5, Some(2.5)));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an owned differentiable type",
    note = "add `#[derive(zymase::Differentiable)]` to the type, or use an owned value in place of a reference or view"
)]
pub trait Owned: Differentiable<Gradient = Self> + Sized {}

impl<T: Differentiable<Gradient = T>> Owned for T {}
