//! statrs's densities, distribution functions and sample statistics.

use statrs::distribution::{Beta, Continuous, ContinuousCDF, Discrete, Gamma, Normal, Poisson, StudentsT};
use statrs::statistics::Statistics;
use zymase_tests::modes::grad;
use zymase_tests::{assert_agrees_with_differences, assert_close, assert_within};

#[test]
fn a_normal_log_likelihood() {
    let data = [1.0, 2.0, 6.0];
    let loss = |&[mean, deviation]: &[f64; 2]| {
        let normal = Normal::new(mean, deviation).unwrap();
        data.iter().map(|&sample| normal.ln_pdf(sample)).sum::<f64>()
    };
    assert_close(&grad(loss, &[2.0, 2.0]), &[0.75, 17.0 / 8.0 - 1.5]);
}

#[test]
fn log_densities_that_need_the_gamma_function() {
    fn loss(x: &[f64]) -> f64 {
        Gamma::new(x[0], x[1]).unwrap().ln_pdf(1.3)
            + Beta::new(x[2], x[3]).unwrap().ln_pdf(0.4)
            + StudentsT::new(0.1, x[4], x[5]).unwrap().ln_pdf(0.9)
            + Poisson::new(x[6]).unwrap().ln_pmf(3)
    }
    assert_agrees_with_differences!(loss, [2.5, 1.5, 0.4, 3.2, 1.1, 4.5, 2.2]);
}

#[test]
fn the_slope_of_a_distribution_function_is_the_density() {
    let (normal, gamma) = (Normal::new(0.5, 2.0).unwrap(), Gamma::new(2.5, 1.5).unwrap());
    for x in [0.3, 1.7, 4.0] {
        let gradient = grad(|x: &[f64; 2]| normal.cdf(x[0]) + gamma.cdf(x[1]), &[x, x]);
        // Both are approximations, whose slopes are less exact than their values.
        assert_within(&gradient, &[normal.pdf(x), gamma.pdf(x)], 1e-7);
    }
}

#[test]
fn a_sample_variance() {
    assert_close(&grad(|x: &[f64; 3]| x.iter().variance(), &[1.0, 2.0, 6.0]), &[-2.0, -1.0, 3.0]);
}
