//! Dense matrices, with products and triangular solves. The crate supplies the routine for large products.

use super::arrays::{Vec, vec};
use super::product::add_large_product;
use core::ops::{Index, IndexMut, Range};

/// Up to this many terms, a library's routine takes longer to start than plain loops take.
const FEW_TERMS: usize = 1000;
const BLOCK: usize = 32;

/// Stored by columns.
#[derive(Clone)]
pub struct Dense {
    pub rows: usize,
    pub columns: usize,
    pub entries: Vec<f64>,
}

/// Part of a [`Dense`], which must outlive it.
#[derive(Clone, Copy)]
pub struct View {
    pub start: *mut f64,
    pub rows: usize,
    pub columns: usize,
    pub down: isize,
    pub across: isize,
}

impl Dense {
    #[inline]
    pub fn from_fn(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut matrix = Dense { rows, columns, entries: vec![0.0; rows * columns] };
        matrix.update(|i, j, _| entry(i, j));
        matrix
    }

    #[inline]
    pub fn update(&mut self, mut change: impl FnMut(usize, usize, f64) -> f64) {
        for j in 0..self.columns {
            for i in 0..self.rows {
                self[(i, j)] = change(i, j, self[(i, j)]);
            }
        }
    }

    /// It may only be read.
    #[inline]
    pub fn view(&self) -> View {
        let &Dense { rows, columns, ref entries } = self;
        View { start: entries.as_ptr().cast_mut(), rows, columns, down: 1, across: rows as isize }
    }

    #[inline]
    pub fn view_mut(&mut self) -> View {
        View { start: self.entries.as_mut_ptr(), ..self.view() }
    }

    #[inline]
    pub fn t(&self) -> View {
        self.view().t()
    }
}

impl Index<(usize, usize)> for Dense {
    type Output = f64;

    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.entries[i.wrapping_add(j.wrapping_mul(self.rows))]
    }
}

impl IndexMut<(usize, usize)> for Dense {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.entries[i.wrapping_add(j.wrapping_mul(self.rows))]
    }
}

impl View {
    #[inline]
    pub fn t(self) -> View {
        View { rows: self.columns, columns: self.rows, down: self.across, across: self.down, ..self }
    }

    #[inline]
    fn at(self, i: usize, j: usize) -> *mut f64 {
        self.start
            .wrapping_offset((i as isize).wrapping_mul(self.down).wrapping_add((j as isize).wrapping_mul(self.across)))
    }

    #[inline]
    fn part(self, rows: Range<usize>, columns: Range<usize>) -> View {
        View { start: self.at(rows.start, columns.start), rows: rows.len(), columns: columns.len(), ..self }
    }

    #[inline]
    fn upside_down(self) -> View {
        View { start: self.at(self.rows.wrapping_sub(1), 0), down: -self.down, ..self }
    }
}

/// `c += factor * a * b`
pub fn add_product(c: View, factor: f64, a: View, b: View) {
    assert!(a.rows == c.rows && a.columns == b.rows && b.columns == c.columns);
    if a.rows * a.columns * b.columns <= FEW_TERMS || !add_large_product(c, factor, a, b) {
        for j in 0..c.columns {
            for i in 0..c.rows {
                let mut sum = 0.0;
                // SAFETY: the shapes agree.
                unsafe {
                    for k in 0..a.columns {
                        sum += *a.at(i, k) * *b.at(k, j);
                    }
                    *c.at(i, j) += factor * sum;
                }
            }
        }
    }
}

#[inline]
pub fn product(a: View, b: View) -> Dense {
    let mut c = Dense { rows: a.rows, columns: b.columns, entries: vec![0.0; a.rows * b.columns] };
    add_product(c.view_mut(), 1.0, a, b);
    c
}

/// `to = a b`, where `to` may overlap `b`.
#[inline]
fn multiply_block(a: View, b: View, to: View) {
    let found = product(a, b);
    for j in 0..to.columns {
        for i in 0..to.rows {
            // SAFETY: the product has the shape of `to`.
            unsafe { *to.at(i, j) = found[(i, j)] };
        }
    }
}

/// Overwrites the lower triangle of `b` with that of `u b`, where `u` is zero below its diagonal.
pub fn multiply_triangles(u: View, b: View) {
    assert!(u.rows == b.rows && u.columns == b.rows && b.columns == b.rows);
    let (size, mut first) = (b.rows, 0);
    while first < size {
        let end = (first + 4 * BLOCK).min(size);
        multiply_block(u.part(first..end, first..size), b.part(first..size, 0..end), b.part(first..end, 0..end));
        first = end;
    }
}

/// Overwrites `b` with `l⁻¹ b`. It reads only the lower triangle of `l`.
pub fn solve_lower(l: View, b: View) {
    assert!(l.rows == b.rows && l.columns == b.rows);
    let mut first = 0;
    while first < b.rows {
        let (end, all) = ((first + BLOCK).min(b.rows), b.columns);
        let (diagonal, rows) = (l.part(first..end, first..end), b.part(first..end, 0..all));
        add_product(rows, -1.0, l.part(first..end, 0..first), b.part(0..first, 0..all));
        // A product with the block's inverse runs several times as fast as substitution.
        let mut inverse = Dense::from_fn(end - first, end - first, |i, j| f64::from(u8::from(i == j)));
        for j in 0..inverse.columns {
            for i in j..inverse.rows {
                // SAFETY: the block has the shape of its inverse.
                unsafe {
                    let mut rest = inverse[(i, j)];
                    for k in j..i {
                        rest -= *diagonal.at(i, k) * inverse[(k, j)];
                    }
                    inverse[(i, j)] = rest / *diagonal.at(i, i);
                }
            }
        }
        multiply_block(inverse.view(), rows, rows);
        first = end;
    }
}

#[inline]
pub fn solve_upper(u: View, b: View) {
    solve_lower(u.upside_down().t().upside_down().t(), b.upside_down());
}
