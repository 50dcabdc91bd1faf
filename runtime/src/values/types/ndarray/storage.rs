//! The ways that an array holds its elements. This is the only file that knows ndarray's private layout.
//!
//! An owned array that was sliced in place still owns the elements that it hides, and ndarray has no way to ask about
//! them through a reference. An `ArrayBase` has two fields, its storage and the bytes of a view, and `OwnedRepr` is
//! `repr(C)`. Sizes are checked when compiling, and the pointers each time that they are read.

use std::ptr;
use std::sync::Arc;

use ndarray::{Array, ArrayBase, ArrayRef, Data, Dimension, OwnedArcRepr, OwnedRepr, RawArrayView, ViewRepr};

use crate::values::referents::Referents;

/// The consecutive elements that contain all that an array can reach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    /// The index in the run of the array's first logical element.
    pub origin: usize,
    pub length: usize,
}

impl Run {
    /// From the element with the lowest address to the one with the highest.
    #[inline]
    pub fn spanned_by<A, D: Dimension>(x: &ArrayRef<A, D>) -> Self {
        if x.is_empty() {
            return Self { origin: 0, length: 0 };
        }
        let mut run = Self { origin: 0, length: 1 };
        for (&count, &stride) in x.shape().iter().zip(x.strides()) {
            let reach = (count - 1) * stride.unsigned_abs();
            run.length += reach;
            run.origin += if stride < 0 { reach } else { 0 };
        }
        run
    }

    #[inline]
    fn of_buffer<A, D: Dimension>(x: &ArrayRef<A, D>, buffer: &Buffer<A>) -> Self {
        let spanned = Self::spanned_by(x);
        let bytes = x.as_ptr().addr().wrapping_sub(buffer.start.addr());
        let origin = bytes.checked_div(size_of::<A>()).unwrap_or(spanned.origin);
        let room = origin.checked_sub(spanned.origin).and_then(|lowest| buffer.length.checked_sub(lowest));
        assert!(
            x.is_empty() || room.is_some_and(|room| spanned.length <= room) && buffer.length <= buffer.capacity,
            "this version of ndarray lays out its arrays in a way that zymase does not know"
        );
        Self { origin, length: buffer.length }
    }
}

/// The fields of `OwnedRepr`.
#[repr(C)]
struct Buffer<A> {
    start: *mut A,
    length: usize,
    capacity: usize,
}

/// Of an array's two fields.
pub struct Offsets {
    pub storage: usize,
    pub view: usize,
}

/// They are constants once this is inlined.
#[inline]
pub fn field_offsets<S: Data, D>(x: &ArrayBase<S, D>) -> Offsets {
    let view_size = const {
        assert!(size_of::<ArrayBase<S, D>>() == size_of::<S>() + size_of::<RawArrayView<S::Elem, D>>());
        size_of::<RawArrayView<S::Elem, D>>()
    };
    let view: &ArrayRef<S::Elem, D> = x;
    if ptr::addr_eq(view, x) {
        Offsets { storage: view_size, view: 0 }
    } else {
        Offsets { storage: 0, view: size_of::<S>() }
    }
}

/// # Safety
/// `Mirror` has the layout of `S`.
#[inline]
unsafe fn storage_as<Mirror, S: Data, D>(x: &ArrayBase<S, D>) -> &Mirror {
    const { assert!(size_of::<Mirror>() == size_of::<S>()) };
    unsafe { &*ptr::from_ref(x).byte_add(field_offsets(x).storage).cast() }
}

pub trait Storage: Data {
    /// The storage of this array's gradient.
    type Owned: Storage<Elem = Self::Elem, Owned = Self::Owned>;
    const IS_WRITABLE: bool = true;
    const WITNESS_ALLOCATES: bool = false;

    fn own<D: Dimension>(array: Array<Self::Elem, D>) -> ArrayBase<Self::Owned, D, Self::Elem>;

    fn from_owned<D: Dimension>(
        owned: ArrayBase<Self::Owned, D, Self::Elem>,
        referents: &mut Referents,
    ) -> ArrayBase<Self, D>;

    fn elements_mut<D: Dimension>(x: &mut ArrayBase<Self, D>) -> &mut ArrayRef<Self::Elem, D>;

    #[inline]
    fn run<D: Dimension>(x: &ArrayBase<Self, D>) -> Run {
        Run::spanned_by(x)
    }

    /// # Safety
    /// `storage` is writable.
    #[inline]
    unsafe fn write_witness(_storage: *mut Self, _start: *mut Self::Elem, _length: usize) {}

