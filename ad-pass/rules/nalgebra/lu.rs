//! A large LU factorisation, whose fields are private.

use crate::allocator::Allocator;
use crate::zymase_rules::factors::{self, SMALL};
use crate::zymase_rules::floats::epsilon;
use crate::zymase_rules::types::{dense, follow_each};
use crate::{ComplexField, DefaultAllocator, Dim, DimMin, DimMinimum, LU, OMatrix};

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
        factors::lu(&dense(&a), &mut both);
        follow_each(&mut found.lu, |i, j| both[(i, j)]);
        found
    })
}
