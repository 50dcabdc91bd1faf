//! The derivatives of triangular factorisations, solves and inverses. Their steps would take a tape of the cube of the size.

use super::arrays::{Linearization, Vec, apply};
use super::dense::{Dense, add_product, multiply_triangles, product, solve_lower, solve_upper};

/// Up to this many rows, the steps cost less than a rule.
pub const SMALL: usize = 24;

#[inline]
fn like(shape: &Dense, entries: Vec<f64>) -> Dense {
    Dense { rows: shape.rows, columns: shape.columns, entries }
}

#[inline]
fn keep(matrix: &mut Dense, is_kept: impl Fn(usize, usize) -> bool) {
    matrix.update(|i, j, entry| if is_kept(i, j) { entry } else { 0.0 });
}

/// Keeps the lower triangle, and half of the diagonal.
#[inline]
fn halve(matrix: &mut Dense) {
    matrix.update(|i, j, entry| {
        if i > j {
            entry
        } else if i == j {
            entry / 2.0
        } else {
            0.0
        }
    });
}

struct Cholesky(Dense);

/// Gives `l` its derivative as the factor of the matrix whose lower triangle `a` has. Above the diagonal, `l` is zero.
#[inline]
pub fn cholesky(a: &Dense, l: &mut Dense) {
    let size = a.rows;
    apply(&a.entries, &mut l.entries, |_, l| Cholesky(Dense::from_fn(size, size, |i, j| l[i + j * size])));
}

impl Linearization for Cholesky {
    fn forward(&self, tangent: Vec<f64>) -> Vec<f64> {
        let (l, lower) = (self.0.view(), like(&self.0, tangent));
        let mut m = Dense::from_fn(l.rows, l.rows, |i, j| lower[(i.max(j), i.min(j))]);
        solve_lower(l, m.view_mut());
        solve_lower(l, m.view_mut().t());
        halve(&mut m);
        product(l, m.view()).entries
    }

    fn reverse(&self, adjoint: Vec<f64>) -> Vec<f64> {
        let (l, mut m) = (self.0.view(), like(&self.0, adjoint));
        multiply_triangles(l.t(), m.view_mut());
        halve(&mut m);
        solve_upper(l.t(), m.view_mut());
        solve_upper(l.t(), m.view_mut().t());
        for j in 0..m.columns {
            for i in j + 1..m.rows {
                m[(i, j)] += core::mem::take(&mut m[(j, i)]);
            }
        }
        m.entries
    }
}

struct Lu {
    l: Dense,
    u: Dense,
}

/// Gives `lu` its derivative as both factors of `a`, whose rows are in the order of the pivots.
#[inline]
pub fn lu(a: &Dense, lu: &mut Dense) {
    let size = a.rows;
    apply(&a.entries, &mut lu.entries, |_, lu| Lu {
        l: Dense::from_fn(size, size, |i, j| if i > j { lu[i + j * size] } else { f64::from(u8::from(i == j)) }),
        u: Dense::from_fn(size, size, |i, j| if i > j { 0.0 } else { lu[i + j * size] }),
    });
}

/// What lies below the diagonal, and the rest.
#[inline]
fn split(mut lower: Dense) -> [Dense; 2] {
    let mut upper = lower.clone();
    keep(&mut lower, |i, j| i > j);
    keep(&mut upper, |i, j| i <= j);
    [lower, upper]
}

impl Linearization for Lu {
    fn forward(&self, tangent: Vec<f64>) -> Vec<f64> {
        let mut m = like(&self.l, tangent);
        solve_lower(self.l.view(), m.view_mut());
        solve_lower(self.u.t(), m.view_mut().t());
        let [lower, upper] = split(m);
        let mut both = product(self.l.view(), lower.view());
        add_product(both.view_mut(), 1.0, upper.view(), self.u.view());
        both.entries
    }

    fn reverse(&self, adjoint: Vec<f64>) -> Vec<f64> {
        let [lower, upper] = split(like(&self.l, adjoint));
        let (mut m, upper) = (product(self.l.t(), lower.view()), product(upper.view(), self.u.t()));
        m.update(|i, j, entry| if i > j { entry } else { upper[(i, j)] });
        solve_upper(self.l.t(), m.view_mut());
        solve_upper(self.u.view(), m.view_mut().t());
        m.entries
    }
}

struct Solve {
    l: Dense,
    x: Dense,
}

/// Gives `x` its derivative as `l⁻¹ b`. The columns of `both` are those of the lower triangle `l`, and then those of `b`.
#[inline]
pub fn solve(both: &Dense, x: &mut Dense) {
    let (size, columns) = (x.rows, x.columns);
    apply(&both.entries, &mut x.entries, |both, x| Solve {
        l: Dense::from_fn(size, size, |i, j| both[i + j * size]),
        x: Dense::from_fn(size, columns, |i, j| x[i + j * size]),
    });
}

impl Linearization for Solve {
    fn forward(&self, mut tangent: Vec<f64>) -> Vec<f64> {
        let mut b = like(&self.x, tangent.split_off(self.l.entries.len()));
        add_product(b.view_mut(), -1.0, like(&self.l, tangent).view(), self.x.view());
        solve_lower(self.l.view(), b.view_mut());
        b.entries
    }

    fn reverse(&self, adjoint: Vec<f64>) -> Vec<f64> {
        let (size, mut b) = (self.l.rows, like(&self.x, adjoint));
        solve_upper(self.l.t(), b.view_mut());
        let l = product(b.view(), self.x.t());
        Dense::from_fn(size, size + b.columns, |i, j| if j < size { -l[(i, j)] } else { b[(i, j - size)] }).entries
    }
}

struct Inverse(Dense);

#[inline]
pub fn inverse(a: &Dense, inverse: &mut Dense) {
    let size = a.rows;
    apply(&a.entries, &mut inverse.entries, |_, y| Inverse(Dense::from_fn(size, size, |i, j| y[i + j * size])));
}

impl Inverse {
    #[inline]
    fn between(&self, side: super::dense::View, middle: Vec<f64>) -> Vec<f64> {
        let mut middle = like(&self.0, middle);
        let half = product(side, middle.view());
        middle.update(|_, _, _| 0.0);
        add_product(middle.view_mut(), -1.0, half.view(), side);
        middle.entries
    }
}

impl Linearization for Inverse {
    fn forward(&self, tangent: Vec<f64>) -> Vec<f64> {
        self.between(self.0.view(), tangent)
    }

    fn reverse(&self, adjoint: Vec<f64>) -> Vec<f64> {
        self.between(self.0.t(), adjoint)
    }
}
