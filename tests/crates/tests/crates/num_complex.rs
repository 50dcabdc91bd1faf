//! The real part of a holomorphic f has the gradient (Re f′, −Im f′).

use num_complex::{Complex32, Complex64};
use zymase_tests::assert_close;
use zymase_tests::modes::grad;
use zymase_tests::sweep::check_curvatures;

#[test]
fn elementary_functions_in_each_quadrant() {
    for (re, im) in [(0.7, 0.4), (-0.7, 0.4), (-0.7, -0.4), (0.7, -0.4)] {
        let z = Complex64::new(re, im);
        let gradient = grad(|z: &Complex64| (z.exp() / z + z.ln() + z.sqrt() + z.sin() + z.powf(2.5)).re, &z);
        let slope = z.exp() * (z - 1.0) / (z * z) + z.inv() + 0.5 / z.sqrt() + z.cos() + 2.5 * z.powf(1.5);
        assert_close(&gradient, &[slope.re, -slope.im]);
    }
}

#[test]
fn a_polynomial_with_narrow_coefficients() {
    let at = Complex32::new(0.0, 2.0);
    let loss = |coefficients: &Vec<Complex32>| coefficients.iter().fold(Complex32::ZERO, |sum, c| sum * at + c).re;
    assert_close(&grad(loss, &vec![Complex32::new(1.0, 3.0); 3]), &[-4.0, 0.0, 0.0, -2.0, 1.0, 0.0]);
}

#[test]
fn the_curvature_of_an_inverse_cosine_at_zero() {
    let loss = |x: &[f64; 2]| Complex64::new(x[0], x[1]).acos().re + x[0] * x[1];
    assert_close(&zymase::hvp(loss, &[0.0; 2], &[1.0, 0.5]), &[0.5, 1.0]);
}

#[test]
fn roots_on_the_axes_and_zeroth_powers() {
    let loss = |case, x: &[f64]| {
        let (z, w) = (Complex64::new(x[0], x[1]), Complex64::new(x[2], x[3]));
        let result = match case {
            0 => z.sqrt() + 2.0 * z.cbrt(),
            1 => z.powf(w.re) + 2.0 * z.powc(w) + w.powf(1.0) + w.powc(2.0.into()),
            _ => w.asin() + 2.0 * w.acos() + 3.0 * w.asinh() + w.atan() + (2.0 * z + 1.0).acosh(),
        };
        result.re - 2.0 * result.im
    };
    check_curvatures(loss, 3, &[[2.25, 0.0, 0.0, 0.0], [0.0, -1.5, 0.5, 0.0], [0.0, 1.0, 0.0, 0.3]]);
}
