//! Matrices on a device: products and singular values.

use std::fmt;

use ndarray::{Array2, ArrayRef2, NdFloat};
use zymase_macros::Differentiable;

use super::host::{self, Layout, blas};
use super::rule::Ticket;
use super::{Buffer, Device, Element};
#[cfg(feature = "linalg")]
use crate::calls::constants::stop_gradient;
use crate::values::float::Float;
use crate::values::orientation::Orientation::{self, Plain, Transposed};

/// `f32` or `f64`.
///
/// ```
/// use zymase::gpu::{Device, Matrix, Real};
///
/// fn blank<T: Real>(size: usize) -> Matrix<T> {
///     Matrix::new(size, size, Device::cpu().zeros(size * size))
/// }
///
/// assert_eq!(blank::<f64>(2).entries().to_vec(), [0.0; 4]);
/// ```
pub trait Real: Float + Element + NdFloat {}

impl<T: Float + Element + NdFloat> Real for T {}

/// A [`Buffer`] whose floats are the rows of a matrix, one after another.
///
/// On a GPU, products use cuBLAS and singular values cuSOLVER. Where that library does not start they are computed on
/// the host, and a note on standard error says so once.
///
/// ```
/// use zymase::gpu::{Device, Matrix};
/// use zymase::ndarray::array;
///
/// let x = Matrix::upload(Device::cpu(), &array![[1.0, 2.0]]);
/// let gradient = zymase::grad(|x: &Matrix<f64>| x.dot_t(x).entries().sum(), &x);
/// assert_eq!(gradient.to_array(), array![[2.0, 4.0]]);
/// ```
#[derive(Clone, Differentiable)]
pub struct Matrix<T: Real> {
    entries: Buffer<T>,
    shape: [usize; 2],
}

impl<T: Real> Matrix<T> {
    /// The matrix that has these entries, row by row.
    ///
    /// ```
    /// use zymase::gpu::{Device, Matrix};
    ///
    /// let matrix = Matrix::new(2, 2, Device::cpu().upload(&[1.0, 2.0, 3.0, 4.0]));
    /// assert_eq!(matrix.to_array()[(1, 0)], 3.0);
    /// ```
    ///
    /// # Panics
    /// Unless there are `rows * columns` entries.
    #[inline]
    #[track_caller]
    pub fn new(rows: usize, columns: usize, entries: Buffer<T>) -> Self {
        let count = entries.len();
        assert!(rows.checked_mul(columns) == Some(count), "a {rows} × {columns} matrix cannot have {count} entries");
        Self { entries, shape: [rows, columns] }
    }

    /// A copy of an array of any layout.
    ///
    /// ```
    /// use zymase::gpu::{Device, Matrix};
    ///
    /// let matrix = Matrix::upload(Device::cpu(), &zymase::ndarray::array![[1.0, 2.0], [3.0, 4.0]].t());
    /// assert_eq!(matrix.entries().to_vec(), [1.0, 3.0, 2.0, 4.0]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn upload(device: Device, array: &ArrayRef2<T>) -> Self {
        Self::new(array.nrows(), array.ncols(), device.upload(&array.iter().copied().collect::<Vec<_>>()))
    }

    /// A copy on the host.
    ///
    /// ```
    /// use zymase::gpu::{Device, Matrix};
    ///
    /// let column = Matrix::new(2, 1, Device::cpu().upload(&[1.0, 2.0]));
    /// assert_eq!(column.to_array(), zymase::ndarray::array![[1.0], [2.0]]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn to_array(&self) -> Array2<T> {
        Array2::from_shape_vec(self.shape, self.entries.to_vec()).expect("it has that many entries")
    }

    /// Row by row.
    ///
    /// ```
    /// use zymase::gpu::{Device, Matrix};
    ///
    /// assert_eq!(Matrix::new(1, 2, Device::cpu().upload(&[1.0, 2.0])).entries().sum(), 3.0);
    /// ```
    #[inline]
    pub fn entries(&self) -> &Buffer<T> {
        &self.entries
    }

    /// The numbers of rows and columns.
    ///
    /// ```
    /// use zymase::gpu::{Device, Matrix};
    ///
    /// assert_eq!(Matrix::<f64>::new(2, 3, Device::cpu().zeros(6)).dim(), (2, 3));
    /// ```
    #[inline]
    pub fn dim(&self) -> (usize, usize) {
        (self.shape[0], self.shape[1])
    }

    /// A transposed copy. A product needs none: see [`t_dot`](Self::t_dot) and [`dot_t`](Self::dot_t).
    ///
    /// ```
    /// use zymase::gpu::{Device, Matrix};
    ///
    /// let matrix = Matrix::new(2, 2, Device::cpu().upload(&[1.0, 2.0, 3.0, 4.0]));
    /// assert_eq!(matrix.transposed().entries().to_vec(), [1.0, 3.0, 2.0, 4.0]);
    /// ```
    #[inline]
    pub fn transposed(&self) -> Self {
        let ([rows, columns], old) = (self.shape, &self.entries);
        Self::new(columns, rows, old.device().map(old.len(), old, move |at, old| old[at % rows * columns + at / rows]))
    }

    /// The product of `self` and `other`.
    ///
    /// ```
    /// use zymase::gpu::{Device, Matrix};
    ///
    /// let shear = Matrix::new(2, 2, Device::cpu().upload(&[1.0, 2.0, 0.0, 1.0]));
    /// assert_eq!(shear.dot(&shear).entries().to_vec(), [1.0, 4.0, 0.0, 1.0]);
    /// ```
    ///
    /// # Panics
    /// If their shapes do not fit, or their devices differ.
    #[inline]
    #[track_caller]
    pub fn dot(&self, other: &Self) -> Self {
        self.product(other, [Plain, Plain])
    }

    /// The product of `self`'s transpose and `other`.
    ///
    /// ```
    /// use zymase::gpu::{Device, Matrix};
    ///
    /// let row = Matrix::new(1, 2, Device::cpu().upload(&[1.0, 2.0]));
    /// assert_eq!(row.t_dot(&row).entries().to_vec(), [1.0, 2.0, 2.0, 4.0]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn t_dot(&self, other: &Self) -> Self {
        self.product(other, [Transposed, Plain])
    }

    /// The product of `self` and `other`'s transpose.
    ///
    /// ```
    /// use zymase::gpu::{Device, Matrix};
    ///
    /// let row = Matrix::new(1, 2, Device::cpu().upload(&[1.0, 2.0]));
    /// assert_eq!(row.dot_t(&row).entries().to_vec(), [5.0]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn dot_t(&self, other: &Self) -> Self {
        self.product(other, [Plain, Transposed])
    }

    #[inline]
    #[track_caller]
    fn product(&self, other: &Self, orientations: [Orientation; 2]) -> Self {
        let (a, b, device) = (&self.entries, &other.entries, self.entries.device());
        let turned = |[rows, columns]: [usize; 2], orientation: Orientation| {
            if orientation.is_transposed() { [columns, rows] } else { [rows, columns] }
        };
        let ([rows, inner], [needed, columns]) =
            (turned(self.shape, orientations[0]), turned(other.shape, orientations[1]));
        assert!(inner == needed, "cannot multiply a {rows} × {inner} matrix by a {needed} × {columns} one");
        if b.device() != device {
            host::launch::refuse_device(b.device(), device);
        }
        if a.handle == 0 || !blas::has_products(a.handle) {
            let turned = |array: Array2<T>, orientation: Orientation| {
                if orientation.is_transposed() { array.reversed_axes() } else { array }
            };
            return Self::upload(
                device,
                &turned(self.to_array(), orientations[0]).dot(&turned(other.to_array(), orientations[1])),
            );
        }
        let product = blas::Product { sizes: [rows, inner, columns], orientations, layout: Layout::of::<T>() };
        let made = blas::multiply(product, [a.handle, b.handle], [a.activity(), b.activity()]);
        let entries = Buffer::on_gpu(device, made.handle, rows * columns);
        Self::new(rows, columns, entries.derived_from(&[a.token, b.token], Ticket::new(made.step)))
    }
}

