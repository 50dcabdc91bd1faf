//! The determinant, also of a singular matrix.

use crate::MatRef;
use crate::linalg::solvers::PartialPivLu;
use crate::zymase_rules::determinants;
use crate::zymase_rules::floats::{constant, levels, value_of};
pub use crate::zymase_rules::types::is_float;
use crate::zymase_rules::types::{dense, is_pivot, narrow, wide};
use crate::zymase_rules::unread::plain;
use faer_traits::ComplexField;

/// With a pivot this small beside the largest, a second derivative of the factors loses too many digits.
const NEARLY_SINGULAR: f64 = 1e-4;

#[rule(of = "determinant::determinant", when(rules::is_float::<T>()), unread(mat))]
pub fn determinant<T: ComplexField>(a: MatRef<'_, T>) -> T {
    let (value, lu) = (plain(|| wide(&super::determinant(a))), PartialPivLu::new(a));
    let pivots = || (0..a.nrows()).map(|i| wide(&lu.U()[(i, i)]));
    let largest = pivots().fold(0.0, |largest, pivot| constant(pivot).abs().max(largest));
    let least = if levels() > 1 { NEARLY_SINGULAR * largest } else { 0.0 };
    let formula = if pivots().all(|pivot| is_pivot(pivot) && constant(pivot).abs() > least) {
        pivots().fold(value, |product, pivot| product * (pivot / constant(pivot)))
    } else {
        determinants::determinant(dense(a))
    };
    narrow(value_of(value, formula))
}
