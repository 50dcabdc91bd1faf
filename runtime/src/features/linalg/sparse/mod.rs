//! Sparse systems.
//!
//! The matrix is A + M, where A is constant, and M is zero but has the derivative. The solution is that of
//! A x = b - M x, so its derivative takes one more solve with the same factors.

mod factors;
mod unread;

use std::sync::Arc;

use ndarray::{Array, ArrayRef, Dimension};
use sprs::SparseMat;

use self::factors::Held;
use super::matrix::Matrix;
use super::{Error, narrowed};
use crate::calls::constants::stop_gradient;
use crate::calls::primitives::{__zymase_is_differentiated, __zymase_levels};
use crate::rules::call::{Call, Rule};
use crate::values::float::Float;
use crate::values::orientation::Orientation;

/// The `x` for which `a * x` is `b`, which is a vector or a matrix. `a` is a `TriMat` or a `CsMat` of sprs.
///
/// ```
/// use zymase::{linalg::solve_sparse, ndarray::array, sprs::TriMat};
///
/// let a = TriMat::from_triplets((2, 2), vec![0, 1, 1], vec![0, 0, 1], vec![2.0, 1.0, 4.0]);
/// assert_eq!(solve_sparse(&a, &array![2.0, 5.0]), Ok(array![1.0, 1.0]));
/// ```
///
/// # Errors
/// Those of [`SparseSolver::new`] and [`SparseSolver::solve`].
pub fn solve_sparse<'a, T: Float, D: Dimension>(
    a: impl SparseMat + IntoIterator<Item = (&'a T, (usize, usize))>,
    b: &ArrayRef<T, D>,
) -> Result<Array<T, D>, Error> {
    SparseSolver::new(a)?.solve(b)
}

/// A factorised sparse matrix, for many solves.
///
/// ```
/// use zymase::{linalg::SparseSolver, ndarray::array, sprs::TriMat};
///
/// let solver = SparseSolver::new(&TriMat::from_triplets((2, 2), vec![0, 1], vec![0, 1], vec![4.0, 16.0]))?;
/// assert_eq!(solver.solve(&solver.solve(&array![16.0, 256.0])?)?, array![1.0, 1.0]);
/// # Ok::<(), zymase::linalg::Error>(())
/// ```
#[derive(Clone)]
pub struct SparseSolver<T: Float> {
    held: Arc<Held<T>>,
    size: usize,
    /// The rows and columns of M's entries. There are none outside a derivative.
    places: Vec<[u32; 2]>,
    movements: Vec<f64>,
}

impl<T: Float> SparseSolver<T> {
    /// Factorises `a`: by Cholesky's method if it is symmetric and positive definite, and otherwise into L and U.
    /// Entries at the same place add up.
    ///
    /// # Errors
    /// If `a` is not square, is singular or too large, or has an entry that is not finite.
    pub fn new<'a>(a: impl SparseMat + IntoIterator<Item = (&'a T, (usize, usize))>) -> Result<Self, Error> {
        let (size, count) = (a.rows(), a.nnz());
        if a.cols() != size {
            return Err(Error::NotSquare { rows: size, columns: a.cols() });
        }
        u32::try_from(size).map_err(|_| Error::TooLarge)?;
        let (mut places, mut entries) = (vec![[0; 2]; count], vec![0.0; count]);
        for (index, (entry, (row, column))) in a.into_iter().enumerate() {
            assert!(row < size && column < size, "an entry lies outside the matrix");
            (places[index], entries[index]) = ([row as u32, column as u32], entry.widen());
        }
        let held = Arc::new(Held::new(size, &places, &entries)?);
        if !__zymase_is_differentiated() {
            return Ok(Self { held, size, places: Vec::new(), movements: Vec::new() });
        }
        entries.iter_mut().for_each(|entry| *entry -= stop_gradient(*entry));
        Ok(Self { held, size, places, movements: entries })
    }

    /// The `x` for which the matrix times `x` is `b`, which is a vector or a matrix.
    ///
    /// # Errors
    /// If `b` has another number of rows, or an entry that is not finite.
    pub fn solve<D: Dimension>(&self, b: &ArrayRef<T, D>) -> Result<Array<T, D>, Error> {
        let Matrix { columns, entries: sides, .. } = Matrix::sides(self.size, b)?;
        let (inverse, mut x) = (Inverse(self.held.clone(), Orientation::Plain), constants(&sides));
        self.held.solve(&mut x, Orientation::Plain);
        // Each step makes one more order of derivative right. The first stands apart, since its `x` is a constant.
        let step = |x: &[f64]| {
            let mut rest = sides.clone();
            for side in 0..columns {
                for (&[row, column], movement) in self.places.iter().zip(&self.movements) {
                    rest[row as usize * columns + side] -= movement * x[column as usize * columns + side];
                }
            }
            Call::begin(&rest).finish(constants(x), &inverse)
        };
        let x = if __zymase_is_differentiated() { (1..__zymase_levels(0)).fold(step(&x), |x, _| step(&x)) } else { x };
        Ok(Array::from_shape_vec(b.raw_dim(), narrowed(x)).expect("it has an entry for each of `b`'s"))
    }
}

fn constants(floats: &[f64]) -> Vec<f64> {
    floats.iter().map(|&float| stop_gradient(float)).collect()
}

/// A⁻¹ or A⁻ᵀ, which is the same linear map at every point. A clone shares the factors.
#[derive(Clone)]
struct Inverse<T: Float>(Arc<Held<T>>, Orientation);

impl<T: Float> Inverse<T> {
    fn image(&self, sides: &[f64], orientation: Orientation) -> Vec<f64> {
        let mut x = constants(sides);
        self.0.solve(&mut x, orientation);
        Call::begin(sides).finish(x, &Self(self.0.clone(), orientation))
    }
}

// SAFETY: nothing in it borrows.
unsafe impl<T: Float> Rule<Vec<f64>, Vec<f64>> for Inverse<T> {
    fn forward(&self, _: &Vec<f64>, _: &Vec<f64>, tangent: &Vec<f64>, _: usize) -> Vec<f64> {
        self.image(tangent, self.1)
    }

    fn reverse(&self, _: &Vec<f64>, _: &Vec<f64>, adjoint: &Vec<f64>) -> Vec<f64> {
        self.image(adjoint, self.1.flipped())
    }
}
