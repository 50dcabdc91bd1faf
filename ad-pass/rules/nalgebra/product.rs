//! The routine that nalgebra itself uses for large products.

use super::dense::View;

/// The pass makes it zero in a GPU's kernel.
#[inline(never)]
fn routines() -> usize {
    usize::from(cfg!(feature = "std"))
}

/// `c += factor * a * b`. Returns false where there is no such routine.
#[inline]
pub fn add_large_product(c: View, factor: f64, a: View, b: View) -> bool {
    if routines() == 0 {
        return false;
    }
    // SAFETY: the caller has compared the shapes.
    #[cfg(feature = "std")]
    unsafe {
        let (m, k, n) = (a.rows, a.columns, b.columns);
        matrixmultiply::dgemm(
            m, k, n, factor, a.start, a.down, a.across, b.start, b.down, b.across, 1.0, c.start, c.down, c.across,
        );
    }
    true
}
