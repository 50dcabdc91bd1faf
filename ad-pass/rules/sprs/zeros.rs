//! Entrywise operations and products with sparse vectors drop the entries that come out as zero. One that varies must stay, to carry its derivative.

use crate::sparse::vec::NnzEither::{Both, Left, Right};
use crate::sparse::vec::SparseIterTools;
use crate::zymase_rules::floats::{epsilon, forbid_moving, is_active, wide};
use crate::{CsMatViewI, CsVecI, CsVecViewI, MulAcc, SpIndex};
use num_traits::Zero;

fn varies<N>(entry: &N) -> bool {
    let entry = &raw const *entry;
    // SAFETY: each cast is to the type of the entry's first float.
    unsafe {
        match core::any::type_name::<N>() {
            "f64" | "num_complex::Complex<f64>" => is_active(*entry.cast()),
            "f32" | "num_complex::Complex<f32>" => is_active(f64::from(*entry.cast::<f32>())),
            _ => false,
        }
    }
}

#[rule(of = "binop::csmat_binop_same_storage_raw", instead(lhs.view(), rhs.view(), &binop, out_indptr, out_indices, out_data))]
pub fn entrywise<A: Zero, B: Zero, N: Zero, I: SpIndex, P: SpIndex>(
    a: CsMatViewI<'_, A, I, P>,
    b: CsMatViewI<'_, B, I, P>,
    operation: impl Fn(&A, &B) -> N,
    starts: &mut [P],
    indices: &mut [I],
    entries: &mut [N],
) -> Option<usize> {
    let room = indices.len().min(entries.len());
    if a.shape() != b.shape()
        || a.storage() != b.storage()
        || starts.len() != a.outer_dims() + 1
        || room < a.nnz() + b.nnz()
    {
        return None;
    }
    let mut count = 0;
    starts[0] = P::zero();
    for (line, (a, b)) in a.outer_iterator().zip(b.outer_iterator()).enumerate() {
        for pair in a.iter().nnz_or_zip(b.iter()) {
            // A zero that comes from one operand that is not zero is there wherever that moves, as in a product.
            let (index, entry, may_move) = match pair {
                Left((index, a)) => (index, operation(a, &B::zero()), a.is_zero()),
                Right((index, b)) => (index, operation(&A::zero(), b), b.is_zero()),
                Both((index, a, b)) => (index, operation(a, b), true),
            };
            let is_kept = !entry.is_zero();
            (indices[count], entries[count]) = (I::from_usize(index), entry);
            count += usize::from(is_kept || (may_move && varies(&entries[count])));
        }
        starts[line + 1] = P::from_usize(count);
    }
    Some(count)
}

#[rule(of = "prod::csr_mul_csvec", instead(lhs.view(), rhs.view()))]
pub fn times_vector<N: MulAcc<A, B> + Zero + PartialEq + Clone, A, B, I: SpIndex, P: SpIndex>(
    a: CsMatViewI<'_, A, I, P>,
    x: CsVecViewI<'_, B, I>,
) -> Option<CsVecI<N, I>> {
    let mut product = (x.dim() != 0 && a.cols() == x.dim()).then(|| CsVecI::empty(a.rows()))?;
    for (index, row) in a.outer_iterator().enumerate() {
        let entry: N = row.dot_acc(&x);
        if entry != N::zero() || (varies(&entry) && row.indices().iter().any(|column| x.get(column.index()).is_some()))
        {
            product.append(index, entry);
        }
    }
    Some(product)
}

/// With no tolerance, only exact zeros are left out. To keep those that vary would make the matrix dense.
#[rule(of = "CsMatI::csr_from_dense", instead(m.view(), &epsilon))]
pub fn from_dense<N, R>(dense: ndarray::ArrayView2<'_, N>, tolerance: &N) -> Option<R> {
    if epsilon::<N>().is_some() && wide(tolerance) <= 0.0 {
        for entry in dense {
            if wide(entry) == 0.0 {
                forbid_moving(wide(entry));
            }
        }
    }
    None
}
