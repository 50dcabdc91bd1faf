//! The scalar functions that nalgebra has from simba.

use nalgebra::ComplexField;
use zymase_tests::sweep::check_curvatures;

#[test]
fn the_cardinal_sine_at_and_near_zero() {
    check_curvatures(|_, x| x[0].sinc() + 2.0 * x[0].sinhc(), 1, &[[0.0], [1e-17], [1e-6], [0.5], [2.0]]);
}
