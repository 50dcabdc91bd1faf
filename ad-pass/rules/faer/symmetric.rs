//! The derivatives of the factors of a symmetric matrix. The matrix is a packed lower triangle.

use super::arrays::{Linearization, Vec, apply};
use super::dense::{Dense, add_product, product, solve_lower, solve_upper};
use super::floats::constant;
use super::types::{mirror, pack, packed_at, part, unpack};
use core::ops::Range;

/// Wide enough for faer's products to run at their full speed.
const BLOCK: usize = 64;

/// `l⁻¹ a l⁻ᵀ`
#[inline]
fn reduced(l: &Dense, a: &[f64]) -> Dense {
    let mut x = mirror(l.rows, a);
    solve_lower(l.view(), x.view_mut());
    solve_lower(l.view(), x.view_mut().t());
    x
}

/// The transpose of [`reduced`].
#[inline]
fn restored(l: &Dense, mut x: Dense) -> Vec<f64> {
    solve_upper(l.t(), x.view_mut());
    solve_upper(l.t(), x.view_mut().t());
    pack(l.rows, |i, j| if i == j { x[(i, i)] } else { x[(i, j)] + x[(j, i)] })
}

/// Keeps the lower triangle, and half of the diagonal.
#[inline]
fn halved(mut x: Dense) -> Dense {
    x.update(|i, j, entry| if i < j { 0.0 } else { entry * if i == j { 0.5 } else { 1.0 } });
    x
}

struct Cholesky {
    size: usize,
    stride: usize,
    /// Packed.
    l: Vec<f64>,
}

/// Gives `l` its derivative, where a = l lᵀ. Its columns begin `stride` apart.
#[inline]
pub fn cholesky(size: usize, a: &[f64], l: &mut [f64], stride: usize) {
    apply(a, l, |_, l| Cholesky { size, stride, l: pack(size, |i, j| l[i + j * stride]) });
}

impl Linearization for Cholesky {
    #[inline]
    fn forward(&self, tangent: Vec<f64>) -> Vec<f64> {
        let l = unpack(self.size, &self.l);
        let found = product(l.view(), halved(reduced(&l, &tangent)).view());
        Dense::from_fn(self.stride, self.size, |i, j| if (j..self.size).contains(&i) { found[(i, j)] } else { 0.0 })
            .entries
    }

    /// Undoes a factorisation by blocks of columns, which takes under a third of the closed form's arithmetic.
    #[inline]
    fn reverse(&self, adjoint: Vec<f64>) -> Vec<f64> {
        let (size, factor) = (self.size, unpack(self.size, &self.l));
        let mut all = Dense { rows: self.stride, columns: size, entries: adjoint };
        let (l, mut end) = (factor.view(), size);
        while end > 0 {
            let first = end.saturating_sub(BLOCK);
            let (width, [before, own, after]) = (end - first, [0..first, first..end, end..size]);
            let block = |of, rows: &Range<usize>, columns: &Range<usize>| part(of, rows.clone(), columns.clone());
            let diagonal = Dense::from_fn(width, width, |i, j| factor[(first + i, first + j)]);
            let mut corner = Dense::from_fn(width, width, |i, j| if i < j { 0.0 } else { all[(first + i, first + j)] });

            let m = all.view_mut();
            let (below, beside) = (block(m, &after, &own), block(l, &own, &before));
            solve_upper(diagonal.t(), below.t());
            add_product(block(m, &after, &before), -1.0, below, beside);
            add_product(block(m, &own, &before), -1.0, below.t(), block(l, &after, &before));
            add_product(corner.view_mut(), -1.0, below.t(), block(l, &after, &own));

            // What lies above the corner's diagonal does not reach the lower triangle of this product.
            let corner = restored(&diagonal, halved(product(diagonal.t(), corner.view())));
            let mut both = mirror(width, &corner);
            both.update(|i, j, entry| if i == j { 2.0 * entry } else { entry });
            add_product(block(m, &own, &before), -1.0, both.view(), beside);
            for j in 0..width {
                (j..width).for_each(|i| all[(first + i, first + j)] = corner[packed_at(width, i, j)]);
            }
            end = first;
        }
        drop(factor);
        pack(size, |i, j| all[(i, j)])
    }
}

/// A = L B Lᵀ, where B has blocks of one or two rows, and L is the identity within those.
struct Blocks {
    size: usize,
    both: Vec<f64>,
    /// One where a block of two rows begins, and else zero.
    pairs: Vec<f64>,
}

/// Gives `both` its derivative. It is packed, and has B within the blocks, and L below them.
#[inline]
pub fn blocks(size: usize, a: &[f64], both: &mut [f64], pairs: &[f64]) {
    apply(a, both, |_, both| Blocks {
        size,
        both: pack(size, |i, j| both[packed_at(size, i, j)]),
        pairs: pairs.iter().map(|&pair| constant(pair)).collect(),
    });
}

#[inline]
pub fn is_in_block(pairs: &[f64], i: usize, j: usize) -> bool {
    i == j || (i == j + 1 && pairs[j] > 0.0)
}

impl Blocks {
    #[inline]
    fn is_below(&self, i: usize, j: usize) -> bool {
        i > j && !is_in_block(&self.pairs, i, j)
    }

    #[inline]
    fn l(&self) -> Dense {
        let mut l = unpack(self.size, &self.both);
        l.update(|i, j, entry| if self.is_below(i, j) { entry } else { f64::from(u8::from(i == j)) });
        l
    }

    /// What lies below the blocks of `x`, times B⁻¹.
    #[inline]
    fn divided(&self, x: &Dense) -> Dense {
        let b = |i: usize, j: usize| self.both[packed_at(self.size, i.max(j), i.min(j))];
        Dense::from_fn(self.size, self.size, |i, j| {
            let other = if self.pairs[j] > 0.0 { j + 1 } else { j - usize::from(j > 0 && self.pairs[j - 1] > 0.0) };
            match () {
                _ if !self.is_below(i, j) => 0.0,
                _ if other == j => x[(i, j)] / b(j, j),
                _ => {
                    // The pivoting makes the block's corner its largest entry.
                    let (corner, ratio) = (b(j, other), b(other, other) / b(j, other));
                    (x[(i, j)] * ratio - x[(i, other)]) / (b(j, j) * ratio - corner)
                }
            }
        })
    }
}

impl Linearization for Blocks {
    #[inline]
    fn forward(&self, tangent: Vec<f64>) -> Vec<f64> {
        let l = self.l();
        let x = reduced(&l, &tangent);
        let below = product(l.view(), self.divided(&x).view());
        pack(self.size, |i, j| if self.is_below(i, j) { below[(i, j)] } else { x[(i, j)] })
    }

    #[inline]
    fn reverse(&self, adjoint: Vec<f64>) -> Vec<f64> {
        let (l, mut below) = (self.l(), unpack(self.size, &adjoint));
        below.update(|i, j, entry| if self.is_below(i, j) { entry } else { 0.0 });
        let mut x = self.divided(&product(l.t(), below.view()));
        x.update(
            |i, j, entry| if is_in_block(&self.pairs, i, j) { adjoint[packed_at(self.size, i, j)] } else { entry },
        );
        restored(&l, x)
    }
}
