//! nalgebra's owned matrices and geometric types.

use std::mem::MaybeUninit;

use nalgebra::allocator::Allocator;
use nalgebra::{
    ArrayStorage, Const, DefaultAllocator, Dim, DimName, DualQuaternion, Isometry, Matrix, OPoint, OVector, Quaternion,
    RawStorage, RawStorageMut, Rotation, SMatrix, SVector, Scalar, Scale, Translation, Unit, VecStorage, Vector4,
};
use zymase_macros::derive_for_foreign;

use super::sequences::pair_elements;
use crate::values::content::Content;
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::each::{each, each_mut};
use crate::values::pairing::{Pairing, Shadows, pair, pair_direction};
use crate::values::referents::Referents;
use crate::values::walk::{Reader, Visitor, Walk, all_equal, equal};
use crate::values::witness::{release, witness};
use crate::values::wrapper::Wrapper;

/// nalgebra stores columns, but the logical order is by rows, as it is for ndarray.
macro_rules! walk_by_rows {
    () => {
        fn from_owned(owned: Self, _: &mut Referents) -> Self {
            owned
        }

        #[inline]
        fn for_each_float<Q: Reader>(&self, reader: &mut Q) {
            if const { Q::READS_SHAPES && !T::CONTENT.is_inert() } {
                reader.label(&self.shape());
            }
            for row in 0..self.nrows() {
                for column in 0..self.ncols() {
                    self[(row, column)].for_each_float(reader);
                }
            }
        }

        #[inline]
        fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
            targets: [&mut Self; M],
            sources: [&Self; N],
            visitor: &mut V,
        ) -> Walk {
            zip(targets, sources, visitor)
        }
    };
}

#[inline]
fn zip<T: Owned, R: Dim, C: Dim, S: RawStorageMut<T, R, C>, V: Visitor<M, N>, const M: usize, const N: usize>(
    mut targets: [&mut Matrix<T, R, C, S>; M],
    sources: [&Matrix<T, R, C, S>; N],
    visitor: &mut V,
) -> Walk {
    if const { T::CONTENT.is_inert() } {
        return Ok(());
    }
    all_equal("shape", &targets, &sources, Matrix::shape)?;
    if const { V::SHAPES_ONLY && T::CONTENT.is_flat() } {
        return Ok(());
    }
    let (rows, columns) = targets[0].shape();
    let (outer, inner) = if V::ORDERED { (rows, columns) } else { (columns, rows) };
    for outer in 0..outer {
        for inner in 0..inner {
            let index = if V::ORDERED { (outer, inner) } else { (inner, outer) };
            T::zip(each_mut(&mut targets, |x| &mut x[index]), each(sources, |x| &x[index]), visitor)
                .map_err(|stop| stop.at_key(index))?;
        }
    }
    Ok(())
}

// SAFETY: such a matrix is `repr(C)` around an array of columns, to which everything is passed on.
unsafe impl<T: Owned, const R: usize, const C: usize> Differentiable
    for Matrix<T, Const<R>, Const<C>, ArrayStorage<T, R, C>>
{
    type Gradient = Self;
    const CONTENT: Content = <[[T; R]; C]>::CONTENT;
    const WITNESS_ALLOCATES: bool = <[[T; R]; C]>::WITNESS_ALLOCATES;
    as_deep_as!(T);

    walk_by_rows!();

    #[inline]
    fn zeros_like(&self) -> Self {
        Self::from_array_storage(ArrayStorage(self.data.0.zeros_like()))
    }

    #[inline]
    fn pair(&self, gradient: &mut Self, pairing: &mut Pairing) -> Walk {
        pair(&self.data.0, &mut gradient.data.0, pairing)
    }

    #[inline]
    fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
        pair_direction(&self.data.0, &direction.data.0, pairing)
    }

    #[inline]
    unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
        let columns = unsafe { witness(&self.data.0, shadows).assume_init() };
        MaybeUninit::new(Self::from_array_storage(ArrayStorage(columns)))
    }

    #[inline]
    unsafe fn release(&mut self) {
        unsafe { release(&mut self.data.0) }
    }
}

// SAFETY: the witness is a matrix around the witness of the `Vec`.
unsafe impl<T: Owned, R: Dim, C: Dim> Differentiable for Matrix<T, R, C, VecStorage<T, R, C>>
where
    VecStorage<T, R, C>: RawStorageMut<T, R, C>,
{
    type Gradient = Self;
    const CONTENT: Content = Content::Mixed;
    const WITNESS_ALLOCATES: bool = T::CONTENT.is_mixed();
    as_deep_as!(T);

    walk_by_rows!();

    #[inline]
    fn zeros_like(&self) -> Self {
        let (rows, columns) = self.data.shape();
        Self::from_data(VecStorage::new(rows, columns, self.data.as_vec().zeros_like()))
    }

    #[inline]
    fn pair(&self, gradient: &mut Self, pairing: &mut Pairing) -> Walk {
        if const { !T::CONTENT.is_inert() } {
            equal("a gradient of shape", self.shape(), gradient.shape())?;
        }
        pair_elements(self.data.as_slice(), gradient.data.as_mut_slice(), pairing)
    }

    #[inline]
    fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
        if const { !T::CONTENT.is_inert() } {
            equal("shape", self.shape(), direction.shape())?;
        }
        self.data.as_slice().pair_direction(direction.data.as_slice(), pairing)
    }

    #[inline]
    unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
        let (rows, columns) = self.data.shape();
        let elements = unsafe { witness(self.data.as_vec(), shadows).assume_init() };
        MaybeUninit::new(Self::from_data(VecStorage::new(rows, columns, elements)))
    }

    #[inline]
    unsafe fn release(&mut self) {
        unsafe { release(self.data.as_vec_mut()) }
    }
}

derive_for_foreign!(
    struct OPoint<T: Scalar, D: DimName>
    where
        DefaultAllocator: Allocator<D>,
    {
        coords: OVector<T, D>,
    }
);

derive_for_foreign!(
    struct Quaternion<T> {
        coords: Vector4<T>,
    }
);

derive_for_foreign!(
    struct DualQuaternion<T> {
        real: Quaternion<T>,
        dual: Quaternion<T>,
    }
);

derive_for_foreign!(
    struct Translation<T, const D: usize> {
        vector: SVector<T, D>,
    }
);

derive_for_foreign!(
    struct Scale<T, const D: usize> {
        vector: SVector<T, D>,
    }
);

derive_for_foreign!(
    struct Isometry<T, R, const D: usize> {
        rotation: R,
        translation: Translation<T, D>,
    }
);

// The gradient of a constrained type is that of its stored numbers, and does not itself meet the constraint.
derive_for_foreign!(
    #[zymase(wrapper)]
    struct Unit<T>;
);

impl<T: Owned + Clone> Wrapper for Unit<T> {
    type Inner = T;

    #[inline]
    fn inner(&self) -> &T {
        self.as_ref()
    }

    #[inline]
    fn inner_mut(&mut self) -> &mut T {
        self.as_mut_unchecked()
    }
}

derive_for_foreign!(
    #[zymase(wrapper)]
    struct Rotation<T, const D: usize>;
);

impl<T: Owned + Scalar, const D: usize> Wrapper for Rotation<T, D> {
    type Inner = SMatrix<T, D, D>;

    #[inline]
    fn inner(&self) -> &Self::Inner {
        self.matrix()
    }

    #[inline]
    fn inner_mut(&mut self) -> &mut Self::Inner {
        self.matrix_mut_unchecked()
    }
}
