//! Factorisations of ndarray's matrices and solves with sprs's, with derivatives in every mode and to any order.
//!
//! faer computes the values. Each function takes an array or view of `f32` or `f64`, in any layout. See
//! `docs/manual/linalg.md` for what happens at and near ties.

mod close;
mod clusters;
mod degenerate;
mod error;
mod factor;
mod matrix;
mod solving;
mod sparse;
mod spectral;
mod spectrum;
mod ties;

use std::panic::Location;

use ndarray::{Array, Array1, Array2, ArrayRef, ArrayRef2, Dimension};

pub use self::error::Error;
use self::matrix::Matrix;
use self::solving::Factors;
pub use self::sparse::{SparseSolver, solve_sparse};
use self::spectrum::Spectrum;
use crate::values::float::Float;
use crate::values::orientation::Orientation;

/// The singular values of `a`, from the largest down.
///
/// ```
/// use zymase::{linalg::svdvals, ndarray::array};
///
/// let gradient = zymase::grad(|a| svdvals(a).mapv(|value: f64| value * value).sum(), &array![[2.0, 0.0], [0.0, 2.0]]);
/// assert!((gradient - array![[4.0, 0.0], [0.0, 4.0]]).iter().all(|error| error.abs() < 1e-14));
/// ```
///
/// # Panics
/// If an entry is not finite.
#[track_caller]
pub fn svdvals<T: Float>(a: &ArrayRef2<T>) -> Array1<T> {
    let Decomposed { tall, spectrum } = decompose(a);
    narrowed(spectrum.values_of(&tall)).into()
}

/// The spectral norm of `a`: its largest singular value, or zero if it is empty.
///
/// ```
/// let norm: f64 = zymase::linalg::opnorm(&zymase::ndarray::array![[3.0, 4.0]]);
/// assert!((norm - 5.0).abs() < 1e-14);
/// ```
///
/// # Panics
/// If an entry is not finite.
#[track_caller]
pub fn opnorm<T: Float>(a: &ArrayRef2<T>) -> T {
    svdvals(a).first().copied().unwrap_or(T::narrow(0.0))
}

/// The thin singular value decomposition `(u, values, vt)`, so that `a` is `u * diag(values) * vt`.
///
/// ```
/// use zymase::{linalg::svd, ndarray::array};
///
/// let (u, values, vt) = svd::<f64>(&array![[3.0, 4.0]]);
/// assert_eq!((u.dim(), vt.dim()), ((1, 1), (1, 2)));
/// assert!((values[0] - 5.0).abs() < 1e-14 && (u[(0, 0)] * vt[(0, 1)] - 0.8).abs() < 1e-14);
/// ```
///
/// # Panics
/// If an entry is not finite. In a derivative, if a result depends on the vectors of tied values,
/// or in a higher one, of nearly tied values.
#[track_caller]
pub fn svd<T: Float>(a: &ArrayRef2<T>) -> (Array2<T>, Array1<T>, Array2<T>) {
    let Decomposed { tall, mut spectrum } = decompose(a);
    spectrum.shows_vectors = true;
    let (long, short) = spectrum.vectors_of(&tall);
    let (u, v) = if a.nrows() < a.ncols() { (short, long) } else { (long, short) };
    (u.into_array(), narrowed(spectrum.values_of(&tall)).into(), v.transposed().into_array())
}

/// The eigenvalues of the symmetric part of `a`, from the smallest up, and a matrix with their vectors as columns.
///
/// ```
/// use zymase::{linalg::eigh, ndarray::array};
///
/// let (values, vectors) = eigh::<f64>(&array![[2.0, 1.0], [1.0, 2.0]]);
/// assert!((values[0] - 1.0).abs() < 1e-14 && (values[1] - 3.0).abs() < 1e-14);
/// assert!(vectors.column(1).iter().all(|entry| (entry - 0.5_f64.sqrt()).abs() < 1e-14));
/// ```
///
/// # Panics
/// If `a` is not square or an entry is not finite. In a derivative, if a result depends on the vectors of tied values,
/// or in a higher one, of nearly tied values.
#[track_caller]
pub fn eigh<T: Float>(a: &ArrayRef2<T>) -> (Array1<T>, Array2<T>) {
    let symmetric = or_panic(square(a)).symmetric_part();
    let spectrum = Spectrum::of_symmetric(&symmetric, T::EPSILON_AS_F64, Location::caller());
    (narrowed(spectrum.values_of(&symmetric)).into(), spectrum.vectors_of(&symmetric).1.into_array())
}

