//! How a factorised matrix varies: as A + M, where A is constant, and M is zero but has the matrix's derivative.

use super::arrays::Vec;
use super::dense::{Dense, View, add_product};
use super::floats::movement;
use super::types::{mirror, pack, packed_at, part, unpack, wide};
use crate::{MatRef, Side};
use faer_traits::ComplexField;

/// From this many right sides on, it pays to unpack a triangle for a product.
const MANY_SIDES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// By columns.
    Full,
    /// A packed lower triangle.
    Lower,
    /// The same, for a matrix that is mirrored above its diagonal.
    Symmetric,
    Sparse,
    /// One triangle, which is mirrored.
    SparseSymmetric,
}

/// M. It has no entries if the factorisation was made outside the derivative.
#[derive(Clone, Debug, Default)]
pub struct Movements {
    pub entries: Vec<f64>,
    /// For a sparse matrix, where each column's entries end, and their rows.
    pub ends: Vec<usize>,
    pub rows: Vec<usize>,
}

impl Movements {
    pub fn full<T: ComplexField>(a: MatRef<'_, T>) -> Self {
        let entries = Dense::from_fn(a.nrows(), a.ncols(), |i, j| movement(wide(&a[(i, j)]))).entries;
        Movements { entries, ends: Vec::new(), rows: Vec::new() }
    }

    pub fn triangle<T: ComplexField>(a: MatRef<'_, T>, side: Side) -> Self {
        let a = if matches!(side, Side::Lower) { a } else { a.transpose() };
        Movements { entries: pack(a.nrows(), |i, j| movement(wide(&a[(i, j)]))), ends: Vec::new(), rows: Vec::new() }
    }

    /// It varies if any entry does.
    #[inline]
    pub fn any(&self) -> f64 {
        self.entries.first().copied().unwrap_or(0.0)
    }

    /// An entry of a dense matrix with this many rows.
    #[inline(always)]
    pub fn at(&self, storage: Storage, rows: usize, i: usize, j: usize) -> f64 {
        let index = if storage == Storage::Full { i + j * rows } else { packed_at(rows, i.max(j), i.min(j)) };
        self.entries.get(index).copied().unwrap_or(0.0)
    }

    /// `rest -= M x`, or the same with the transpose. The rows of `x` and `rest` that take part begin at `starts`.
    #[inline(always)]
    pub fn subtract_product(&self, product: Product, x: &Dense, rest: &mut Dense) {
        let Product { storage, shape: [rows, columns], is_transposed, starts: [from, to] } = product;
        if self.entries.is_empty() {
            return;
        }
        let mut subtract_dense = |entries: &[f64]| {
            let m = View { start: entries.as_ptr().cast_mut(), rows, columns, down: 1, across: rows as isize };
            let m = if is_transposed { m.t() } else { m };
            let x = part(x.view(), from..from + m.columns, 0..x.columns);
            add_product(part(rest.view_mut(), to..to + m.rows, 0..x.columns), -1.0, m, x);
        };
        match storage {
            Storage::Full => subtract_dense(&self.entries),
            Storage::Lower if x.columns >= MANY_SIDES => subtract_dense(&unpack(rows, &self.entries).entries),
            Storage::Symmetric if x.columns >= MANY_SIDES => subtract_dense(&mirror(rows, &self.entries).entries),
            Storage::Lower | Storage::Symmetric => self.subtract_packed(storage == Storage::Symmetric, x, rest),
            Storage::Sparse | Storage::SparseSymmetric => self.subtract_sparse(product, x, rest),
        }
    }

    #[inline(always)]
    fn subtract_packed(&self, is_mirrored: bool, x: &Dense, rest: &mut Dense) {
        let size = x.rows;
        for side in 0..x.columns {
            let (x, rest) = (&x.entries[side * size..][..size], &mut rest.entries[side * size..][..size]);
            // Each inner loop has one entry of `x`, so that it saves nothing.
            for (j, &own) in x.iter().enumerate() {
                for (i, rest) in rest[j..].iter_mut().enumerate() {
                    *rest -= self.entries[packed_at(size, j + i, j)] * own;
                }
                for (i, rest) in rest[..if is_mirrored { j } else { 0 }].iter_mut().enumerate() {
                    *rest -= self.entries[packed_at(size, j, i)] * own;
                }
            }
        }
    }

    #[inline(always)]
    fn subtract_sparse(&self, product: Product, x: &Dense, rest: &mut Dense) {
        let Product { storage, is_transposed, starts: [from, to], .. } = product;
        for side in 0..x.columns {
            let mut start = 0;
            for (column, &end) in self.ends.iter().enumerate() {
                for (&row, &entry) in self.rows[start..end].iter().zip(&self.entries[start..end]) {
                    let (i, j) = if is_transposed { (column, row) } else { (row, column) };
                    rest[(to + i, side)] -= entry * x[(from + j, side)];
                    if storage == Storage::SparseSymmetric && i != j {
                        rest[(to + j, side)] -= entry * x[(from + i, side)];
                    }
                }
                start = end;
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Product {
    pub storage: Storage,
    /// Of M itself.
    pub shape: [usize; 2],
    /// Never so for a [lower triangle](Storage::Lower).
    pub is_transposed: bool,
    /// The first rows that take part, of the factor and of the result.
    pub starts: [usize; 2],
}
