//! A large or singular LU factorisation, whose fields are private.

use crate::allocator::Allocator;
use crate::zymase_rules::factors::{self, SMALL};
use crate::zymase_rules::floats::{Lack, epsilon, follow_in, undefined_if, value_of, wide};
use crate::zymase_rules::types::{dense, follow_each};
use crate::{ComplexField, DefaultAllocator, Dim, DimMin, DimMinimum, LU, OMatrix};

fn is_singular<T: ComplexField, R: Dim, C: Dim>(both: &OMatrix<T, R, C>) -> bool
where
    DefaultAllocator: Allocator<R, C>,
{
    (0..both.nrows().min(both.ncols())).any(|i| wide(&both[(i, i)]) == 0.0)
}

/// Elimination skips a column whose pivot is zero.
#[rule(of = "LU::new", beside())]
pub fn singular<T: ComplexField, R: DimMin<C>, C: Dim>() -> Option<impl FnOnce(LU<T, R, C>) -> LU<T, R, C>>
where
    DefaultAllocator: Allocator<R, C> + Allocator<DimMinimum<R, C>>,
{
    epsilon::<T>().map(|_| {
        |mut found: LU<T, R, C>| {
            if is_singular(&found.lu) {
                found.lu.apply(|entry| follow_in(entry, undefined_if(true, wide(entry), Lack::Singular)));
            }
            found
        }
    })
}

#[rule(of = "LU::new", given(&matrix))]
pub fn lu<T: ComplexField, R: DimMin<C>, C: Dim>(
    a: &OMatrix<T, R, C>,
) -> Option<impl FnOnce(LU<T, R, C>) -> LU<T, R, C> + use<T, R, C>>
where
    DefaultAllocator: Allocator<R, C> + Allocator<DimMinimum<R, C>>,
{
    let mut a = (epsilon::<T>().is_some() && a.nrows() > SMALL && a.is_square()).then(|| a.clone())?;
    Some(move |mut found: LU<T, R, C>| {
        found.p.permute_rows(&mut a);
        let mut both = dense(&found.lu);
        if is_singular(&found.lu) {
            both.update(|i, j, entry| value_of(entry, wide(&a[(i, j)])));
        } else {
            factors::lu(&dense(&a), &mut both);
        }
        follow_each(&mut found.lu, |i, j| both[(i, j)]);
        found
    })
}
