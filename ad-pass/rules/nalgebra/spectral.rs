//! Symmetric eigenvalue problems, singular values, and the determinant of a singular matrix.

use crate::allocator::Allocator;
use crate::zymase_rules::attach::inactive;
use crate::zymase_rules::dense::Dense;
use crate::zymase_rules::determinants;
use crate::zymase_rules::floats::{epsilon, is_active, scalar, value_of, wide};
use crate::zymase_rules::spectra::{self, Spectrum};
use crate::zymase_rules::types::{dense, follow_each};
use crate::{
    ComplexField, DefaultAllocator, Dim, DimMin, DimMinimum, LU, Matrix, Matrix3, OMatrix, OVector, SVD, Storage,
};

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

#[rule(of = "SVD::try_new_unordered", given(&matrix, &mut compute_u, &mut compute_v, eps.clone(), max_niter))]
pub fn singular<T: ComplexField, R: DimMin<C>, C: Dim>(
    a: &OMatrix<T, R, C>,
    computes_u: &mut bool,
    computes_v: &mut bool,
    tolerance: T::RealField,
    most_steps: usize,
) -> Option<impl FnOnce(Option<SVD<T, R, C>>) -> Option<SVD<T, R, C>> + use<T, R, C>>
where
    DefaultAllocator:
        Allocator<R, C> + Allocator<DimMinimum<R, C>, C> + Allocator<R, DimMinimum<R, C>> + Allocator<DimMinimum<R, C>>,
{
    let epsilon = epsilon::<T>()?;
    // For a `Matrix3`, nalgebra rounds the values in another way if it is not asked for `u`.
    let is_special = R::try_to_usize() == Some(3) && C::try_to_usize() == Some(3) && !*computes_u;
    let plain = is_special.then(|| {
        let small = Matrix3::from_fn(|i, j| a[(i, j)].clone().real());
        inactive(|| crate::linalg::svd3::svd_ordered3(&small, false, *computes_v, tolerance, most_steps))
    });
    let a = dense(a);
    let (wants_u, wants_v) = (core::mem::replace(computes_u, true), core::mem::replace(computes_v, true));
    Some(move |found: Option<SVD<T, R, C>>| {
        let SVD { u, v_t, mut singular_values } = found?;
        let (mut u, mut v_t, mut spectrum) = (u?, v_t?, Spectrum::new(dense(&singular_values), epsilon));
        let (mut left, mut right) = (dense(&u), Dense::from_fn(v_t.ncols(), v_t.nrows(), |i, j| wide(&v_t[(j, i)])));
        spectra::singular(&a, &mut spectrum, &mut left, &mut right);
        let uses_vectors = (wants_u && follow_vectors(&mut u, |i, j| left[(i, j)]))
            | (wants_v && follow_vectors(&mut v_t, |i, j| right[(j, i)]));
        if let Some(plain) = plain {
            singular_values.copy_from_slice(plain?.singular_values.as_slice());
        }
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

/// Elimination has stopped at the first pivot that is zero, and left the rest of the matrix as it was then.
#[rule(of = "FullPivLU::determinant", given(&self.lu, self.p.determinant::<T>() * self.q.determinant()))]
pub fn from_factors<T: ComplexField, D: Dim>(both: &OMatrix<T, D, D>, sign: T) -> Option<impl FnOnce(T) -> T>
where
    DefaultAllocator: Allocator<D, D>,
{
    let (size, _) = (both.nrows(), epsilon::<T>()?);
    let entry = move |i: usize, j: usize| if i > j && wide(&both[(j, j)]) != 0.0 { 0.0 } else { wide(&both[(i, j)]) };
    let is_singular = size > 0 && both.is_square() && entry(size - 1, size - 1) == 0.0;
    if is_singular {
        scalar(move || wide(&sign) * determinants::determinant(Dense::from_fn(size, size, entry)))
    } else {
        None
    }
}
