//! Where a sparse matrix has entries.

use std::ops::Range;

/// Compressed rows, each with its columns in ascending order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Structure {
    pub columns: usize,
    /// Where each row starts in `indices`, and then where the last one ends.
    pub starts: Vec<usize>,
    pub indices: Vec<usize>,
}

impl Structure {
    /// A structure with no rows yet.
    pub fn new(columns: usize) -> Self {
        Self { columns, starts: vec![0], indices: Vec::new() }
    }

    /// Adds a row. Its columns may come in any order, and more than once.
    pub fn push_row(&mut self, columns: &mut Vec<usize>) {
        columns.sort_unstable();
        columns.dedup();
        self.indices.append(columns);
        self.starts.push(self.indices.len());
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.rows(), self.columns)
    }

    /// The numbers of the entries in `row`.
    pub fn entries(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    pub fn row(&self, row: usize) -> &[usize] {
        &self.indices[self.entries(row)]
    }

    pub fn transposed(&self) -> Self {
        let mut starts = vec![0; self.columns + 1];
        self.indices.iter().for_each(|&column| starts[column + 1] += 1);
        (0..self.columns).for_each(|column| starts[column + 1] += starts[column]);
        let (mut next, mut indices) = (starts.clone(), vec![0; self.indices.len()]);
        for row in 0..self.rows() {
            for &column in self.row(row) {
                indices[next[column]] = row;
                next[column] += 1;
            }
        }
        Self { columns: self.rows(), starts, indices }
    }

    /// Whether this has every entry of `other`, whose shape is equal.
    pub fn contains(&self, other: &Self) -> bool {
        (0..self.rows()).all(|row| {
            let mut own = self.row(row).iter();
            other.row(row).iter().all(|column| own.any(|own| own == column))
        })
    }

    /// The entries of both, whose shapes are equal.
    #[track_caller]
    pub fn union(&self, other: &Self) -> Self {
        let (own, others) = (self.shape(), other.shape());
        assert!(own == others, "a pattern of shape {own:?} cannot be joined with one of shape {others:?}");
        let (mut union, mut columns) = (Self::new(self.columns), Vec::new());
        for row in 0..self.rows() {
            columns.extend(self.row(row).iter().chain(other.row(row)));
            union.push_row(&mut columns);
        }
        union
    }

    /// The same shape, with only the entries of the rows that `keep` accepts.
    pub fn with_rows(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut kept = Self::new(self.columns);
        for row in 0..self.rows() {
            if keep(row) {
                kept.indices.extend(self.row(row));
            }
            kept.starts.push(kept.indices.len());
        }
        kept
    }

    #[cfg(test)]
    pub fn from_fn(rows: usize, columns: usize, mut has: impl FnMut(usize, usize) -> bool) -> Self {
        let mut structure = Self::new(columns);
        for row in 0..rows {
            structure.push_row(&mut (0..columns).filter(|&column| has(row, column)).collect());
        }
        structure
    }
}
