//! ndarray's arrays and views, in any layout. Their elements are flat, or have no floats.

mod elements;
mod scratch;
mod storage;

use std::mem::MaybeUninit;
use std::ptr;

use ndarray::{Array, ArrayBase, ArrayRef, ArrayViewMut, Dimension, RawArrayView};

pub use self::scratch::Scratch;
use self::storage::{Run, Storage};
use crate::values::argument::{Accumulator, Argument};
use crate::values::content::Content;
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::each::each;
use crate::values::pairing::{Pairing, Shadows};
use crate::values::referents::Referents;
use crate::values::walk::{Reader, Visitor, Walk};
use crate::values::witness::{Finally, bind, copy_bits, floats_in, graft};

/// The witness of the part that all arrays share, and the start and length of the run that it points into.
struct WitnessView<A, D> {
    view: RawArrayView<A, D>,
    start: *mut A,
    length: usize,
}

/// Only the pointer matters in a witness, so the view has default strides whatever `x`'s are.
#[inline]
unsafe fn witness_view<A: Owned, D: Dimension>(x: &ArrayRef<A, D>, shadows: &mut Shadows) -> WitnessView<A, D> {
    unsafe {
        if const { A::CONTENT.is_inert() } {
            return WitnessView { view: x.raw_view(), start: x.as_ptr().cast_mut(), length: 0 };
        }
        let entry = shadows.take();
        let length = entry.floats.checked_div(const { floats_in::<A>() }).unwrap_or(0);
        let start = bind(x.as_ptr().sub(entry.origin), entry.shadow::<A>(), length);
        WitnessView { view: RawArrayView::from_shape_ptr(x.raw_dim(), start.add(entry.origin)), start, length }
    }
}

/// An `ArrayRef` is a view's bytes followed by an empty slice.
#[inline]
fn as_array_ref<A, D>(view: *const u8) -> *mut ArrayRef<A, D> {
    ptr::slice_from_raw_parts_mut(view as *mut usize, 0) as *mut ArrayRef<A, D>
}

// SAFETY: one entry covers every element that the array can reach; see `elements::pair`.
unsafe impl<A: Owned + Clone, D: Dimension> Differentiable for ArrayRef<A, D> {
    type Gradient = Array<A, D>;
    const CONTENT: Content = Content::Mixed;
    const WITNESS_ALLOCATES: bool = D::NDIM.is_none();

    #[inline]
    fn zeros_like(&self) -> Array<A, D> {
        elements::zeros_like(self)
    }

    #[inline]
    fn for_each_float<R: Reader>(&self, reader: &mut R) {
        // A slice would add its own label, which must not depend on the layout.
        if const { R::READS_SHAPES && !A::CONTENT.is_inert() } {
            reader.label(&self.shape());
        } else if let Some(elements) = self.as_slice() {
            return elements.for_each_float(reader);
        }
        for element in self {
            element.for_each_float(reader);
        }
    }

    #[inline]
    fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
        targets: [&mut Self; M],
        sources: [&Self; N],
        visitor: &mut V,
    ) -> Walk {
        elements::zip(targets, sources, visitor)
    }

    #[inline]
    fn pair(&self, gradient: &mut Array<A, D>, pairing: &mut Pairing) -> Walk {
        elements::pair(self, Run::spanned_by(self), gradient, pairing)
    }

    #[inline]
    fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
        elements::pair_direction(self, Run::spanned_by(self), direction, pairing)
    }
}

// SAFETY: the witness is a view; see `as_array_ref`.
unsafe impl<A: Owned + Clone, D: Dimension> Argument for ArrayRef<A, D> {
    const POINTER_ALLOCATES: bool = true;

    #[inline]
    unsafe fn witness_pointer(&self, shadows: &mut Shadows) -> *mut Self {
        as_array_ref(Box::into_raw(Box::new(unsafe { witness_view(self, shadows) }.view)).cast())
    }

    #[inline]
    unsafe fn release_pointer(pointer: *mut Self) {
        drop(unsafe { Box::from_raw(pointer.cast::<RawArrayView<A, D>>()) });
    }

