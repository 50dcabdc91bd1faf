//! Samples as functions of their distribution's parameters, with the random stream held fixed.

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::multi::Dirichlet;
use rand_distr::{
    Beta, ChiSquared, Distribution, Exp, Gamma, InverseGaussian, LogNormal, Normal, Poisson, StandardNormal, StudentT,
    Uniform,
};
use statrs::function::beta::beta_reg;
use statrs::function::gamma::gamma_lr;
use zymase_tests::modes::{Mode, value_and_grad};
use zymase_tests::{assert_agrees_with_differences, assert_close, assert_panics, assert_within, differences};

#[test]
fn normal_samples_move_with_their_mean_and_deviation() {
    for mode in Mode::BOTH {
        let mut generator = SmallRng::seed_from_u64(1);
        let noise: f64 = Distribution::<f64>::sample_iter(StandardNormal, generator.clone()).take(1000).sum();
        let loss = |x: &[f64; 2]| Normal::new(x[0], x[1]).unwrap().sample_iter(&mut generator).take(1000).sum::<f64>();
        assert_close(&mode.grad(loss, &[1.0, 2.0]), &[1000.0, noise]);
    }
}

#[test]
fn transformed_samplers() {
    fn loss(x: &[f64]) -> f64 {
        let generator = &mut SmallRng::seed_from_u64(2);
        LogNormal::new(x[0], x[1]).unwrap().sample(generator)
            + Exp::new(x[2]).unwrap().sample(generator)
            + Gamma::new(2.5, x[3]).unwrap().sample(generator)
    }
    assert_agrees_with_differences!(loss, [0.2, 0.5, 1.5, 0.7]);
}

#[test]
fn a_uniform_sample_moves_with_its_bounds() {
    fn loss(x: &[f64]) -> f64 {
        Uniform::new(x[0], x[1]).unwrap().sample(&mut SmallRng::seed_from_u64(3))
    }
    assert_agrees_with_differences!(loss, [0.2, 1.5]);
}

/// The slope is that of the quantile which the draw stands at. The oracle takes differences of the distribution function.
#[test]
fn a_draw_keeps_its_quantile() {
    let draw = |case, seed, x: &[f64]| {
        let generator = &mut SmallRng::seed_from_u64(seed);
        match case {
            0 => Gamma::new(x[0], x[1]).unwrap().sample(generator),
            1 => ChiSquared::new(x[0]).unwrap().sample(generator),
            _ => Beta::new(x[0], x[1]).unwrap().sample(generator),
        }
    };
    // The last entry is the logarithm of the draw.
    let share = |case, x: &[f64]| match case {
        0 => gamma_lr(x[0], x[2].exp() / x[1]),
        1 => gamma_lr(x[0] / 2.0, x[2].exp() / 2.0),
        _ => beta_reg(x[0], x[1], x[2].exp()),
    };
    for point in [[1.0, 1.0], [2.0, 3.0], [0.3, 1.7], [40.5, 2.0]] {
        for (case, seed) in (0..3).flat_map(|case| (0..8).map(move |seed| (case, seed))) {
            let (value, slopes) = value_and_grad(|x: &[f64]| draw(case, seed, x), &point[..]);
            assert_close(&value, &[draw(case, seed, &point)]);
            let of_share = differences::gradient(|x| share(case, x), &[point[0], point[1], value.ln()]);
            assert_within(&slopes, &[0, 1].map(|it| -value * of_share[it] / of_share[2]), 1e-5);
        }
    }
}

#[test]
fn the_slope_of_a_mean_is_that_of_the_expectation() {
    const DRAWS: usize = 100_000;
    let means = |x: &[f64; 3]| {
        let generator = &mut SmallRng::seed_from_u64(4);
        let (shares, t) = (Dirichlet::new(&x[..2]).unwrap(), StudentT::new(x[2]).unwrap());
        let mut term = |_| shares.sample(generator)[0] + t.sample(generator).powi(2);
        (0..DRAWS).map(&mut term).sum::<f64>() / DRAWS as f64
    };
    // The expectations are a / (a + b) and v / (v - 2).
    assert_within(&value_and_grad(means, &[1.0, 1.0, 10.0]).1, &[0.25, -0.25, -2.0 / 64.0], 0.05);
}

#[test]
fn other_samplers_that_choose_by_an_active_parameter_are_refused() {
    let draw = |is_poisson: bool, x: f64| {
        let generator = &mut SmallRng::seed_from_u64(5);
        if is_poisson {
            Poisson::new(x).unwrap().sample(generator)
        } else {
            InverseGaussian::new(x, 2.0).unwrap().sample(generator)
        }
    };
    for (mode, is_poisson) in Mode::BOTH.into_iter().flat_map(|mode| [(mode, false), (mode, true)]) {
        assert_panics("would be biased", || mode.grad(|&x: &f64| draw(is_poisson, x), &3.0));
        assert_close(&mode.grad(|&x: &f64| x * draw(is_poisson, 3.0), &1.0), &[draw(is_poisson, 3.0)]);
    }
}
