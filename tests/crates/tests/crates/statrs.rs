//! statrs's densities, distribution functions and sample statistics.

use statrs::distribution::{
    Beta, Continuous, ContinuousCDF, Discrete, Gamma, InverseGamma, Laplace, Normal, Poisson, StudentsT,
};
use statrs::function::{beta, erf, gamma};
use statrs::statistics::Statistics;
use zymase_tests::modes::grad;
use zymase_tests::sweep::check_curvatures;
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

#[test]
fn special_arguments() {
    let loss = |case, x: &[f64]| {
        let (a, b, z, p) = (x[0], x[1], x[2], x[3]);
        let (gamma, beta) = (Gamma::new(a, b).unwrap(), Beta::new(a, b).unwrap());
        match case {
            0 => erf::erf(z) + 2.0 * erf::erfc(z) + 3.0 * erf::erf_inv(z / 4.0) + erf::erfc_inv(2.0 * p),
            1 => gamma::gamma_lr(a, p) + 2.0 * gamma::gamma_ur(a, 6.0 + z) + gamma::inv_digamma(z),
            2 => beta::beta_reg(a, b, p) + beta::beta_reg(a + 40.0, b, 0.9),
            3 => gamma.pdf(p) + 2.0 * gamma.ln_pdf(p) + InverseGamma::new(a, b).unwrap().ln_pdf(p),
            4 => beta.pdf(p) + 2.0 * beta.ln_pdf(p) + 3.0 * beta.cdf(p) + beta.sf(p),
            _ => StudentsT::new(0.0, b, a).unwrap().cdf(z) + 2.0 * StudentsT::new(z, 1.0, a + 5.0).unwrap().sf(0.1),
        }
    };
    assert_close(&grad(|&x: &f64| Laplace::new(0.0, 2.0).unwrap().cdf(x), &0.0), &[0.25]);
    check_curvatures(loss, 6, &[[1.0, 1.0, 0.0, 0.5], [3.0, 2.0, 0.0, 0.25], [0.6, 4.3, -1.2, 0.8]]);
}

/// The crate's searches are too rough for differences. But the distribution function of a quantile is its probability.
#[test]
fn quantiles_move_as_their_distribution_functions_say() {
    let loss = |case, &[a, b, p]: &[f64; 3]| {
        let round_trip = |of: &dyn ContinuousCDF<f64, f64>| of.cdf(of.inverse_cdf(p));
        match case {
            0 => round_trip(&Gamma::new(a, b).unwrap()),
            1 => round_trip(&InverseGamma::new(a, b).unwrap()),
            2 => round_trip(&Beta::new(a, b).unwrap()),
            _ => round_trip(&StudentsT::new(b, b, a).unwrap()),
        }
    };
    for (case, point) in
        (0..4).flat_map(|case| [[1.0, 1.0, 0.5], [3.0, 2.0, 0.9], [0.7, 1.5, 0.1]].map(|it| (case, it)))
    {
        assert_within(&grad(|x: &[f64; 3]| loss(case, x), &point), &[0.0, 0.0, 1.0], 1e-5);
    }
}
