use ndarray::{Array1, ArrayView1};
use zymase::par;

use crate::{check, point};

#[test]
fn a_shared_parameter_and_one_for_each_term() {
    let x = point(1001);
    let mut expected: Vec<f64> = x.iter().map(|own| 2.0 * x[0] * own).collect();
    expected[0] = x[1..].iter().map(|own| own * own).sum();
    check(|x| par::sum(1000, |i| x[0] * x[i + 1] * x[i + 1]), &x, &expected);
}

#[test]
fn terms_that_are_arrays() {
    let loss = |x: &[f64]| {
        let sum: Array1<f64> = par::sum(100, |i| &ArrayView1::from(x) * i as f64);
        sum.iter().map(|it| it * it).sum()
    };
    let x = point(3);
    check(loss, &x, &x.iter().map(|x| 2.0 * 4950.0 * 4950.0 * x).collect::<Vec<_>>());
}

#[test]
fn racing_adjoints() {
    check(|a| par::map(1000, |i| a[0] * i as f64).iter().sum(), &[0.3], &[499_500.0]);
}