    /// # Safety
    /// `storage` was written by `write_witness`, and is not used again.
    #[inline]
    unsafe fn release_witness(_storage: *mut Self) {}
}

impl<A> Storage for OwnedRepr<A> {
    type Owned = Self;

    #[inline]
    fn own<D: Dimension>(array: Array<A, D>) -> Array<A, D> {
        array
    }

    fn from_owned<D: Dimension>(owned: Array<A, D>, _: &mut Referents) -> Array<A, D> {
        owned
    }

    #[inline]
    fn elements_mut<D: Dimension>(x: &mut Array<A, D>) -> &mut ArrayRef<A, D> {
        x
    }

    #[inline]
    fn run<D: Dimension>(x: &Array<A, D>) -> Run {
        // SAFETY: see the module's documentation.
        Run::of_buffer(x, unsafe { storage_as::<Buffer<A>, _, _>(x) })
    }

    #[inline]
    unsafe fn write_witness(storage: *mut Self, start: *mut A, length: usize) {
        unsafe { storage.cast::<Buffer<A>>().write(Buffer { start, length, capacity: length }) }
    }
}

impl<A: Clone> Storage for OwnedArcRepr<A> {
    type Owned = Self;
    const WITNESS_ALLOCATES: bool = true;

    #[inline]
    fn own<D: Dimension>(array: Array<A, D>) -> ArrayBase<Self, D> {
        array.into_shared()
    }

    fn from_owned<D: Dimension>(owned: ArrayBase<Self, D>, _: &mut Referents) -> ArrayBase<Self, D> {
        owned
    }

    #[inline]
    fn elements_mut<D: Dimension>(x: &mut ArrayBase<Self, D>) -> &mut ArrayRef<A, D> {
        x
    }

    #[inline]
    fn run<D: Dimension>(x: &ArrayBase<Self, D>) -> Run {
        // SAFETY: an `OwnedArcRepr` is an `Arc<OwnedRepr>`.
        Run::of_buffer(x, unsafe { storage_as::<Arc<Buffer<A>>, _, _>(x) })
    }

    #[inline]
    #[allow(clippy::arc_with_non_send_sync, reason = "only its layout is used")]
    unsafe fn write_witness(storage: *mut Self, start: *mut A, length: usize) {
        unsafe { storage.cast::<Arc<Buffer<A>>>().write(Arc::new(Buffer { start, length, capacity: length })) }
    }

    #[inline]
    unsafe fn release_witness(storage: *mut Self) {
        unsafe { storage.cast::<Arc<Buffer<A>>>().drop_in_place() }
    }
}

impl<A: Clone> Storage for ViewRepr<&A> {
    type Owned = OwnedRepr<A>;
    const IS_WRITABLE: bool = false;

    #[inline]
    fn own<D: Dimension>(array: Array<A, D>) -> Array<A, D> {
        array
    }

    fn from_owned<D: Dimension>(owned: Array<A, D>, referents: &mut Referents) -> ArrayBase<Self, D> {
        // SAFETY: nothing else refers to the kept array.
        unsafe { referents.keep(owned).raw_view().deref_into_view() }
    }

    fn elements_mut<D: Dimension>(_: &mut ArrayBase<Self, D>) -> &mut ArrayRef<A, D> {
        unreachable!("writing through an `ArrayView` is refused when compiling")
    }
}

impl<A: Clone> Storage for ViewRepr<&mut A> {
    type Owned = OwnedRepr<A>;

    #[inline]
    fn own<D: Dimension>(array: Array<A, D>) -> Array<A, D> {
        array
    }

    fn from_owned<D: Dimension>(owned: Array<A, D>, referents: &mut Referents) -> ArrayBase<Self, D> {
        // SAFETY: nothing else refers to the kept array.
        unsafe { referents.keep(owned).raw_view_mut().deref_into_view_mut() }
    }

    #[inline]
    fn elements_mut<D: Dimension>(x: &mut ArrayBase<Self, D>) -> &mut ArrayRef<A, D> {
        x
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};

    use super::{Run, Storage};

    #[test]
    fn an_owned_array_reports_its_whole_buffer_and_a_view_its_span() {
        let sliced = Array2::<f32>::zeros((4, 5)).slice_move(s![1..3;-1, 1..]);
        let whole = Run { origin: 11, length: 20 };
        assert_eq!(Storage::run(&sliced), whole);
        assert_eq!(Storage::run(&sliced.clone().into_dyn()), whole);
        assert_eq!(Storage::run(&sliced.clone().into_shared()), whole);
        assert_eq!(Storage::run(&sliced.view()), Run { origin: 5, length: 9 });
    }
}
