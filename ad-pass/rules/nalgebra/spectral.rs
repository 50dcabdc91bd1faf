//! Symmetric eigenvalue problems, singular values, and the determinant of a singular matrix.

use crate::allocator::Allocator;
use crate::zymase_rules::attach::inactive;
use crate::zymase_rules::dense::Dense;
use crate::zymase_rules::determinants;
use crate::zymase_rules::floats::{epsilon, is_active, scalar, value_of, wide};
use crate::zymase_rules::spectra::{self, Spectrum};
use crate::zymase_rules::types::{dense, follow_each};
use crate::{ComplexField, DefaultAllocator, Dim, DimMin, DimMinimum, LU, Matrix, OMatrix, OVector, SVD, Storage};

/// Returns whether the loss uses the vectors.
fn follow_vectors<T: ComplexField, R: Dim, C: Dim>(
    vectors: &mut OMatrix<T, R, C>,
    formula: impl Fn(usize, usize) -> f64,
) -> bool
where
    DefaultAllocator: Allocator<R, C>,
{
    let mut are_used = false;
    follow_each(vectors, |i, j| {
        let entry = value_of(formula(i, j), formula(i, j));
        are_used |= is_active(entry);
        entry
    });
    are_used
}

type Eigen<T, D> = Option<(OVector<<T as ComplexField>::RealField, D>, Option<OMatrix<T, D, D>>)>;

/// The slopes of the values need the vectors too.
#[rule(of = "SymmetricEigen::do_decompose", given(&matrix, &mut eigenvectors))]
pub fn eigen<T: ComplexField, D: Dim>(
    a: &OMatrix<T, D, D>,
    computes_vectors: &mut bool,
) -> Option<impl FnOnce(Eigen<T, D>) -> Eigen<T, D> + use<T, D>>
where
    DefaultAllocator: Allocator<D, D> + Allocator<D>,
{
    let epsilon = epsilon::<T>().filter(|_| a.is_square())?;
    let a = Dense::from_fn(a.nrows(), a.ncols(), |i, j| wide(&a[(i.max(j), i.min(j))]));
    let wants_vectors = core::mem::replace(computes_vectors, true);
    Some(move |found: Eigen<T, D>| {
        let (mut values, vectors) = found?;
        let mut vectors = vectors?;
        let (mut spectrum, mut q) = (Spectrum::new(dense(&values), epsilon), dense(&vectors));
        spectra::eigen(&a, &mut spectrum, &mut q);
        let uses_vectors = wants_vectors && follow_vectors(&mut vectors, |i, j| q[(i, j)]);
        follow_each(&mut values, |i, _| spectrum.value(i, uses_vectors, false));
        Some((values, wants_vectors.then_some(vectors)))
    })
}

#[rule(of = "SVD::try_new_unordered", given(&matrix, &mut compute_u, &mut compute_v))]
pub fn singular<T: ComplexField, R: DimMin<C>, C: Dim>(
    a: &OMatrix<T, R, C>,
    computes_u: &mut bool,
    computes_v: &mut bool,
) -> Option<impl FnOnce(Option<SVD<T, R, C>>) -> Option<SVD<T, R, C>> + use<T, R, C>>
where
    DefaultAllocator:
        Allocator<R, C> + Allocator<DimMinimum<R, C>, C> + Allocator<R, DimMinimum<R, C>> + Allocator<DimMinimum<R, C>>,
{
    let (epsilon, a) = (epsilon::<T>()?, dense(a));
    let (wants_u, wants_v) = (core::mem::replace(computes_u, true), core::mem::replace(computes_v, true));
    Some(move |found: Option<SVD<T, R, C>>| {
        let SVD { u, v_t, mut singular_values } = found?;
        let (mut u, mut v_t, mut spectrum) = (u?, v_t?, Spectrum::new(dense(&singular_values), epsilon));
        let (mut left, mut right) = (dense(&u), Dense::from_fn(v_t.ncols(), v_t.nrows(), |i, j| wide(&v_t[(j, i)])));
        spectra::singular(&a, &mut spectrum, &mut left, &mut right);
        let uses_vectors = (wants_u && follow_vectors(&mut u, |i, j| left[(i, j)]))
            | (wants_v && follow_vectors(&mut v_t, |i, j| right[(j, i)]));
        follow_each(&mut singular_values, |i, _| spectrum.value(i, uses_vectors, true));
        Some(SVD { u: wants_u.then_some(u), v_t: wants_v.then_some(v_t), singular_values })
    })
}

/// Up to three rows, nalgebra expands by minors.
#[rule(of = "SquareMatrix::determinant", given(self))]
pub fn determinant<T: ComplexField, D: DimMin<D, Output = D>, S: Storage<T, D, D>>(
    a: &Matrix<T, D, D, S>,
) -> Option<impl FnOnce(T) -> T + use<T, D, S>>
where
    DefaultAllocator: Allocator<D, D> + Allocator<D>,
{
    if epsilon::<T>().is_none()
        || a.nrows() <= 3
        || !a.is_square()
        || inactive(|| LU::new(a.clone_owned()).is_invertible())
    {
        return None;
    }
    let a = dense(a);
    scalar(move || determinants::determinant(a))
}
