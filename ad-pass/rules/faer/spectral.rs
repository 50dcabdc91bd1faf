//! Symmetric eigenvalue problems, and singular values.

use super::zymase_factorisations::diagonal;
use super::zymase_solves::Extra;
use super::{EvdError, SelfAdjointEigen, Svd, SvdError};
use crate::zymase_rules::arrays::Vec;
use crate::zymase_rules::dense::Dense;
use crate::zymase_rules::floats::{Lack, is_active, undefined_if, value_of};
use crate::zymase_rules::held::Held;
use crate::zymase_rules::movements::{Movements, Storage};
use crate::zymase_rules::spectra::{self, Spectrum};
use crate::zymase_rules::systems::{Factorisation, Kept};
pub use crate::zymase_rules::types::is_float;
use crate::zymase_rules::types::{dense, epsilon, mat, narrow, wide};
use crate::{Conj, Mat, MatMut, MatRef, Side};
use faer_traits::ComplexField;

impl<T: ComplexField> Factorisation<T> for SelfAdjointEigen<T> {
    const STORAGE: Storage = Storage::Symmetric;

    fn kept(&self) -> &Kept {
        &self.zymase_extra.0
    }
}

impl<T: ComplexField> Factorisation<T> for Svd<T> {
    const STORAGE: Storage = Storage::Full;
    const HAS_LEAST_SQUARES: bool = true;

    fn kept(&self) -> &Kept {
        &self.zymase_extra.0
    }

    /// With c = Uᵀ u - S⁻¹ Vᵀ v: x = V S⁻¹ c, and r = u - U c.
    fn solve_augmented(&self, mut u: MatMut<'_, T>, mut v: MatMut<'_, T>) {
        let (left, right) = (self.U.subcols(0, v.nrows()), self.V.as_ref());
        let divided = |m: &Mat<T>| mat::<T>(m.nrows(), m.ncols(), |i, j| wide(&m[(i, j)]) / wide(&self.S[i]));
        let c = left.transpose() * u.as_ref() - divided(&(right.transpose() * v.as_ref()));
        v.copy_from(right * divided(&c));
        u -= left * c;
    }
}

/// Also says whether the loss uses the vectors.
fn vectors<T: ComplexField>(rows: usize, columns: usize, formula: impl Fn(usize, usize) -> f64) -> (Mat<T>, bool) {
    let mut are_used = false;
    let vectors = mat(rows, columns, |i, j| {
        let entry = value_of(formula(i, j), formula(i, j));
        are_used |= is_active(entry);
        entry
    });
    (vectors, are_used)
}

fn eigen_parts<T: ComplexField>(held: &Held<SelfAdjointEigen<T>>, a: MatRef<'_, T>) -> (Spectrum, Dense) {
    let size = a.nrows();
    let mut spectrum = Spectrum::new(held.fetch(size, 1, |it, i, _| wide(&it.S[i])), epsilon::<T>());
    let mut u = held.fetch(size, size, |it, i, j| wide(&it.U[(i, j)]));
    spectra::eigen(&Dense::from_fn(size, size, |i, j| wide(&a[(i.max(j), i.min(j))])), &mut spectrum, &mut u);
    (spectrum, u)
}

#[rule(of = "SelfAdjointEigen::new_imp", when(rules::is_float::<T>()), unread(A))]
pub fn eigen<T: ComplexField>(a: MatRef<'_, T>) -> Result<SelfAdjointEigen<T>, EvdError> {
    let held = Held::try_new(|| SelfAdjointEigen::new_imp(a, Conj::No))?;
    let (spectrum, u) = eigen_parts(&held, a);
    let (u, uses_vectors) = vectors(u.rows, u.rows, |i, j| u[(i, j)]);
    let s = diagonal(a.nrows(), |i| spectrum.value(i, uses_vectors, false));
    Ok(SelfAdjointEigen { U: u, S: s, zymase_extra: Extra(Kept::new(held, Movements::triangle(a, Side::Lower))) })
}

/// faer rounds the values in another way if it computes no vectors, so `values` are its own for that case.
fn values_alone<R: ComplexField>(values: &Held<Vec<R>>, spectrum: &Spectrum, is_singular: bool) -> Vec<R> {
    let values = values.fetch(spectrum.values.rows, 1, |values, i, _| wide(&values[i]));
    (0..values.rows).map(|i| narrow(value_of(values[(i, 0)], spectrum.value(i, false, is_singular)))).collect()
}

#[rule(
    of = "Mat::self_adjoint_eigenvalues",
    when(rules::is_float::<C::Canonical>()),
    unread(self.rb().canonical(), side)
)]
pub fn eigenvalues<T: ComplexField>(a: MatRef<'_, T>, side: Side) -> Result<Vec<T::Real>, EvdError> {
    let values = Held::try_new(|| a.self_adjoint_eigenvalues(side))?;
    let a = if matches!(side, Side::Lower) { a } else { a.transpose() };
    let held = Held::try_new(|| SelfAdjointEigen::new_imp(a, Conj::No))?;
    Ok(values_alone(&values, &eigen_parts(&held, a).0, false))
}

/// With the vectors of the thin decomposition.
fn singular_parts<T: ComplexField>(held: &Held<Svd<T>>, a: MatRef<'_, T>) -> (Spectrum, [Dense; 2]) {
    let size = a.nrows().min(a.ncols());
    let mut spectrum = Spectrum::new(held.fetch(size, 1, |it, i, _| wide(&it.S[i])), epsilon::<T>());
    let mut u = held.fetch(a.nrows(), size, |it, i, j| wide(&it.U[(i, j)]));
    let mut v = held.fetch(a.ncols(), size, |it, i, j| wide(&it.V[(i, j)]));
    spectra::singular(&dense(a), &mut spectrum, &mut u, &mut v);
    (spectrum, [u, v])
}

#[rule(of = "Svd::new_imp", when(rules::is_float::<T>()), unread(A, thin))]
pub fn svd<T: ComplexField>(a: MatRef<'_, T>, is_thin: bool) -> Result<Svd<T>, SvdError> {
    let (held, movements) = (Held::try_new(|| Svd::new_imp(a, Conj::No, is_thin))?, Movements::full(a));
    let (spectrum, [u, v]) = singular_parts(&held, a);
    // The further vectors of the longer side are those of singular values that are zero.
    let side = |thin: &Dense, is_left: bool| {
        let (size, columns) = (thin.columns, if is_thin { thin.columns } else { thin.rows });
        let further = held.fetch(thin.rows, columns - size, move |it, i, j| {
            wide(&if is_left { &it.U } else { &it.V }[(i, size + j)])
        });
        vectors(thin.rows, columns, |i, j| match j < size {
            true => thin[(i, j)],
            false => undefined_if(true, value_of(further[(i, j - size)], movements.any()), Lack::Tie),
        })
    };
    let ((u, uses_u), (v, uses_v)) = (side(&u, true), side(&v, false));
    let s = diagonal(spectrum.values.rows, |i| spectrum.value(i, uses_u | uses_v, true));
    Ok(Svd { U: u, V: v, S: s, zymase_extra: Extra(Kept::new(held, movements)) })
}

#[rule(of = "Mat::singular_values", when(rules::is_float::<C::Canonical>()), unread(self.rb().canonical()))]
pub fn singular_values<T: ComplexField>(a: MatRef<'_, T>) -> Result<Vec<T::Real>, SvdError> {
    let values = Held::try_new(|| a.singular_values())?;
    let held = Held::try_new(|| Svd::new_imp(a, Conj::No, true))?;
    Ok(values_alone(&values, &singular_parts(&held, a).0, true))
}
