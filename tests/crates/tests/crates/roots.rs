//! Roots, against the implicit function theorem.

use roots::{find_root_newton_raphson, find_roots_cubic};
use zymase_tests::modes::grad;
use zymase_tests::{assert_close, assert_within};

#[test]
fn the_largest_root_of_a_cubic() {
    let largest = |c: &[f64; 4]| *find_roots_cubic(c[0], c[1], c[2], c[3]).as_ref().last().unwrap();
    // 2(t − 1)(t − 2)(t − 4) has slope 12 at 4.
    assert_close(&grad(largest, &[2.0, -14.0, 28.0, -16.0]), &[64.0, 16.0, 4.0, 1.0].map(|power| -power / 12.0));
}

#[test]
fn keplers_equation_by_newtons_method() {
    let anomaly = |&[mean, eccentricity]: &[f64; 2]| {
        let residual = |angle: f64| angle - eccentricity * angle.sin() - mean;
        find_root_newton_raphson(mean, residual, |angle: f64| 1.0 - eccentricity * angle.cos(), &mut 1e-14).unwrap()
    };
    let point = [1.2, 0.4];
    let (sine, cosine) = anomaly(&point).sin_cos();
    assert_within(&grad(anomaly, &point), &[1.0, sine].map(|top| top / (1.0 - point[1] * cosine)), 1e-7);
}
