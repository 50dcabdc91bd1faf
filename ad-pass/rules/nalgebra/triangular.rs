//! Large triangular factorisations, solves and inverses.

use crate::allocator::Allocator;
use crate::zymase_rules::attach::Finish;
use crate::zymase_rules::dense::Dense;
use crate::zymase_rules::factors::{self, SMALL};
use crate::zymase_rules::floats::{epsilon, wide};
use crate::zymase_rules::types::{dense, follow_each};
use crate::{Cholesky, ComplexField, DefaultAllocator, Dim, Matrix, OMatrix, RawStorage, RawStorageMut, Scalar};

/// With fewer right sides than this, the steps of a solve take no more tape than its rule.
const FEW_SIDES: usize = 3;

fn is_large<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(a: &Matrix<T, R, C, S>) -> bool {
    epsilon::<T>().is_some() && a.nrows() > SMALL && a.is_square()
}

/// nalgebra leaves what lies above the diagonal as it is.
#[rule(of = "Cholesky::new_internal", given(&matrix, substitute.is_some()))]
pub fn cholesky<T: ComplexField, D: Dim>(
    a: &OMatrix<T, D, D>,
    has_substitute: bool,
) -> Option<impl FnOnce(Option<Cholesky<T, D>>) -> Option<Cholesky<T, D>> + use<T, D>>
where
    DefaultAllocator: Allocator<D, D>,
{
    let a = (is_large(a) && !has_substitute).then(|| dense(a))?;
    Some(move |found: Option<Cholesky<T, D>>| {
        let mut found = found?.unpack_dirty();
        let mut l = Dense::from_fn(a.rows, a.rows, |i, j| if i < j { 0.0 } else { wide(&found[(i, j)]) });
        factors::cholesky(&a, &mut l);
        follow_each(&mut found, |i, j| if i < j { a[(i, j)] } else { l[(i, j)] });
        Some(Cholesky::pack_dirty(found))
    })
}

#[rule(of = "SquareMatrix::try_inverse", given(&self))]
pub fn inverse<T: ComplexField, D: Dim, S: RawStorage<T, D, D>>(
    a: &Matrix<T, D, D, S>,
) -> Option<impl FnOnce(Option<OMatrix<T, D, D>>) -> Option<OMatrix<T, D, D>> + use<T, D, S>>
where
    DefaultAllocator: Allocator<D, D>,
{
    let a = is_large(a).then(|| dense(a))?;
    Some(move |found: Option<OMatrix<T, D, D>>| {
        let mut found = found?;
        let mut inverse = dense(&found);
        factors::inverse(&a, &mut inverse);
        follow_each(&mut found, |i, j| inverse[(i, j)]);
        Some(found)
    })
}

/// Which triangle of a matrix is read, and whether the system is that of its transpose.
#[derive(Clone, Copy, PartialEq)]
pub enum System {
    Lower,
    Upper,
    LowerTransposed,
    UpperTransposed,
}

/// A system, turned so that its matrix is a lower triangle.
pub struct Solve {
    both: Dense,
    is_upside_down: bool,
}

#[rule(of = "SquareMatrix::solve_lower_triangular_mut", given(self, b, rules::System::Lower, None), then(b))]
#[rule(of = "SquareMatrix::solve_lower_triangular_unchecked_mut", given(self, b, rules::System::Lower, None), then(b))]
#[rule(of = "SquareMatrix::solve_lower_triangular_with_diag_mut", given(self, b, rules::System::Lower, Some(&diag)), then(b))]
#[rule(of = "SquareMatrix::solve_upper_triangular_mut", given(self, b, rules::System::Upper, None), then(b))]
#[rule(of = "SquareMatrix::solve_upper_triangular_unchecked_mut", given(self, b, rules::System::Upper, None), then(b))]
#[rule(
    of = "SquareMatrix::tr_solve_lower_triangular_mut",
    given(self, b, rules::System::LowerTransposed, None),
    then(b)
)]
#[rule(
    of = "SquareMatrix::ad_solve_lower_triangular_mut",
    given(self, b, rules::System::LowerTransposed, None),
    then(b)
)]
#[rule(
    of = "SquareMatrix::ad_solve_lower_triangular_unchecked_mut",
    given(self, b, rules::System::LowerTransposed, None),
    then(b)
)]
#[rule(
    of = "SquareMatrix::tr_solve_upper_triangular_mut",
    given(self, b, rules::System::UpperTransposed, None),
    then(b)
)]
#[rule(
    of = "SquareMatrix::ad_solve_upper_triangular_mut",
    given(self, b, rules::System::UpperTransposed, None),
    then(b)
)]
pub fn solve<T: Scalar, D: Dim, S: RawStorage<T, D, D>, R: Dim, C: Dim, B: RawStorage<T, R, C>>(
    a: &Matrix<T, D, D, S>,
    b: &Matrix<T, R, C, B>,
    system: System,
    diagonal: Option<&T>,
) -> Option<Solve> {
    let size = a.nrows();
    if b.ncols() < FEW_SIDES || !is_large(a) || b.nrows() != size {
        return None;
    }
    // With a diagonal of its own, nalgebra leaves the solution times that.
    let pivot = |i: usize| if diagonal.is_some() { 1.0 } else { wide(&a[(i, i)]) };
    let divisor = diagonal.map_or(1.0, wide);
    if divisor == 0.0 || (0..size).any(|i| pivot(i) == 0.0) {
        return None;
    }
    let is_upside_down = matches!(system, System::Upper | System::LowerTransposed);
    let is_transposed = matches!(system, System::LowerTransposed | System::UpperTransposed);
    let turned = |i: usize| if is_upside_down { size - 1 - i } else { i };
    let both = Dense::from_fn(size, size + b.ncols(), |i, j| match () {
        _ if j >= size => wide(&b[(turned(i), j - size)]),
        _ if j > i => 0.0,
        _ if j == i => pivot(turned(i)),
        _ => wide(&a[if is_transposed { (turned(j), turned(i)) } else { (turned(i), turned(j)) }]) / divisor,
    });
    Some(Solve { both, is_upside_down })
}

impl<V, T: Scalar, R: Dim, C: Dim, B: RawStorageMut<T, R, C>> Finish<V, &mut Matrix<T, R, C, B>> for Solve {
    fn finish(self, value: V, solution: &mut Matrix<T, R, C, B>) -> V {
        let size = self.both.rows;
        let turned = |i: usize| if self.is_upside_down { size - 1 - i } else { i };
        let mut x = Dense::from_fn(size, solution.ncols(), |i, j| wide(&solution[(turned(i), j)]));
        factors::solve(&self.both, &mut x);
        follow_each(solution, |i, j| x[(turned(i), j)]);
        value
    }
}
