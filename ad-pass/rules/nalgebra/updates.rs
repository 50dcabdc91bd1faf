//! Updates in place, and entrywise extremes.

use crate::allocator::Allocator;
use crate::zymase_rules::floats::{epsilon, is_active, movement, set, wide};
use crate::zymase_rules::types::follow_each;
use crate::{DefaultAllocator, Dim, Matrix, OMatrix, RawStorage, RawStorageMut, Scalar};

/// With a `beta` of zero, nalgebra does not read `y`, as in `lerp` at its end. Here `y` becomes that product, which is
/// zeros with a derivative, and `beta` becomes one.
#[rule(of = "Vector::axcpy", instead(self, &mut b))]
#[rule(of = "Vector::gemv", instead(self, &mut beta))]
#[rule(of = "Vector::gemv_xx", instead(self, &mut beta))]
#[rule(of = "Matrix::gemm", instead(self, &mut beta))]
#[inline(always)]
pub fn scale_first<T: Scalar, R: Dim, C: Dim, S: RawStorageMut<T, R, C>>(
    y: &mut Matrix<T, R, C, S>,
    beta: &mut T,
) -> Option<()> {
    let factor = wide(beta);
    if factor == 0.0 && is_active(factor) {
        for j in 0..y.ncols() {
            for i in 0..y.nrows() {
                let old = wide(&y[(i, j)]);
                set(&mut y[(i, j)], movement(factor * old));
            }
        }
        set(beta, 1.0);
    }
    None
}

/// nalgebra compares, and so gives a tie to one side.
#[rule(of = "Matrix::sup", given(self, other, f64::max))]
#[rule(of = "Matrix::inf", given(self, other, f64::min))]
pub fn extreme<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
    a: &Matrix<T, R, C, S>,
    b: &Matrix<T, R, C, S>,
    choose: impl Fn(f64, f64) -> f64,
) -> Option<impl FnOnce(OMatrix<T, R, C>) -> OMatrix<T, R, C>>
where
    DefaultAllocator: Allocator<R, C>,
{
    epsilon::<T>().map(|_| {
        move |mut value: OMatrix<T, R, C>| {
            follow_each(&mut value, |i, j| choose(wide(&a[(i, j)]), wide(&b[(i, j)])));
            value
        }
    })
}
