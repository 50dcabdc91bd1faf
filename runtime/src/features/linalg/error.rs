//! Why a factorisation failed.

use std::fmt;

/// Why a function of [`linalg`](super) has no result.
///
/// ```
/// use zymase::linalg::{Error, logdet};
///
/// assert_eq!(logdet(&zymase::ndarray::array![[1.0, 2.0], [2.0, 4.0]]), Err(Error::Singular));
/// ```
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// An entry is infinite or NaN.
    NotFinite {
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
    },
    /// The matrix must be square.
    NotSquare {
        /// Its number of rows.
        rows: usize,
        /// Its number of columns.
        columns: usize,
    },
    /// The right-hand side does not suit the matrix.
    WrongSide {
        /// The matrix's number of rows.
        rows: usize,
        /// The side's shape.
        shape: Vec<usize>,
    },
    /// A pivot is zero, or no larger than its own rounding error.
    Singular,
    /// A pivot is negative, zero, or no larger than its own rounding error.
    NotPositiveDefinite,
    /// A sparse matrix has 2³² rows or more, or there is no memory for its factors.
    TooLarge,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotFinite { row, column } => write!(f, "the entry at [{row}, {column}] is not finite"),
            Self::NotSquare { rows, columns } => write!(f, "the matrix must be square, but is {rows} × {columns}"),
            Self::WrongSide { rows, shape } => {
                write!(f, "the right-hand side must be a vector or matrix of {rows} rows, but has the shape {shape:?}")
            }
            Self::Singular => write!(f, "the matrix is singular to working precision"),
            Self::NotPositiveDefinite => write!(f, "the matrix is not positive definite to working precision"),
            Self::TooLarge => write!(f, "the matrix or its factors are too large"),
        }
    }
}

// `unwrap` is how most losses will show this error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
