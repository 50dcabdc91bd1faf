//! Sparse factorisations. One that a derivative makes is hollow, and leaves its factors to its held twin.

use super::zymase_solves::Extra;
use super::{Llt, LltError, Lu, LuError, Qr, SymbolicLlt, SymbolicLu, SymbolicQr};
use crate::linalg::solvers::{ShapeCore, SolveCore};
use crate::sparse::linalg::lu::NumericLu;
use crate::sparse::linalg::qr::QrRef;
use crate::sparse::{FaerError, SparseColMatRef};
use crate::zymase_rules::arrays::{Vec, vec};
use crate::zymase_rules::dense::Dense;
use crate::zymase_rules::floats::movement;
use crate::zymase_rules::held::Held;
use crate::zymase_rules::movements::{Movements, Product, Storage};
use crate::zymase_rules::systems::{Factorisation, Kept};
pub use crate::zymase_rules::types::is_float;
use crate::zymase_rules::types::{dense, store, wide};
use crate::zymase_rules::unread::owned;
use crate::{Conj, Index, MatMut, Side};
use faer_traits::ComplexField;
use reborrow::ReborrowMut;

#[rule(of = "SymbolicLlt::try_new", when(true), unread(|| Self::try_new(mat, side)))]
#[rule(of = "SymbolicLu::try_new", when(true), unread(|| Self::try_new(mat)))]
#[rule(of = "SymbolicQr::try_new", when(true), unread(|| Self::try_new(mat)))]
pub fn symbolic<R>(analyse: impl FnOnce() -> R) -> R {
    owned(analyse)
}

/// What `take` makes of each entry that `is_read`.
fn entries<I: Index, T: ComplexField>(
    a: SparseColMatRef<'_, I, T>,
    is_read: impl Fn(usize, usize) -> bool,
    take: impl Fn(f64) -> f64,
) -> Movements {
    let (rows, values) = (a.row_idx(), a.val());
    let read = |j: usize| a.col_range(j).filter(|&at| is_read(rows[at].zx(), j)).count();
    let (count, mut end) = ((0..a.ncols()).map(read).sum(), 0);
    let mut kept = Movements { entries: vec![0.0; count], ends: vec![0; a.ncols()], rows: vec![0; count] };
    for j in 0..a.ncols() {
        for at in a.col_range(j) {
            if is_read(rows[at].zx(), j) {
                (kept.entries[end], kept.rows[end]) = (take(wide(&values[at])), rows[at].zx());
                end += 1;
            }
        }
        kept.ends[j] = end;
    }
    kept
}

fn hollow<D>(held: Held<D>, movements: Movements) -> Extra {
    Extra(Kept { slot: held.into_slot(), movements, is_hollow: true })
}

#[rule(of = "Llt::try_new_with_symbolic", when(rules::is_float::<T>()), unread(symbolic, mat, side))]
pub fn llt<I: Index, T: ComplexField>(
    symbolic: SymbolicLlt<I>,
    a: SparseColMatRef<'_, I, T>,
    side: Side,
) -> Result<Llt<I, T>, LltError> {
    let held = Held::try_new(|| Llt::try_new_with_symbolic(symbolic.clone(), a, side))?;
    let movements = entries(a, |i, j| if matches!(side, Side::Lower) { i >= j } else { i <= j }, movement);
    Ok(Llt { symbolic, numeric: Vec::new(), zymase_extra: hollow(held, movements) })
}

#[rule(of = "Lu::try_new_with_symbolic", when(rules::is_float::<T>()), unread(symbolic, mat))]
pub fn lu<I: Index, T: ComplexField>(
    symbolic: SymbolicLu<I>,
    a: SparseColMatRef<'_, I, T>,
) -> Result<Lu<I, T>, LuError> {
    let held = Held::try_new(|| Lu::try_new_with_symbolic(symbolic.clone(), a))?;
    Ok(Lu { symbolic, numeric: NumericLu::new(), zymase_extra: hollow(held, entries(a, |_, _| true, movement)) })
}

/// faer cannot multiply by Q, so the twin keeps the matrix's values in place of movements.
#[rule(of = "Qr::try_new_with_symbolic", when(rules::is_float::<T>()), unread(symbolic, mat))]
pub fn qr<I: Index, T: ComplexField>(
    symbolic: SymbolicQr<I>,
    a: SparseColMatRef<'_, I, T>,
) -> Result<Qr<I, T>, FaerError> {
    let held = Held::try_new(|| {
        let mut twin = Qr::try_new_with_symbolic(symbolic.clone(), a)?;
        twin.zymase_extra.0.movements = entries(a, |_, _| true, |value| value);
        Ok::<_, FaerError>(twin)
    })?;
    let zymase_extra = hollow(held, entries(a, |_, _| true, movement));
    Ok(Qr { symbolic, indices: Vec::new(), numeric: Vec::new(), zymase_extra })
}

impl<I: Index, T: ComplexField> Factorisation<T> for Llt<I, T> {
    const STORAGE: Storage = Storage::SparseSymmetric;

    fn kept(&self) -> &Kept {
        &self.zymase_extra.0
    }
}

impl<I: Index, T: ComplexField> Factorisation<T> for Lu<I, T> {
    const STORAGE: Storage = Storage::Sparse;

    fn kept(&self) -> &Kept {
        &self.zymase_extra.0
    }
}

impl<I: Index, T: ComplexField> Qr<I, T> {
    /// Overwrites `x` with (Aᵀ A)⁻¹ x.
    fn solve_normal(&self, x: MatMut<'_, T>) {
        // SAFETY: these are the parts that the factorisation has made.
        unsafe { QrRef::new_unchecked(&self.symbolic.inner, &self.indices, &self.numeric) }.solve_normal(x);
    }

    /// `rest -= A x`
    fn subtract_product(&self, x: &Dense, rest: &mut Dense) {
        let shape = [self.nrows(), self.ncols()];
        let product = Product { storage: Storage::Sparse, shape, is_transposed: false, starts: [0; 2] };
        self.kept().movements.subtract_product(product, x, rest);
    }
}

impl<I: Index, T: ComplexField> Factorisation<T> for Qr<I, T> {
    const STORAGE: Storage = Storage::Sparse;
    const HAS_LEAST_SQUARES: bool = true;

    fn kept(&self) -> &Kept {
        &self.zymase_extra.0
    }

    fn can_transpose(&self) -> bool {
        self.kept().is_hollow
    }

    /// A⁻ᵀ is A (Aᵀ A)⁻¹. In this order the error grows only as the condition number, and not as its square.
    fn solve_transposed(&self, mut x: MatMut<'_, T>) {
        self.solve_normal(x.rb_mut());
        let mut negated = Dense::from_fn(x.nrows(), x.ncols(), |_, _| 0.0);
        self.subtract_product(&dense(x.as_ref()), &mut negated);
        store(x, |i, j| -negated[(i, j)]);
    }

    fn solve_augmented(&self, mut u: MatMut<'_, T>, mut v: MatMut<'_, T>) {
        let mut r = dense(u.as_ref());
        self.solve_in_place_with_conj(Conj::No, u.rb_mut());
        self.solve_normal(v.rb_mut());
        let x = Dense::from_fn(v.nrows(), v.ncols(), |i, j| wide(&u[(i, j)]) - wide(&v[(i, j)]));
        self.subtract_product(&x, &mut r);
        store(u, |i, j| r[(i, j)]);
        store(v, |i, j| x[(i, j)]);
    }
}
