//! Slices, arrays and `Vec`.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use crate::values::argument::{Accumulator, Argument};
use crate::values::content::Content;
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::each::{each, each_mut};
use crate::values::pairing::{Entry, Pairing, Shadows, pair, pair_direction};
use crate::values::referents::Referents;
use crate::values::walk::{Reader, Visitor, Walk, all_equal, equal};
use crate::values::witness::{Finally, bind, graft, release_elements, write_elements};

/// `count` flat zeros from a zeroed allocation, so that pages which no adjoint reaches are never touched.
///
/// # Safety
/// `T` is flat.
#[inline]
pub unsafe fn flat_zeros<T>(count: usize) -> Vec<T> {
    unsafe { Box::new_zeroed_slice(count).assume_init() }.into_vec()
}

/// Flat elements take one entry together, as `write_elements` and `witness_pointer` expect.
#[inline]
pub fn pair_elements<T: Owned>(x: &[T], gradient: &mut [T], pairing: &mut Pairing) -> Walk {
    if const { T::CONTENT.is_inert() } {
        return Ok(());
    }
    equal("a gradient of length", x.len(), gradient.len())?;
    if const { T::CONTENT.is_flat() } {
        pairing.entries.push(Entry::of_gradient::<T, _>(gradient));
    } else {
        for (index, (x, gradient)) in x.iter().zip(gradient).enumerate() {
            pair(x, gradient, pairing).map_err(|stop| stop.at_key(index))?;
        }
    }
    Ok(())
}

// SAFETY: see `pair_elements`.
unsafe impl<T: Owned> Differentiable for [T] {
    type Gradient = Vec<T>;
    const CONTENT: Content = Content::Mixed;
    const WITNESS_ALLOCATES: bool = T::CONTENT.is_mixed();
    as_deep_as!(T);

    #[inline]
    fn zeros_like(&self) -> Vec<T> {
        if const { T::CONTENT.is_flat() } {
            unsafe { flat_zeros(self.len()) }
        } else {
            self.iter().map(T::zeros_like).collect()
        }
    }

    #[inline]
    fn for_each_float<R: Reader>(&self, reader: &mut R) {
        if const { R::READS_SHAPES && !T::CONTENT.is_inert() } {
            reader.label(&self.len());
        }
        // SAFETY: each cast is of elements that are one float of that width.
        if const { T::CONTENT.is_f32() && size_of::<T>() == size_of::<f32>() } {
            reader.read_run(unsafe { slice::from_raw_parts(self.as_ptr().cast::<f32>(), self.len()) });
        } else if const { matches!(T::CONTENT, Content::F64) && size_of::<T>() == size_of::<f64>() } {
            reader.read_run(unsafe { slice::from_raw_parts(self.as_ptr().cast::<f64>(), self.len()) });
        } else {
            for element in self {
                element.for_each_float(reader);
            }
        }
    }

    #[inline]
    fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
        targets: [&mut Self; M],
        sources: [&Self; N],
        visitor: &mut V,
    ) -> Walk {
        if const { T::CONTENT.is_inert() } {
            return Ok(());
        }
        all_equal("length", &targets, &sources, <[T]>::len)?;
        if const { V::SHAPES_ONLY && T::CONTENT.is_flat() } {
            return Ok(());
        }
        // Slicing to one length lets the bounds checks go, so that the loop vectorises.
        let length = targets[0].len();
        let (mut targets, sources) = (each(targets, |x| &mut x[..length]), each(sources, |x| &x[..length]));
        for index in 0..length {
            T::zip(each_mut(&mut targets, |x| &mut x[index]), each(sources, |x| &x[index]), visitor)
                .map_err(|stop| stop.at_key(index))?;
        }
        Ok(())
    }

    #[inline]
    fn pair(&self, gradient: &mut Vec<T>, pairing: &mut Pairing) -> Walk {
        pair_elements(self, gradient, pairing)
    }

    #[inline]
    fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
        if const { T::CONTENT.is_inert() } {
            return Ok(());
        }
        equal("length", self.len(), direction.len())?;
        if const { T::CONTENT.is_flat() } {
            pairing.entries.push(Entry::of_direction::<T, _>(direction));
        } else {
            for (index, (x, direction)) in self.iter().zip(direction).enumerate() {
                pair_direction(x, direction, pairing).map_err(|stop| stop.at_key(index))?;
            }
        }
        Ok(())
    }
}

// SAFETY: flat elements are bound where they are, and mixed ones get a buffer of witnesses of the same length.
unsafe impl<T: Owned> Argument for [T] {
    const POINTER_ALLOCATES: bool = T::CONTENT.is_mixed();

