//! faer's own routine for large products, on as many threads as its factorisations use.

use super::dense::View;
use crate::linalg::matmul::matmul;
use crate::{Accum, MatMut, MatRef, Par};

#[cfg(feature = "rayon")]
#[inline]
fn threads() -> Par {
    let count = super::unread::number(|| crate::get_global_parallelism().degree());
    core::num::NonZero::new(count).filter(|count| count.get() > 1).map_or(Par::Seq, Par::Rayon)
}

#[cfg(not(feature = "rayon"))]
#[inline]
fn threads() -> Par {
    Par::Seq
}

/// `c += factor * a * b`
#[inline]
pub fn add_large_product(c: View, factor: f64, a: View, b: View) -> bool {
    // SAFETY: each view is of a live matrix, and `c` overlaps neither of the others.
    unsafe {
        let read = |m: View| MatRef::from_raw_parts(m.start, m.rows, m.columns, m.down, m.across);
        let sum = MatMut::from_raw_parts_mut(c.start, c.rows, c.columns, c.down, c.across);
        matmul(sum, Accum::Add, read(a), read(b), factor, threads());
    }
    true
}
