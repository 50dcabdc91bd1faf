//! Solves with the R of a sparse QR, whose layout is private to faer's file.

use super::{QrRef, SymbolicQrRaw};
use crate::sparse::linalg::cholesky::supernodal::SupernodalLltRef;
use crate::sparse::linalg::triangular_solve::{
    solve_upper_triangular_in_place, solve_upper_triangular_transpose_in_place,
};
use crate::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use crate::{Conj, Index, Mat, MatMut};
use dyn_stack::{MemBuffer, MemStack};
use faer_traits::ComplexField;
use reborrow::ReborrowMut;

/// It changes nothing, but makes this file a module of the one that has `QrRef`. That also gives the copy of the sources
/// a folder of its own there, without which faer's `#[path = "../solvers.rs"]` would lead to the original.
#[rule(of = "SymbolicQr::len_idx", instead())]
pub fn mount() -> Option<usize> {
    None
}

impl<I: Index, T: ComplexField> QrRef<'_, I, T> {
    /// Overwrites `sides` with (Aᵀ A)⁻¹ times them.
    pub(crate) fn solve_normal(self, mut sides: MatMut<'_, T>) {
        let ((from, to), size, par) =
            (self.symbolic.col_perm().arrays(), sides.nrows(), crate::get_global_parallelism());
        let mut x = Mat::from_fn(size, sides.ncols(), |i, j| sides[(from[i].zx(), j)].clone());
        match &self.symbolic.raw {
            SymbolicQrRaw::Simplicial(symbolic) => {
                let (starts, rows) = self.indices[..size + 1 + symbolic.len_r()].split_at(size + 1);
                let pattern = SymbolicSparseColMatRef::new_unsorted_checked(size, size, starts, None, rows);
                let r = SparseColMatRef::new(pattern, &self.val[..symbolic.len_r()]);
                solve_upper_triangular_transpose_in_place(r, Conj::No, x.as_mut(), par);
                solve_upper_triangular_in_place(r, Conj::No, x.as_mut(), par);
            }
            SymbolicQrRaw::Supernodal(symbolic) => {
                let pattern = symbolic.R_adjoint();
                let mut room = MemBuffer::new(pattern.solve_in_place_scratch::<T>(x.ncols(), par));
                let l = SupernodalLltRef::new(pattern, &self.val[..pattern.len_val()]);
                l.solve_in_place_with_conj(Conj::No, x.as_mut(), par, MemStack::new(&mut room));
            }
        }
        (0..size).for_each(|i| sides.rb_mut().row_mut(i).copy_from(x.row(to[i].zx())));
    }
}
