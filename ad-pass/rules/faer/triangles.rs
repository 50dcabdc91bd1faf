//! Dense triangular solves. faer turns an upper triangle into a lower one.

use super::{
    solve_lower_triangular_in_place_with_conj as lower, solve_unit_lower_triangular_in_place_with_conj as unit_lower,
    solve_upper_triangular_in_place_with_conj as upper,
};
use crate::zymase_rules::dense::Dense;
use crate::zymase_rules::floats::movement;
use crate::zymase_rules::held::Held;
use crate::zymase_rules::movements::{Movements, Product, Storage};
use crate::zymase_rules::systems::{Inverse, solution};
pub use crate::zymase_rules::types::is_float;
use crate::zymase_rules::types::{dense, in_type, pack, store, wide};
use crate::{Conj, Mat, MatMut, MatRef, Par};
use faer_traits::ComplexField;

#[rule(
    of = "triangular_solve::solve_lower_triangular_in_place_imp",
    when(rules::is_float::<T>()),
    unread(tril.as_dyn(), rhs.as_dyn_mut(), false, par)
)]
#[rule(
    of = "triangular_solve::solve_unit_lower_triangular_in_place_imp",
    when(rules::is_float::<T>()),
    unread(tril.as_dyn(), rhs.as_dyn_mut(), true, par)
)]
pub fn solve<T: ComplexField>(l: MatRef<'_, T>, mut sides: MatMut<'_, T>, is_unit: bool, par: Par) {
    let size = l.nrows();
    let held = Held::new(|| {
        let mut copy = Mat::identity(size, size);
        if is_unit {
            copy.copy_from_strict_triangular_lower(l)
        } else {
            copy.copy_from_triangular_lower(l)
        }
        copy
    });
    let solve = move |l: &Mat<T>, is_transposed: bool, x: &mut Dense| {
        in_type(x, |x| {
            if is_transposed { upper(l.transpose(), Conj::No, x, par) } else { lower(l.as_ref(), Conj::No, x, par) }
        });
    };
    let own = |x: MatMut<'_, T>| if is_unit { unit_lower(l, Conj::No, x, par) } else { lower(l, Conj::No, x, par) };
    let (b, x) = (dense(sides.as_ref()), solution(sides.as_mut(), own));

    let entries = pack(size, |i, j| if is_unit && i == j { 0.0 } else { movement(wide(&l[(i, j)])) });
    let m = Movements { entries, ..Movements::default() };
    let product = Product { storage: Storage::Lower, shape: [size; 2], is_transposed: false, starts: [0; 2] };
    let x = Inverse::follow(held, solve, &b, x, |x, rest| m.subtract_product(product, x, rest));
    store(sides, |i, j| x[(i, j)]);
}