    #[inline]
    unsafe fn with_varying<R>(&self, shadows: &mut Shadows, f: impl FnOnce(&Self) -> R) -> R {
        unsafe {
            let mut witness = MaybeUninit::new(witness_view(self, shadows).view);
            let witness = witness.as_mut_ptr();
            let _release = Finally(move || witness.drop_in_place());
            f(&*as_array_ref(graft(self, witness)))
        }
    }

    fn with_owned<R>(owned: Array<A, D>, _: &mut Referents, f: impl FnOnce(&Self) -> R) -> R {
        f(&owned)
    }

    fn borrow_owned<'a>(owned: Array<A, D>, referents: &mut Referents) -> &'a Self {
        referents.keep(owned)
    }
}

// SAFETY: one entry covers the whole storage, since cloning an owned array copies even the elements that it hides.
unsafe impl<A: Owned + Clone, S: Storage<Elem = A>, D: Dimension> Differentiable for ArrayBase<S, D, A> {
    type Gradient = ArrayBase<S::Owned, D, A>;
    const CONTENT: Content = if A::CONTENT.is_inert() { Content::Inert } else { Content::Mixed };
    const WITNESS_ALLOCATES: bool = !A::CONTENT.is_inert() && (D::NDIM.is_none() || S::WITNESS_ALLOCATES);

    #[inline]
    fn zeros_like(&self) -> Self::Gradient {
        S::own(elements::zeros_like(self))
    }

    fn from_owned(owned: Self::Gradient, referents: &mut Referents) -> Self {
        S::from_owned(owned, referents)
    }

    #[inline]
    fn for_each_float<R: Reader>(&self, reader: &mut R) {
        ArrayRef::for_each_float(self, reader);
    }

    #[inline]
    fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
        targets: [&mut Self; M],
        sources: [&Self; N],
        visitor: &mut V,
    ) -> Walk {
        const { assert!(S::IS_WRITABLE || M == 0, "floats behind an `ArrayView` cannot be written") };
        if const { A::CONTENT.is_inert() } {
            return Ok(());
        }
        elements::zip(each(targets, S::elements_mut), each(sources, |source| &**source), visitor)
    }

    #[inline]
    fn pair(&self, gradient: &mut Self::Gradient, pairing: &mut Pairing) -> Walk {
        elements::pair(self, S::run(self), S::Owned::elements_mut(gradient), pairing)
    }

    #[inline]
    fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
        elements::pair_direction(self, S::run(self), direction, pairing)
    }

    #[inline]
    unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
        if const { A::CONTENT.is_inert() } {
            return copy_bits(self);
        }
        let offsets = storage::field_offsets(self);
        let mut array = MaybeUninit::<Self>::uninit();
        unsafe {
            let WitnessView { view, start, length } = witness_view(self, shadows);
            array.as_mut_ptr().byte_add(offsets.view).cast::<RawArrayView<A, D>>().write(view);
            S::write_witness(array.as_mut_ptr().byte_add(offsets.storage).cast(), start, length);
        }
        array
    }

    #[inline]
    unsafe fn release(&mut self) {
        let offsets = storage::field_offsets(self);
        let array = ptr::from_mut(self);
        unsafe {
            array.byte_add(offsets.view).cast::<RawArrayView<A, D>>().drop_in_place();
            S::release_witness(array.byte_add(offsets.storage).cast());
        }
    }
}

macro_rules! accumulator {
    ($($Target:ty),+) => {$(
        // SAFETY: the same entry as `Differentiable::pair` makes.
        unsafe impl<A: Owned + Clone, D: Dimension> Accumulator<ArrayRef<A, D>> for $Target {
            #[inline]
            fn pair_with(&mut self, x: &ArrayRef<A, D>, pairing: &mut Pairing) -> Walk {
                elements::pair(x, Run::spanned_by(x), self, pairing)
            }
        }

        // SAFETY: the same entry as `Differentiable::pair` makes.
        unsafe impl<A: Owned + Clone, S: Storage<Elem = A>, D: Dimension> Accumulator<ArrayBase<S, D, A>> for $Target {
            #[inline]
            fn pair_with(&mut self, x: &ArrayBase<S, D, A>, pairing: &mut Pairing) -> Walk {
                elements::pair(x, S::run(x), self, pairing)
            }
        }
    )+};
}

accumulator!(ArrayRef<A, D>, ArrayViewMut<'_, A, D>);
