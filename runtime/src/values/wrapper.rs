//! The safe way to differentiate a type whose floats are in private fields of another crate.

use std::mem::MaybeUninit;
use std::ptr;

use super::differentiable::{Differentiable, Owned};
use super::pairing::{self, Entry, Pairing, Shadows};
use super::walk::{Stop, Walk};
use super::witness::copy_bits;

/// Says where the floats of a type marked `#[zymase(wrapper)]` are. The rest of the type is constant.
///
/// ```
/// # mod geometry {
/// #     #[derive(Clone)]
/// #     pub struct Point([f64; 2]);
/// #     impl Point {
/// #         pub fn new(x: f64, y: f64) -> Self { Self([x, y]) }
/// #         pub fn coordinates(&self) -> &[f64; 2] { &self.0 }
/// #         pub fn coordinates_mut(&mut self) -> &mut [f64; 2] { &mut self.0 }
/// #     }
/// # }
/// #[derive(Clone, zymase::Differentiable)]
/// #[zymase(wrapper)]
/// struct Position(geometry::Point);
///
/// impl zymase::Wrapper for Position {
///     type Inner = [f64; 2];
///
///     fn inner(&self) -> &[f64; 2] {
///         self.0.coordinates()
///     }
///
///     fn inner_mut(&mut self) -> &mut [f64; 2] {
///         self.0.coordinates_mut()
///     }
/// }
///
/// assert_eq!(zymase::to_flat(&Position(geometry::Point::new(3.0, 4.0))), [3.0, 4.0]);
/// ```
pub trait Wrapper: Clone {
    /// The part that varies: floats, a `Vec` or `Box` of floats, an `Array` with a fixed number of axes, or a struct of
    /// those. Anything more deeply nested is a compile error.
    type Inner: Owned;

    /// The part that varies. It must be a field of `self`, at any depth, and not behind a pointer; taking a gradient
    /// panics otherwise.
    fn inner(&self) -> &Self::Inner;

    /// The same part as [`inner`](Self::inner).
    fn inner_mut(&mut self) -> &mut Self::Inner;
}

/// A clone of `x` with its inner part zeroed.
pub fn zeros_like<W: Wrapper>(x: &W) -> W {
    let mut zeros = x.clone();
    *zeros.inner_mut() = x.inner().zeros_like();
    zeros
}

/// Records the inner part's offset, and then pairs it.
#[inline]
pub fn pair<W: Wrapper>(x: &W, gradient: &mut W, pairing: &mut Pairing) -> Walk {
    pairing::pair(locate_inner(x, pairing)?, gradient.inner_mut(), pairing)
}

/// The same as [`pair`], for a direction.
#[inline]
pub fn pair_direction<W: Wrapper>(x: &W, direction: &W, pairing: &mut Pairing) -> Walk {
    pairing::pair_direction(locate_inner(x, pairing)?, direction.inner(), pairing)
}

#[inline]
fn locate_inner<'a, W: Wrapper>(x: &'a W, pairing: &mut Pairing) -> Result<&'a W::Inner, Stop> {
    let inner = x.inner();
    let origin = offset(x, inner);
    if origin.checked_add(size_of::<W::Inner>()).is_none_or(|end| end > size_of::<W>()) {
        return Err(Stop::new("`Wrapper::inner` must return a field of the value, not something behind a pointer"));
    }
    pairing.entries.push(Entry { origin, ..Entry::EMPTY });
    Ok(inner)
}

/// A copy of `x` with its inner part replaced by a witness.
///
/// # Safety
/// The next entries of `shadows` come from pairing `x`.
#[inline]
pub unsafe fn witness<W: Wrapper>(x: &W, shadows: &mut Shadows) -> MaybeUninit<W> {
    // Releasing would have to trust `inner` to find the same field again.
    const { assert!(!W::Inner::WITNESS_ALLOCATES, "this type is too deeply nested to be a `Wrapper::Inner`") };
    let inner = x.inner();
    // The pass needs the offset as a constant, so it is computed again here and only compared with the pairing's.
    let origin = offset(x, inner);
    assert!(origin == unsafe { shadows.take() }.origin, "`Wrapper::inner` must return the same field every time");
    let mut copy = copy_bits(x);
    unsafe {
        let place = copy.as_mut_ptr().byte_add(origin).cast::<MaybeUninit<W::Inner>>();
        place.write(super::witness::witness(inner, shadows));
    }
    copy
}

#[inline]
fn offset<W, I>(whole: &W, part: &I) -> usize {
    ptr::from_ref(part).addr().wrapping_sub(ptr::from_ref(whole).addr())
}
