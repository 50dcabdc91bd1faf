//! The matrices that the rules work on. Every request holds this code, and ndarray's would take far longer to prepare.

use std::ops::{Index, IndexMut};

use ndarray::{Array2, ArrayRef, Dimension};
use zymase_macros::Differentiable;

use super::{Error, narrowed};
use crate::rules::flat::gather;
use crate::values::float::Float;
use crate::values::orientation::Orientation::{self, Plain, Transposed};

/// Stored row by row.
#[derive(Clone, Differentiable)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub entries: Vec<f64>,
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.entries[row * self.columns + column]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.entries[row * self.columns + column]
    }
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, entries: vec![0.0; rows * columns] }
    }

    #[inline]
    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for row in 0..rows {
            for column in 0..columns {
                matrix[(row, column)] = entry(row, column);
            }
        }
        matrix
    }

    pub fn finite<T: Float, D: Dimension>(rows: usize, columns: usize, array: &ArrayRef<T, D>) -> Result<Self, Error> {
        let entries = gather(array);
        match entries.iter().position(|entry| !entry.is_finite()) {
            Some(index) => Err(Error::NotFinite { row: index / columns, column: index % columns }),
            None => Ok(Self { rows, columns, entries }),
        }
    }

    /// The right-hand sides of a system with this many rows.
    pub fn sides<T: Float, D: Dimension>(size: usize, b: &ArrayRef<T, D>) -> Result<Self, Error> {
        match *b.shape() {
            [rows] if rows == size => Self::finite(rows, 1, b),
            [rows, columns] if rows == size => Self::finite(rows, columns, b),
            _ => Err(Error::WrongSide { rows: size, shape: b.shape().to_vec() }),
        }
    }

    pub fn into_array<T: Float>(self) -> Array2<T> {
        Array2::from_shape_vec((self.rows, self.columns), narrowed(self.entries)).expect("it has that many entries")
    }

    pub fn columns(&self, first: usize, count: usize) -> Self {
        Self::from_fn(self.rows, count, |row, column| self[(row, first + column)])
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |row, column| self[(column, row)])
    }

    pub fn symmetric_part(&self) -> Self {
        Self::from_fn(self.rows, self.rows, |row, column| 0.5 * self[(row, column)] + 0.5 * self[(column, row)])
    }

    pub fn plus(&self, factor: f64, other: &Self) -> Self {
        Self::from_fn(self.rows, self.columns, |row, column| self[(row, column)] + factor * other[(row, column)])
    }

    pub fn with_columns_scaled(&self, factors: &[f64]) -> Self {
        Self::from_fn(self.rows, self.columns, |row, column| self[(row, column)] * factors[column])
    }

    pub fn times(&self, other: &Self) -> Self {
        product(self, Plain, other, Plain)
    }

    pub fn transposed_times(&self, other: &Self) -> Self {
        product(self, Transposed, other, Plain)
    }

    pub fn times_transposed(&self, other: &Self) -> Self {
        product(self, Plain, other, Transposed)
    }

    /// The inner product of each column with the same column of `other`.
    pub fn column_products(&self, other: &Self) -> Vec<f64> {
        let mut sums = vec![0.0; self.columns];
        for row in 0..self.rows {
            for (column, sum) in sums.iter_mut().enumerate() {
                *sum += self[(row, column)] * other[(row, column)];
            }
        }
        sums
    }
}

pub fn product(a: &Matrix, of_a: Orientation, b: &Matrix, of_b: Orientation) -> Matrix {
    let view = |of: &Matrix, orientation: Orientation| {
        assert_eq!(of.entries.len(), of.rows * of.columns);
        let stride = of.columns.cast_signed();
        if orientation.is_transposed() { (of.columns, of.rows, 1, stride) } else { (of.rows, of.columns, stride, 1) }
    };
    let ((rows, terms, a_row, a_column), (b_rows, columns, b_row, b_column)) = (view(a, of_a), view(b, of_b));
    assert_eq!(terms, b_rows);
    let mut result = Matrix::zeros(rows, columns);
    let (a, b, c) = (a.entries.as_ptr(), b.entries.as_ptr(), result.entries.as_mut_ptr());
    if !result.entries.is_empty() {
        // SAFETY: the shapes were checked, and each set of strides stays within its matrix.
        unsafe {
            matrixmultiply::dgemm(
                rows,
                terms,
                columns,
                1.0,
                a,
                a_row,
                a_column,
                b,
                b_row,
                b_column,
                0.0,
                c,
                columns.cast_signed(),
                1,
            );
        }
    }
    result
}