/// The lower triangular `l` for which `l * lᵀ` is the symmetric part of `a`.
///
/// ```
/// use zymase::{linalg::cholesky, ndarray::array};
///
/// assert_eq!(cholesky(&array![[4.0, 2.0], [2.0, 5.0]]), Ok(array![[2.0, 0.0], [1.0, 2.0]]));
/// ```
///
/// # Errors
/// If `a` is not square, not finite, or not positive definite.
pub fn cholesky<T: Float>(a: &ArrayRef2<T>) -> Result<Array2<T>, Error> {
    Ok(solving::cholesky(&square(a)?.symmetric_part(), T::EPSILON_AS_F64)?.into_array())
}

/// The `x` for which `a * x` is `b`, which is a vector or a matrix.
///
/// ```
/// use zymase::{linalg::solve, ndarray::array};
///
/// let a = array![[2.0, 0.0], [1.0, 4.0]];
/// assert_eq!(zymase::grad(|b| solve(&a, b).unwrap().sum(), &array![1.0, 1.0]), array![0.375, 0.25]);
/// ```
///
/// # Errors
/// If `a` is not square or is singular, if `b` has another number of rows, or if an entry is not finite.
pub fn solve<T: Float, D: Dimension>(a: &ArrayRef2<T>, b: &ArrayRef<T, D>) -> Result<Array<T, D>, Error> {
    let a = square(a)?;
    let sides = Matrix::sides(a.rows, b)?;
    let x = Factors::of(&a, T::EPSILON_AS_F64)?.solve(&a, &sides, Orientation::Plain);
    Ok(Array::from_shape_vec(b.raw_dim(), narrowed(x.entries)).expect("it has an entry for each of `b`'s"))
}

/// The logarithm of the absolute value of `a`'s determinant.
///
/// ```
/// use zymase::{linalg::logdet, ndarray::array};
///
/// let value = logdet(&array![[2.0, 0.0], [1.0, -4.0]]).unwrap();
/// assert!((value - 8.0_f64.ln()).abs() < 1e-14);
/// ```
///
/// # Errors
/// If `a` is not square, not finite, or singular.
pub fn logdet<T: Float>(a: &ArrayRef2<T>) -> Result<T, Error> {
    let a = square(a)?;
    Ok(T::narrow(Factors::of(&a, T::EPSILON_AS_F64)?.logdet(&a)))
}

struct Decomposed {
    /// The matrix or its transpose, whichever is tall.
    tall: Matrix,
    spectrum: Spectrum,
}

#[track_caller]
fn decompose<T: Float>(a: &ArrayRef2<T>) -> Decomposed {
    let given = or_panic(Matrix::finite(a.nrows(), a.ncols(), a));
    let tall = if given.rows < given.columns { given.transposed() } else { given };
    let spectrum = Spectrum::of_tall(&tall, T::EPSILON_AS_F64, Location::caller());
    Decomposed { tall, spectrum }
}

fn square<T: Float>(a: &ArrayRef2<T>) -> Result<Matrix, Error> {
    let (rows, columns) = a.dim();
    if rows == columns { Matrix::finite(rows, columns, a) } else { Err(Error::NotSquare { rows, columns }) }
}

fn narrowed<T: Float>(wide: Vec<f64>) -> Vec<T> {
    wide.iter().map(|&entry| T::narrow(entry)).collect()
}

#[track_caller]
fn or_panic(checked: Result<Matrix, Error>) -> Matrix {
    match checked {
        Ok(matrix) => matrix,
        Err(error) => panic!("{error}"),
    }
}
