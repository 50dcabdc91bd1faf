//! Where the shadow of each float of an argument is: its tangent in forward mode, its adjoint in reverse mode.
//!
//! All checking and matching of `x` with `dx` happens here, outside the differentiated code, which only reads the
//! resulting list in order.

use std::ptr;

use smallvec::SmallVec;

use super::differentiable::Differentiable;
#[cfg(feature = "ndarray")]
use super::types::Scratch;
use super::walk::Walk;
#[cfg(feature = "cuda")]
use crate::calls::links::Links;

/// One run of floats of the argument.
///
/// Its shadows are laid out like the run. Each width has its own pointer, of which at most one is set, so that an
/// enclosing derivative sees typed memory.
#[derive(Clone, Copy)]
pub struct Entry {
    pub(crate) narrow: *mut f32,
    pub(crate) wide: *mut f64,
    pub(crate) floats: usize,
    /// For a strided array, the index in the run of its first logical element. For a wrapper, its content's offset.
    pub(crate) origin: usize,
}

impl Entry {
    pub(crate) const EMPTY: Self = Self { narrow: ptr::null_mut(), wide: ptr::null_mut(), floats: 0, origin: 0 };

    /// A run of `bytes` bytes of flat `T`s.
    #[inline]
    pub(crate) fn new<T: Differentiable + ?Sized>(shadow: *mut u8, bytes: usize) -> Self {
        if const { T::CONTENT.is_f32() } {
            Self { narrow: shadow.cast(), floats: bytes / size_of::<f32>(), ..Self::EMPTY }
        } else {
            Self { wide: shadow.cast(), floats: bytes / size_of::<f64>(), ..Self::EMPTY }
        }
    }

    #[inline]
    pub(crate) fn of_gradient<T: Differentiable + ?Sized, G: ?Sized>(gradient: &mut G) -> Self {
        let bytes = size_of_val(gradient);
        Self::new::<T>(ptr::from_mut(gradient).cast(), bytes)
    }

    /// Forward mode never writes through the pointer.
    #[inline]
    pub(crate) fn of_direction<T: Differentiable + ?Sized, D: ?Sized>(direction: &D) -> Self {
        Self::new::<T>(ptr::from_ref(direction).cast_mut().cast(), size_of_val(direction))
    }

    /// The start of the shadows of a run of `T`s.
    #[inline]
    pub(crate) fn shadow<T: Differentiable>(&self) -> *mut u8 {
        if const { T::CONTENT.is_f32() } { self.narrow.cast() } else { self.wide.cast() }
    }
}

/// Where the shadows of one argument are: its entries, in the order that its witness is built.
#[derive(Default)]
pub struct Pairing {
    pub(crate) entries: SmallVec<[Entry; 16]>,
    #[cfg(feature = "ndarray")]
    pub(crate) scratch: Scratch,
    #[cfg(feature = "cuda")]
    pub(crate) links: Links,
}

impl Pairing {
    /// Fetches the tangents that cannot be read where they are.
    ///
    /// # Safety
    /// The paired value is still borrowed.
    #[inline]
    pub(crate) unsafe fn load(&mut self) {
        #[cfg(feature = "ndarray")]
        unsafe {
            self.scratch.load();
        }
    }

    /// Moves the adjoints that could not go straight to the gradient.
    ///
    /// # Safety
    /// The paired gradient is still exclusively borrowed, and has not been touched except through the entries.
    #[inline]
    pub(crate) unsafe fn finish(self) {
        #[cfg(feature = "ndarray")]
        unsafe {
            self.scratch.add_to_gradient();
        }
    }
}

/// Pairs `x` with its gradient. A flat value takes one entry, whatever its fields are.
#[inline]
pub fn pair<T: Differentiable + ?Sized>(x: &T, gradient: &mut T::Gradient, pairing: &mut Pairing) -> Walk {
    if const { T::CONTENT.is_mixed() } {
        return x.pair(gradient, pairing);
    }
    if const { T::CONTENT.is_flat() } {
        pairing.entries.push(Entry::of_gradient::<T, _>(gradient));
    }
    Ok(())
}

/// Pairs `x` with a direction, which is only read. The entries match those of [`pair`].
#[inline]
pub fn pair_direction<T: Differentiable + ?Sized>(x: &T, direction: &T, pairing: &mut Pairing) -> Walk {
    if const { T::CONTENT.is_mixed() } {
        return x.pair_direction(direction, pairing);
    }
    if const { T::CONTENT.is_flat() } {
        pairing.entries.push(Entry::of_direction::<T, _>(direction));
    }
    Ok(())
}

/// The entries that a witness has not used yet.
pub struct Shadows {
    next: *const Entry,
    /// How many numbers stand in place of each float.
    pub(crate) width: usize,
}

impl Shadows {
    #[inline]
    pub(crate) fn new(entries: *const Entry, width: usize) -> Self {
        Self { next: entries, width }
    }

    /// # Safety
    /// An entry is left, and the entries outlive the result.
    #[inline]
    pub(crate) unsafe fn take<'a>(&mut self) -> &'a Entry {
        unsafe {
            let entry = &*self.next;
            self.next = self.next.add(1);
            entry
        }
    }
}
