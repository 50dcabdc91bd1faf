//! Between nalgebra's types and the floats of our formulas.

use super::dense::Dense;
use super::floats::{Floats, follow_in, wide};
use crate::{Dim, DualQuaternion, Matrix, Quaternion, RawStorage, RawStorageMut, Rotation, Scalar, Unit};

/// The entries, column by column.
#[inline]
pub fn array<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>, const N: usize>(m: &Matrix<T, R, C, S>) -> [f64; N] {
    let mut entries = [0.0; N];
    for index in 0..N {
        entries[index] = wide(&m[(index % m.nrows(), index / m.nrows())]);
    }
    entries
}

#[inline]
pub fn dense<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(m: &Matrix<T, R, C, S>) -> Dense {
    Dense::from_fn(m.nrows(), m.ncols(), |i, j| wide(&m[(i, j)]))
}

#[inline]
pub fn follow_each<T: Scalar, R: Dim, C: Dim, S: RawStorageMut<T, R, C>>(
    m: &mut Matrix<T, R, C, S>,
    mut formula: impl FnMut(usize, usize) -> f64,
) {
    for j in 0..m.ncols() {
        for i in 0..m.nrows() {
            follow_in(&mut m[(i, j)], formula(i, j));
        }
    }
}

impl<T: Scalar, R: Dim, C: Dim, S: RawStorageMut<T, R, C>> Floats for Matrix<T, R, C, S> {
    #[inline]
    fn follow(&mut self, formula: &[f64]) {
        let rows = self.nrows();
        follow_each(self, |i, j| formula[i + j * rows]);
    }
}

impl<T: Scalar, const D: usize> Floats for Rotation<T, D> {
    #[inline]
    fn follow(&mut self, formula: &[f64]) {
        self.matrix_mut_unchecked().follow(formula);
    }
}

impl<T: Scalar> Floats for Quaternion<T> {
    #[inline]
    fn follow(&mut self, formula: &[f64]) {
        self.coords.follow(formula);
    }
}

impl<T: Scalar> Floats for DualQuaternion<T> {
    #[inline]
    fn follow(&mut self, formula: &[f64]) {
        self.real.follow(&formula[..4]);
        self.dual.follow(&formula[4..]);
    }
}

impl<F: Floats> Floats for Unit<F> {
    #[inline]
    fn follow(&mut self, formula: &[f64]) {
        self.as_mut_unchecked().follow(formula);
    }
}
