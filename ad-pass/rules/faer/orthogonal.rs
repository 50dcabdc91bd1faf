//! The derivative of R, where A = Q R has no more columns than rows. The signs of its diagonal stay as they are.

use super::arrays::{Linearization, Vec, apply};
use super::dense::{Dense, product, solve_lower, solve_upper};

struct Triangle {
    a: Dense,
    r: Dense,
}

#[inline]
pub fn triangle(a: &Dense, r: &mut Dense) {
    let (rows, size) = (a.rows, a.columns);
    apply(&a.entries, &mut r.entries, |a, r| Triangle {
        a: Dense::from_fn(rows, size, |i, j| a[i + j * rows]),
        r: Dense::from_fn(size, size, |i, j| if i > j { 0.0 } else { r[i + j * size] }),
    });
}

impl Triangle {
    /// `m R⁻¹`
    #[inline]
    fn divided(&self, entries: Vec<f64>) -> Dense {
        let mut m = Dense { entries, ..self.a };
        solve_lower(self.r.t(), m.view_mut().t());
        m
    }
}

impl Linearization for Triangle {
    #[inline]
    fn forward(&self, tangent: Vec<f64>) -> Vec<f64> {
        let x = product(self.divided(self.a.entries.clone()).t(), self.divided(tangent).view());
        let folded = Dense::from_fn(x.rows, x.rows, |i, j| match () {
            _ if i < j => x[(i, j)] + x[(j, i)],
            _ if i == j => x[(i, i)],
            _ => 0.0,
        });
        product(folded.view(), self.r.view()).entries
    }

    #[inline]
    fn reverse(&self, adjoint: Vec<f64>) -> Vec<f64> {
        // What lies below the adjoint's diagonal does not reach the upper triangle of this product.
        let folded = product(Dense { entries: adjoint, ..self.r }.view(), self.r.t());
        let x = Dense::from_fn(folded.rows, folded.rows, |i, j| folded[(i.min(j), i.max(j))]);
        let mut m = product(self.divided(self.a.entries.clone()).view(), x.view());
        solve_upper(self.r.view(), m.view_mut().t());
        m.entries
    }
}