#[cfg(feature = "linalg")]
impl<T: Real> Matrix<T> {
    /// The singular values, descending, as [`linalg::svdvals`](crate::linalg::svdvals) gives them.
    ///
    /// ```
    /// use zymase::gpu::{Device, Matrix};
    ///
    /// let row = Matrix::<f64>::new(1, 2, Device::cpu().upload(&[3.0, 4.0]));
    /// assert!((row.svdvals().get(0) - 5.0).abs() < 1e-14);
    /// ```
    ///
    /// # Panics
    /// If an entry is not finite, or if a matrix on a GPU has over 2²⁸ entries.
    #[inline]
    #[track_caller]
    pub fn svdvals(&self) -> Buffer<T> {
        let ([rows, columns], device) = (self.shape, self.entries.device());
        if self.entries.handle == 0 || self.entries.is_empty() || !host::svd::has_solver(self.entries.handle) {
            return device.upload(&crate::features::linalg::svdvals(&self.to_array()).to_vec());
        }
        // cuSOLVER reads by columns, and takes no wide matrix.
        if rows > columns { self.transposed() } else { self.clone() }.svdvals_of_wide()
    }

    /// With the vectors held constant, `uᵀ A v` has the first derivative of their singular value.
    #[inline]
    #[track_caller]
    fn svdvals_of_wide(&self) -> Buffer<T> {
        let ([rows, columns], device) = (self.shape, self.entries.device());
        let activity = self.entries.activity();
        let finite = device.map(self.entries.len(), stop_gradient(&self.entries), |at, entries| {
            assert!(entries[at].is_finite(), "svdvals: the matrix has an entry that is not finite");
            entries[at]
        });
        let host::svd::Decomposition { u, values, vt, status, to_ut } =
            host::svd::decompose(finite.handle, self.shape, Layout::of::<T>(), activity);
        let (values, status) = (Buffer::<T>::on_gpu(device, values, rows), Buffer::<i32>::on_gpu(device, status, 1));
        let (vectors, length) = if activity.varies() { (rows, columns) } else { (0, 0) };
        let (u, vt) = (Buffer::<T>::on_gpu(device, u, rows * vectors), Buffer::<T>::on_gpu(device, vt, rows * length));
        let rotated =
            if activity.varies() { Self::new(rows, rows, u).product(self, [to_ut, Plain]).entries } else { u };
        device.map(rows, (&values, &status, &rotated, &vt), move |row, (values, status, rotated, vt)| {
            assert!(status[0] == 0, "svdvals: the decomposition did not converge");
            let value = values[row];
            // A singular value is a norm, whose slope at zero is zero.
            let entries = row * length..(row + usize::from(value != T::zero())) * length;
            let projected = entries.fold(T::zero(), |sum, at| sum + rotated[at] * vt[at]);
            value + (projected - stop_gradient(projected))
        })
    }
}

impl<T: Real> fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} × {} Matrix on {}", self.shape[0], self.shape[1], self.entries.device())
    }
}