    #[inline]
    unsafe fn witness_pointer(&self, shadows: &mut Shadows) -> *mut Self {
        let start = if const { T::CONTENT.is_mixed() } {
            let buffer = Box::into_raw(Box::<[T]>::new_uninit_slice(self.len())).cast();
            unsafe { write_elements(self, buffer, shadows) };
            buffer
        } else if const { T::CONTENT.is_flat() } {
            unsafe { bind(self.as_ptr(), shadows.take().shadow::<T>(), self.len()) }
        } else {
            self.as_ptr().cast_mut()
        };
        ptr::slice_from_raw_parts_mut(start, self.len())
    }

    #[inline]
    unsafe fn release_pointer(pointer: *mut Self) {
        if const { T::CONTENT.is_mixed() } {
            unsafe {
                release_elements(&mut *pointer);
                drop(Box::from_raw(pointer as *mut [MaybeUninit<T>]));
            }
        }
    }

    #[inline]
    unsafe fn with_varying<R>(&self, shadows: &mut Shadows, f: impl FnOnce(&Self) -> R) -> R {
        unsafe {
            let witness = self.witness_pointer(shadows);
            if const { !T::CONTENT.is_mixed() } {
                return f(&*witness);
            }
            let _release = Finally(move || Self::release_pointer(witness));
            f(slice::from_raw_parts(graft(self, witness).cast(), self.len()))
        }
    }

    fn with_owned<R>(owned: Vec<T>, _: &mut Referents, f: impl FnOnce(&Self) -> R) -> R {
        f(&owned)
    }

    fn borrow_owned<'a>(owned: Vec<T>, referents: &mut Referents) -> &'a Self {
        referents.keep(owned)
    }
}

// SAFETY: see `pair_elements`.
unsafe impl<T: Owned> Accumulator<[T]> for [T] {
    #[inline]
    fn pair_with(&mut self, x: &[T], pairing: &mut Pairing) -> Walk {
        pair_elements(x, self, pairing)
    }
}

// SAFETY: see `pair_elements`.
unsafe impl<T: Owned> Accumulator<Vec<T>> for [T] {
    #[inline]
    fn pair_with(&mut self, x: &Vec<T>, pairing: &mut Pairing) -> Walk {
        pair_elements(x, self, pairing)
    }
}

/// The items in which a `Vec` and an array do as their slice does.
macro_rules! same_as_slice {
    () => {
        fn from_owned(owned: Self, _: &mut Referents) -> Self {
            owned
        }

        #[inline]
        fn for_each_float<R: Reader>(&self, reader: &mut R) {
            self.as_slice().for_each_float(reader);
        }

        #[inline]
        fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
            targets: [&mut Self; M],
            sources: [&Self; N],
            visitor: &mut V,
        ) -> Walk {
            <[T]>::zip(each(targets, Self::as_mut_slice), each(sources, Self::as_slice), visitor)
        }

        #[inline]
        fn pair(&self, gradient: &mut Self, pairing: &mut Pairing) -> Walk {
            pair_elements(self, gradient, pairing)
        }

        #[inline]
        fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
            self.as_slice().pair_direction(direction, pairing)
        }
    };
}

// SAFETY: the witness is a `Vec` around the witness of the slice.
unsafe impl<T: Owned> Differentiable for Vec<T> {
    type Gradient = Self;
    const CONTENT: Content = Content::Mixed;
    const WITNESS_ALLOCATES: bool = T::CONTENT.is_mixed();
    as_deep_as!(T);

    #[inline]
    fn zeros_like(&self) -> Self {
        self.as_slice().zeros_like()
    }

    same_as_slice!();

    #[inline]
    unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
        unsafe {
            let elements = self.as_slice().witness_pointer(shadows);
            MaybeUninit::new(Vec::from_raw_parts(elements.cast(), self.len(), self.len()))
        }
    }

    #[inline]
    unsafe fn release(&mut self) {
        unsafe { <[T]>::release_pointer(ptr::slice_from_raw_parts_mut(self.as_mut_ptr(), self.len())) }
    }
}

// SAFETY: see `pair_elements`.
unsafe impl<T: Owned, const LENGTH: usize> Differentiable for [T; LENGTH] {
    type Gradient = Self;
    const CONTENT: Content = if LENGTH == 0 { Content::Inert } else { T::CONTENT };
    const WITNESS_ALLOCATES: bool = LENGTH != 0 && T::WITNESS_ALLOCATES;
    as_deep_as!(T);

    #[inline]
    fn zeros_like(&self) -> Self {
        if const { T::CONTENT.is_flat() } {
            unsafe { std::mem::zeroed() }
        } else {
            std::array::from_fn(|index| self[index].zeros_like())
        }
    }

    same_as_slice!();

    #[inline]
    unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
        let mut copy = MaybeUninit::<Self>::uninit();
        unsafe { write_elements(self, copy.as_mut_ptr().cast(), shadows) };
        copy
    }

    #[inline]
    unsafe fn release(&mut self) {
        unsafe { release_elements(self) }
    }
}
